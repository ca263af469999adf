package event

import "braidrun/pkg/internal/wording"

// Usage is what model calls used.
type Usage struct {
	Input    int64   `json:"input"` // tokens, cached ones included
	Output   int64   `json:"output"`
	Cached   int64   `json:"cached,omitempty"`
	CostUSD  float64 `json:"cost_usd"`           // of the calls whose price is known
	Unpriced bool    `json:"unpriced,omitempty"` // some call's price is not known
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.Cached += other.Cached
	u.CostUSD += other.CostUSD
	u.Unpriced = u.Unpriced || other.Unpriced
}

// Cost returns the cost in US dollars, or nil if it is not known.
func (u Usage) Cost() *float64 {
	if u.Unpriced {
		return nil
	}
	return &u.CostUSD
}

// CostText writes the cost for people. A price that is not known never reads as zero.
func (u Usage) CostText() string {
	if u.Unpriced {
		return "cost unknown"
	}
	return wording.Dollars(u.CostUSD)
}

// Text writes the tokens and the cost for people, or nothing if no model was called.
func (u Usage) Text() string {
	if u == (Usage{}) {
		return ""
	}
	return wording.Tokens(u.Input+u.Output) + ", " + u.CostText()
}
