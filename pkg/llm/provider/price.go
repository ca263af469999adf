package provider

import (
	"cmp"
	"slices"
)

// Rate is what a million tokens cost, in US dollars.
type Rate struct {
	Input, Output         float64
	CacheRead, CacheWrite float64
}

// Price is a model's list price. The zero value is free.
type Price struct {
	Rate
	// Long holds the dearer rates for long inputs.
	Long []Tier
	// Search is the cost of one web search, where that is not the usual one.
	Search float64
}

// Tier is the rate of a whole call that has more input tokens than Above.
type Tier struct {
	Above int64
	Rate
}

// usualSearch is what Anthropic and OpenAI charge for a search, in US dollars.
const usualSearch = 0.01

// Tokens is what one call used. Input includes the tokens read from and written to the cache.
type Tokens struct{ Input, Output, CacheRead, CacheWrite, Searches int64 }

// Cost returns the price of one call in US dollars.
func (p Price) Cost(t Tokens) float64 {
	rate := p.Rate
	for _, tier := range slices.Backward(p.Long) {
		if t.Input > tier.Above {
			rate = tier.Rate
			break
		}
	}
	fresh := max(t.Input-t.CacheRead-t.CacheWrite, 0)
	in := float64(fresh)*rate.Input + float64(t.CacheRead)*rate.CacheRead + float64(t.CacheWrite)*rate.CacheWrite
	return (in+float64(t.Output)*rate.Output)/1e6 + float64(t.Searches)*cmp.Or(p.Search, usualSearch)
}

// Flat returns a price that treats cached input like any other.
func Flat(input, output float64) Price {
	return Price{Rate: Rate{Input: input, Output: output, CacheRead: input, CacheWrite: input}}
}
