package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/llm/provider"
)

// Retry says how often a failed call is made again. Zero values are the defaults.
type Retry struct {
	Attempts     int
	Initial, Max time.Duration
}

const (
	defaultAttempts = 3
	// defaultPatience is how many waits in a row may pass with every caller refused: with the
	// default pauses, enough to outlast a limit by the minute.
	defaultPatience = 10
	// longestWait is the most that a server may ask for. More means a daily quota, and the run stops.
	longestWait = 15 * time.Minute
)

func (r Retry) pauses() backoff.Policy {
	initial := cmp.Or(r.Initial, time.Second)
	return backoff.Policy{Initial: initial, Max: cmp.Or(r.Max, max(initial, 10*time.Second))}
}

// Complete asks the first of models, and each of the others if the one before it fails. Its error
// is an *event.Pause when a cap is reached, and holds a *Halt when the last model's key or credit is gone.
func (c *Client) Complete(ctx context.Context, models []Model, req Request, retry Retry, l Listener) (reply Reply, err error) {
	var before string
	for i, m := range models {
		last := i == len(models)-1
		tries := retry
		if !last {
			tries.Attempts = cmp.Or(retry.Attempts, defaultAttempts) // with another model at hand, a rate limit is not sat out
		}
		reply, err = c.complete(ctx, m, req, tries, l)
		if err == nil {
			return reply, nil
		}
		if _, paused := errors.AsType[*event.Pause](err); paused || ctx.Err() != nil {
			return Reply{}, err
		}
		if !last {
			l.Emit(event.Event{Type: event.Warning, Text: fmt.Sprintf("%v; falling back on %s", err, models[i+1])})
			before += err.Error() + "; then "
		}
	}
	c.noteHalt(err)
	return Reply{}, fmt.Errorf("%s%w", before, err)
}

