package provider

import (
	"regexp"
	"sync"
)

// PricesAsOf is when the price table was last compared with published prices.
const PricesAsOf = "2027-01-02"

// Price is a model's list price in US dollars for a million tokens.
type Price struct {
	Input, Output         float64
	CacheRead, CacheWrite float64
	// A call with more input tokens than LongAbove, if that is set, costs LongInput and LongOutput times as much.
	LongAbove             int64
	LongInput, LongOutput float64
}

// Tokens is what one call used. Input includes the tokens read from and written to the cache.
type Tokens struct{ Input, Output, CacheRead, CacheWrite int64 }

// Cost returns the price of one call in US dollars.
func (p Price) Cost(t Tokens) float64 {
	fresh := max(t.Input-t.CacheRead-t.CacheWrite, 0)
	in := float64(fresh)*p.Input + float64(t.CacheRead)*p.CacheRead + float64(t.CacheWrite)*p.CacheWrite
	out := float64(t.Output) * p.Output
	if p.LongAbove > 0 && t.Input > p.LongAbove {
		in, out = in*p.LongInput, out*p.LongOutput
	}
	return (in + out) / 1e6
}

// Flat returns a price that treats cached input like any other.
func Flat(input, output float64) Price {
	return Price{Input: input, Output: output, CacheRead: input, CacheWrite: input}
}

// Price returns the list price of one of the provider's models, if it is known.
func (p *Provider) Price(model string) (Price, bool) {
	if p.Local {
		return Price{}, true
	}
	price, ok := prices()[snapshot().ReplaceAllString(family(model), "")]
	return price, ok
}

var snapshot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`) })

var prices = sync.OnceValue(func() map[string]Price {
	plain := func(in, out, read float64) Price {
		return Price{Input: in, Output: out, CacheRead: read, CacheWrite: in}
	}
	paidWrite := func(in, out, read float64) Price {
		return Price{Input: in, Output: out, CacheRead: read, CacheWrite: in * 1.25}
	}
	long := func(p Price, above int64, in, out float64) Price {
		p.LongAbove, p.LongInput, p.LongOutput = above, in, out
		return p
	}
	opus := paidWrite(5, 25, 0.5)
	return map[string]Price{
		"claude-fable-5-1":  paidWrite(10, 50, 0.25),
		"claude-fable-5":    paidWrite(10, 50, 1),
		"claude-opus-5-5":   paidWrite(4, 20, 0.2),
		"claude-opus-5":     opus,
		"claude-opus-4-8":   opus,
		"claude-opus-4-7":   opus,
		"claude-opus-4-6":   opus,
		"claude-opus-4-5":   opus,
		"claude-opus-4-1":   paidWrite(15, 75, 1.5),
		"claude-sonnet-5-5": paidWrite(2, 10, 0.2), // sources differ on cache reads; this is the higher figure
		"claude-sonnet-5":   paidWrite(2, 10, 0.2),
		"claude-sonnet-4-6": paidWrite(3, 15, 0.3),
		"claude-sonnet-4-5": long(paidWrite(3, 15, 0.3), 200_000, 2, 1.5),
		"claude-haiku-5-5":  long(paidWrite(0.1, 0.5, 0.01), 100_000, 5, 5),
		"claude-haiku-4-5":  paidWrite(1, 5, 0.1),

		"gpt-6.1-terra": long(paidWrite(1, 5, 0.05), 272_000, 2, 1.5),
		"gpt-6-sol":     long(paidWrite(2, 10, 0.2), 272_000, 2, 1.5),
		"gpt-6-luna":    long(paidWrite(0.1, 0.5, 0.01), 272_000, 2, 1.5),
		"gpt-5.5":       long(plain(5, 30, 0.5), 272_000, 2, 1.5),
		"gpt-5.4":       long(plain(2.5, 15, 0.25), 272_000, 2, 1.5),
		"gpt-5.4-mini":  plain(0.75, 4.5, 0.075),
		"gpt-5.4-nano":  plain(0.2, 1.25, 0.02),
		"gpt-5.2":       plain(1.75, 14, 0.175),
		"gpt-5.1":       plain(1.25, 10, 0.125),
		"gpt-5":         plain(1.25, 10, 0.125),
		"gpt-5-mini":    plain(0.25, 2, 0.025),
		"gpt-5-nano":    plain(0.05, 0.4, 0.005),
		"gpt-4.1":       plain(2, 8, 0.5),
		"gpt-4.1-mini":  plain(0.4, 1.6, 0.1),
		"gpt-4.1-nano":  plain(0.1, 0.4, 0.025),
		"gpt-4o":        plain(2.5, 10, 1.25),
		"gpt-4o-mini":   plain(0.15, 0.6, 0.075),

		"text-embedding-3-small": Flat(0.02, 0),
		"text-embedding-3-large": Flat(0.13, 0),

		"gemini-2.5-pro":        long(plain(1.25, 10, 0.125), 200_000, 2, 1.5),
		"gemini-2.5-flash":      plain(0.3, 2.5, 0.03),
		"gemini-2.5-flash-lite": plain(0.1, 0.4, 0.01),
	}
})
