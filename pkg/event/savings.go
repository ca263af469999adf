package event

import "braidrun/pkg/internal/wording"

// Savings counts the replies that came from the cache.
type Savings struct {
	Hits  int
	Saved Usage // what they used when they were new
}

// Add counts one more.
func (s *Savings) Add(saved Usage) {
	s.Hits++
	s.Saved.Add(saved)
}

// Text writes the savings for people, or nothing if there are none.
func (s Savings) Text() string {
	switch hits := wording.Plural(s.Hits, "cache hit"); {
	case s.Hits == 0:
		return ""
	case s.Saved.Unpriced:
		return hits + " saved " + wording.Tokens(s.Saved.Input+s.Saved.Output)
	default:
		return hits + " saved " + wording.Dollars(s.Saved.CostUSD)
	}
}

// CacheResult is Savings in a Result.
type CacheResult struct {
	Hits     int      `json:"hits"`
	SavedUSD *float64 `json:"saved_usd"` // nil if a price is unknown
}

// Result returns nil if there were no hits.
func (s Savings) Result() *CacheResult {
	if s.Hits == 0 {
		return nil
	}
	return &CacheResult{s.Hits, s.Saved.Cost()}
}