func (c *Client) complete(ctx context.Context, m Model, req Request, retry Retry, l Listener) (Reply, error) {
	wire := completeChat
	if m.Provider.Wire == provider.Messages {
		wire = completeMessages
	}
	for elastic := true; ; {
		fitted, held := c.fit(m, req), false
		limit := fitted.MaxTokens
		wants := claim{purpose: purpose{step: withoutIndexes(req.Step)}, input: fitted.size(), output: cmp.Or(limit, m.Provider.LongestReply(m.Name)), elastic: elastic}
		got, err := c.send(ctx, call{model: m, retry: retry, listener: l, claim: wants,
			do: func(ctx context.Context, x *exchange, allowance int64, got *result) error {
				x.streams, held = true, allowance > 0
				fitted.MaxTokens = cmp.Or(allowance, limit)
				text := textSink{tell: l.Text}
				err := wire(ctx, x, m, &fitted, &text, got)
				got.Role, got.Text = Assistant, withoutThinking(text.String())
				if err != nil && l.Text != nil && text.Len() > 0 {
					l.Text("")
				}
				return err
			}})
		if f, ok := errors.AsType[*failure](err); ok && held && (f.cut || f.status == http.StatusBadRequest) {
			l.Emit(event.Event{Type: event.Log, Text: fmt.Sprintf("the reply could not be held to %d tokens, its share of the cap; asking again with no such limit", fitted.MaxTokens)})
			elastic = false
		} else if !c.decline(m, &fitted, err, l) {
			return got.Reply, err
		}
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

// textSink gathers a reply's text, and passes it on as it comes.
type textSink struct {
	strings.Builder
	tell func(string)
}

func (s *textSink) add(piece string) error {
	if s.Len()+len(piece) > limit.Text {
		return tooLong()
	}
	s.WriteString(piece)
	if piece != "" && s.tell != nil {
		s.tell(piece)
	}
	return nil
}

// withoutThinking drops the reasoning that some open models put before their answer.
func withoutThinking(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "<think>") {
		_, answer, _ := strings.Cut(text, "</think>") // reasoning that never ends has no answer
		return strings.TrimSpace(answer)
	}
	return text
}

// call is one piece of work for a model, of any kind.
type call struct {
	model    Model
	retry    Retry
	listener Listener
	claim    claim
	// do sends once. An allowance above 0 is the most tokens that the reply may have.
	do func(ctx context.Context, x *exchange, allowance int64, got *result) error
}

// send makes a call, again if that may help.
func (c *Client) send(ctx context.Context, k call) (result, error) {
	m, acct := k.model, c.account(k.model)
	// A halt ends the waits, but not the replies under way, which are paid for.
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(acct.ctx, func() { stop(context.Cause(acct.ctx)) })()

	_, pace := c.pool.lane(m.baseURL)
	place := pace.ticket(cmp.Or(k.retry.Attempts, defaultPatience))
	limit := &failure{text: "the rate limit let no call through"}
	for failures := 0; ; {
		got, err := c.attempt(ctx, waiting, k, place)
		f, failed := err.(*failure) //nolint:errorlint // attempt returns it bare
		switch {
		case errors.Is(err, errImpatient):
			return got, fmt.Errorf("%s: %w (gave up after %d tries)", m, limit, place.patience)
		case !failed:
			return got, err
		case f.remedy == fixKey || f.remedy == addCredit || f.remedy == slowDown && f.wait > longestWait:
			acct.halt(haltFor(m, f))
			return got, context.Cause(acct.ctx)
		case f.remedy == slowDown:
			limit = f
			pace.refuse(time.Now(), place, f.wait, k.retry.pauses())
			continue
		}
		failures++
		if f.remedy == giveUp || f.remedy == sendLess || f.wait > longestWait || failures >= cmp.Or(k.retry.Attempts, defaultAttempts) {
			if failures > 1 {
				return got, fmt.Errorf("%s: %w (tried %d times)", m, f, failures)
			}
			return got, fmt.Errorf("%s: %w", m, f)
		}
		pause := k.retry.pauses().After(failures)
		pause = max(f.wait, pause-rand.N(pause/4+1))
		k.listener.Emit(event.Event{Type: event.Waiting, Text: fmt.Sprintf("%s: %v; trying again", m, f), DurationMS: pause.Milliseconds()})
		if err := backoff.Sleep(waiting, pause); err != nil {
			return got, err
		}
	}
}

func haltFor(m Model, f *failure) *Halt {
	switch f.remedy {
	case fixKey:
		return &Halt{fmt.Sprintf("%s did not accept the key (%v); check %s", m.Provider.ID, f, m.keySource)}
	case addCredit:
		return &Halt{fmt.Sprintf("the credit at %s is spent (%v); add some, then resume", m.Provider.ID, f)}
	}
	return &Halt{fmt.Sprintf("%s takes no more calls for %s (%v); resume after that", m.Provider.ID, f.wait.Round(time.Minute), f)}
}

var errImpatient = errors.New("rate limited")

// attempt waits for the budget and the pacer, sends once, and counts what that used.
func (c *Client) attempt(ctx, waiting context.Context, k call, place *ticket) (got result, err error) {
	m := k.model
	transport, pace := c.pool.lane(m.baseURL)
	k.claim.model = m.String()
	k.claim.price, _ = c.price(m)
	held, err := c.budget.reserve(waiting, k.claim)
	if err != nil {
		return got, err
	}
	defer func() { c.budget.settle(held, got.Usage) }()
	if pause := pace.pause(); pause > 0 {
		k.listener.Emit(event.Event{Type: event.Waiting, Code: event.RateLimited, Text: "the rate limit of " + m.Provider.ID, DurationMS: pause.Milliseconds()})
	}
	admitted, err := pace.wait(waiting, place)
	if err = cmp.Or(err, context.Cause(c.account(m).ctx)); err != nil {
		return got, err
	} else if !admitted {
		return got, errImpatient
	}

	watched, x, done := watch(ctx, transport, c.idle)
	defer done()
	began := time.Now()
	err = k.do(watched, x, held.allowance, &got)
	got.Usage = c.usage(m, &got, k.claim.input)
	if err == nil || got.Usage != (event.Usage{}) {
		used := got.Usage
		k.listener.Emit(event.Event{Type: event.ModelCall, Name: m.String(), Usage: &used, DurationMS: time.Since(began).Milliseconds()})
	}
	if err == nil {
		return got, nil
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return got, f
	}
	if watched.Err() != nil {
		return got, context.Cause(watched)
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return got, &failure{remedy: tryAgain, text: fmt.Sprintf("cannot reach %s: %v", origin(m.baseURL), inner.Err)}
	}
	return got, &failure{remedy: tryAgain, text: "the reply broke off: " + err.Error()}
}

func endedEarly() *failure {
	return &failure{remedy: tryAgain, text: "the stream closed before the reply was complete"}
}
