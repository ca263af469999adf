package llm

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// budget holds a run to --max-cost and --max-tokens. A call in flight reserves an estimate, and
// none starts while spending and reservations together reach a cap.
type budget struct {
	caps amount // 0 is no cap
	turn chan struct{}
	ends chan struct{} // tells the caller at the head of the queue that a call has ended

	mu       sync.Mutex
	spent    amount
	reserved amount
	flying   int
	// largest is, by model, the longest reply so far, and the most by which an input was underestimated.
	largest map[string]provider.Tokens
}

type amount struct {
	usd    float64
	tokens int64
}

func (a amount) plus(b amount) amount { return amount{a.usd + b.usd, a.tokens + b.tokens} }

func (a amount) reaches(caps amount) bool {
	const rounding = 1e-12
	return caps.usd > 0 && a.usd+rounding >= caps.usd || caps.tokens > 0 && a.tokens >= caps.tokens
}

func amountOf(u event.Usage) amount { return amount{u.CostUSD, u.Input + u.Output} }

// The reply that is assumed of a model that has given none yet, and the least that is ever assumed.
const firstReplyGuess, leastReplyGuess = 64_000, 1000

type reservation struct {
	amount
	model string
	input int64
}

// reserve waits until the call fits. Its error is an *event.Pause once a cap is reached.
func (b *budget) reserve(ctx context.Context, model string, price provider.Price, input, maxOutput int64) (reservation, error) {
	r := reservation{model: model, input: input}
	if b.caps == (amount{}) {
		return r, nil
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return r, context.Cause(ctx)
	}
	for {
		if ok, err := b.admit(&r, price, maxOutput); ok || err != nil {
			return r, err
		}
		select {
		case <-b.ends:
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
	}
}

func (b *budget) admit(r *reservation, price provider.Price, maxOutput int64) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.exhausted(); err != nil || b.flying > 0 && b.spent.plus(b.reserved).reaches(b.caps) {
		return false, err
	}
	guess := provider.Tokens{Input: r.input, Output: firstReplyGuess}
	if seen, ok := b.largest[r.model]; ok {
		guess = provider.Tokens{Input: r.input + seen.Input, Output: max(2*seen.Output, leastReplyGuess)}
	}
	if maxOutput > 0 {
		guess.Output = min(guess.Output, maxOutput)
	}
	r.amount = amount{price.Cost(guess), guess.Input + guess.Output}
	b.reserved = b.reserved.plus(r.amount)
	b.flying++
	return true, nil
}

func (b *budget) exhausted() error {
	var detail string
	switch {
	case b.spent.reaches(amount{usd: b.caps.usd}):
		detail = fmt.Sprintf("$%.4f is spent, which reaches --max-cost %s; resume with a higher one", b.spent.usd, strconv.FormatFloat(b.caps.usd, 'f', -1, 64))
	case b.spent.reaches(b.caps):
		detail = fmt.Sprintf("%d tokens are spent, which reaches --max-tokens %d; resume with a higher one", b.spent.tokens, b.caps.tokens)
	default:
		return nil
	}
	return &event.Pause{Reason: event.ForBudget, Detail: detail}
}

// settle replaces a reservation with what the call used.
func (b *budget) settle(r reservation, used event.Usage) {
	if b.caps == (amount{}) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flying--
	b.reserved = b.reserved.plus(amount{-r.usd, -r.tokens})
	b.spent = b.spent.plus(amountOf(used))
	if used.Input+used.Output > 0 {
		seen := b.largest[r.model]
		b.largest[r.model] = provider.Tokens{Input: max(seen.Input, used.Input-r.input), Output: max(seen.Output, used.Output)}
	}
	select {
	case b.ends <- struct{}{}:
	default:
	}
}
