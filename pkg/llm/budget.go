package llm

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// budget holds a run to --max-cost and --max-tokens. A call in flight reserves the most that it can
// use, and none starts while spending and reservations together reach a cap. So only the last call
// to start can pass it.
//
// To reserve a model's longest reply for every call would let few run at once. While many calls
// want to run, each is allowed a shorter reply instead, and the provider is told to stop there.
type budget struct {
	caps amount // 0 is no cap
	flag string // sets the cap on cost
	turn chan struct{}
	ends chan struct{} // tells the caller at the head of the queue that a call has ended

	mu       sync.Mutex
	spent    amount
	reserved amount
	flying   int
	waiting  int
	answered bool // some call has been answered
	seen     map[purpose]*history
}

func newBudget(caps, spent amount, flag string) *budget {
	return &budget{caps: caps, spent: spent, flag: flag, turn: make(chan struct{}, 1), ends: make(chan struct{}, 1), seen: map[purpose]*history{}}
}

// SharedBudget is one cap on the cost of many runs. A model with no price counts for nothing in it.
type SharedBudget struct{ *budget }

// NewSharedBudget returns a cap in US dollars. flag names what sets it, for messages.
func NewSharedBudget(capUSD, spentUSD float64, flag string) *SharedBudget {
	return &SharedBudget{newBudget(amount{usd: capUSD}, amount{usd: spentUSD}, flag)}
}

// AtLeast raises what counts as spent.
func (b *SharedBudget) AtLeast(spentUSD float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent.usd = max(b.spent.usd, spentUSD)
}

// reserve waits until a call fits the run's caps and the shared one. allowance is as in a
// reservation, and settle must be told what the call used.
func (c *Client) reserve(ctx context.Context, wanted claim) (allowance int64, settle func(event.Usage), err error) {
	own, err := c.budget.reserve(ctx, wanted)
	if err != nil || c.options.Shared == nil {
		return own.allowance, func(used event.Usage) { c.budget.settle(own, used) }, err
	}
	wanted.output = cmp.Or(own.allowance, wanted.output)
	shared, err := c.options.Shared.reserve(ctx, wanted)
	if err != nil {
		c.budget.settle(own, event.Usage{})
	}
	return cmp.Or(shared.allowance, own.allowance), func(used event.Usage) {
		c.budget.settle(own, used)
		c.options.Shared.settle(shared, used)
	}, err
}

// purpose groups the calls whose replies are likely to be alike.
type purpose struct{ model, step string }

type history struct {
	flying   int
	answered bool
	outgrown bool  // a reply has reached its allowance, so how long they get is not known
	longest  int64 // the tokens of the longest reply
	excess   int64 // the most by which an input was underestimated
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

// The least that a reply is allowed, in tokens: before anything is known of its length, and after.
// A reply that outgrows its allowance is paid for twice, so both are far above the usual.
const firstAllowance, leastAllowance = 64_000, 16_384

// claim is what a call asks of the budget.
type claim struct {
	purpose
	price    provider.Price
	input    int64 // an estimate
	output   int64 // the longest reply that the call can get
	searches int64
	// elastic is set if the call can be held to a shorter reply.
	elastic bool
}

type reservation struct {
	claim
	amount
	// allowance is the length that the reply must be held to, or 0 if it needs no holding.
	allowance int64
}

// reserve waits until the call fits. Its error is an *event.Pause once a cap is reached.
func (b *budget) reserve(ctx context.Context, c claim) (reservation, error) {
	r := reservation{claim: c}
	if b.caps == (amount{}) {
		return r, nil
	}
	b.queue(1)
	defer b.queue(-1)
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return r, context.Cause(ctx)
	}
	for {
		if ok, err := b.admit(&r); ok || err != nil {
			return r, err
		}
		select {
		case <-b.ends:
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
	}
}

func (b *budget) queue(change int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting += change
}

func (b *budget) admit(r *reservation) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.exhausted(); err != nil || b.flying > 0 && b.spent.plus(b.reserved).reaches(b.caps) {
		return false, err
	}
	if b.seen[r.purpose] == nil {
		b.seen[r.purpose] = &history{}
	}
	seen := b.seen[r.purpose]
	// Figures and code take up to twice the tokens of prose, and input may be written to the cache.
	most := provider.Tokens{Input: 2*r.input + max(seen.excess, r.searches*searchTokens), Output: max(r.output, seen.longest), Searches: r.searches}
	if r.price.CacheWrite > r.price.Input {
		most.CacheWrite = most.Input
	}
	if r.elastic && !seen.outgrown {
		least := max(2*seen.longest, leastAllowance)
		if !b.answered || !seen.answered && seen.flying > 0 {
			least = firstAllowance
		}
		if allowed := max(b.share(r.price, most), least); allowed < r.output {
			most.Output, r.allowance = allowed, allowed
		}
	}
	r.amount = amount{r.price.Cost(most), most.Input + most.Output}
	b.reserved = b.reserved.plus(r.amount)
	b.flying++
	seen.flying++
	return true, nil
}

// share returns the longest reply, up to most.Output, that leaves as much for each other call that
// wants to run. A call that is alone is not held back.
func (b *budget) share(price provider.Price, most provider.Tokens) int64 {
	calls, longest := b.flying+b.waiting, float64(most.Output)
	if calls == 1 {
		return most.Output
	}
	if b.caps.tokens > 0 {
		longest = min(longest, float64((b.caps.tokens-b.spent.tokens)/int64(calls)-most.Input))
	}
	whole := price.Cost(most)
	if each := (b.caps.usd - b.spent.usd) / float64(calls); b.caps.usd > 0 && price.Output > 0 && whole > each {
		longest = min(longest, float64(most.Output)-(whole-each)/price.Output*1e6)
	}
	return int64(max(longest, 0))
}

func (b *budget) exhausted() error {
	var detail string
	switch {
	case b.spent.reaches(amount{usd: b.caps.usd}):
		detail = fmt.Sprintf("$%.4f is spent, which reaches %s %s; resume with a higher one", b.spent.usd, b.flag, strconv.FormatFloat(b.caps.usd, 'f', -1, 64))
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
	seen := b.seen[r.purpose]
	b.flying--
	seen.flying--
	b.reserved = b.reserved.plus(amount{-r.usd, -r.tokens})
	b.spent = b.spent.plus(amountOf(used))
	if used.Input+used.Output > 0 {
		b.answered, seen.answered = true, true
		seen.outgrown = seen.outgrown || r.allowance > 0 && used.Output >= r.allowance
		seen.longest, seen.excess = max(seen.longest, used.Output), max(seen.excess, used.Input-2*r.input)
	}
	select {
	case b.ends <- struct{}{}:
	default:
	}
}

// withoutIndexes turns the path of an item, such as each[3]/one, into what all its siblings share.
func withoutIndexes(path string) string {
	var b strings.Builder
	for path != "" {
		name, rest, _ := strings.Cut(path, "[")
		b.WriteString(name)
		_, path, _ = strings.Cut(rest, "]")
	}
	return b.String()
}
