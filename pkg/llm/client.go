package llm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// IdleVar is the environment variable that sets how long a call may stay silent.
const IdleVar = "BRAIDRUN_IDLE_TIMEOUT"

// defaultIdle is long because a model that reasons may send nothing while it does.
const defaultIdle = 5 * time.Minute

// Options are a run's settings for models.
type Options struct {
	Getenv    func(name string) string
	Model     string   // --model
	Mock      bool     // --mock
	Replies   *Replies // --replies; it implies Mock
	Prices    []string // each --price
	MaxCost   float64  // in US dollars; 0 is no cap
	MaxTokens int64
	Spent     event.Usage   // by earlier attempts at the run
	Shared    *SharedBudget // a further cap, or nil
	Caching   *Caching      // nil without --cache
}

// Client calls models for one run or batch. It is safe for concurrent use.
type Client struct {
	pool    *Pool
	options Options
	forced  *Named
	prices  []namedPrice
	idle    time.Duration
	budget  *budget
	noticed sync.Map // the notices that have been shown
	schemas sync.Map // of a schemaForm to the tool's schema as it is sent

	mu       sync.Mutex
	accounts map[[2]string]*account    // by address and key
	conceded map[[2]string]concessions // by Model.id
	halted   *Halt
}

type namedPrice struct {
	model string
	price provider.Price
}

// account is a key at an address. Its context ends, with a *Halt, when the provider turns it away.
type account struct {
	ctx  context.Context
	halt context.CancelCauseFunc
}

// New checks the options. It opens nothing.
func New(pool *Pool, o Options) (*Client, error) {
	c := &Client{pool: pool, options: o, idle: defaultIdle, accounts: map[[2]string]*account{}, conceded: map[[2]string]concessions{},
		budget: newBudget(amount{o.MaxCost, o.MaxTokens}, amountOf(o.Spent), "--max-cost")}
	if !(o.MaxCost >= 0) || math.IsInf(o.MaxCost, 0) || o.MaxTokens < 0 {
		return nil, errors.New("--max-cost and --max-tokens must be above zero")
	}
	if o.Model != "" {
		named, err := ParseModel(o.Model)
		if err != nil {
			return nil, fmt.Errorf("--model: %w", err)
		}
		c.forced = &named
	}
	for _, text := range o.Prices {
		model, price, err := parsePrice(text)
		if err != nil {
			return nil, err
		}
		c.prices = append(c.prices, namedPrice{model, price})
	}
	if text := c.env(IdleVar); text != "" {
		var err error
		c.idle, err = time.ParseDuration(text)
		if err != nil || c.idle <= 0 {
			return nil, fmt.Errorf("%s is %q; give a duration such as 90s or 10m", IdleVar, text)
		}
	}
	return c, nil
}

// Mocked reports whether answers are made up or scripted. Callers then ask Mock, not Complete.
func (c *Client) Mocked() bool { return c.options.Mock || c.options.Replies != nil }

// Forced returns the value of --model.
func (c *Client) Forced() string { return c.options.Model }

// CapsCost reports whether --max-cost is set.
func (c *Client) CapsCost() bool { return c.options.MaxCost > 0 }

// Halted returns the first *Halt that left a call with no model to turn to, or nil. A batch starts
// no more rows after one.
func (c *Client) Halted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halted == nil {
		return nil
	}
	return c.halted
}

// Outside counts work that another program does, such as an agent CLI, against the caps. run
// returns what it used, also when it fails.
func (c *Client) Outside(ctx context.Context, name string, run func() (event.Usage, error)) error {
	// Its price is not known beforehand, so it reserves as much as a dear model would.
	_, settle, err := c.reserve(ctx, claim{purpose: purpose{model: name}, price: provider.Flat(5, 25), output: firstAllowance})
	if err != nil {
		return err
	}
	used, err := run()
	settle(used)
	return err
}

func (c *Client) account(m Model) *account {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := [2]string{m.baseURL, m.key}
	if c.accounts[id] == nil {
		ctx, halt := context.WithCancelCause(context.Background())
		c.accounts[id] = &account{ctx, halt}
	}
	return c.accounts[id]
}

func (c *Client) noteHalt(err error) {
	if halt, ok := errors.AsType[*Halt](err); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.halted == nil {
			c.halted = halt
		}
	}
}

// usage prices what an attempt used.
func (c *Client) usage(m Model, got *result, input int64) event.Usage {
	tokens, guessed := got.tokens, false
	if tokens.Input+tokens.Output == 0 {
		written := max(got.size(), got.written) + got.reasoned
		if written == 0 && !got.abandoned {
			return event.Usage{}
		}
		// The server answered without counting, or was not waited for. A guess keeps the caps working, but is no price.
		tokens, guessed = provider.Tokens{Input: input, Output: tokensIn(written)}, true
	}
	price, known := c.price(m)
	u := event.Usage{Input: tokens.Input, Output: tokens.Output, Cached: tokens.CacheRead, CostUSD: price.Cost(tokens),
		Unpriced: !known || guessed && price.Rate != provider.Rate{}}
	if _, given := c.givenPrice(m); got.billed != nil && !given {
		u.CostUSD, u.Unpriced = *got.billed, false
	}
	return u
}
