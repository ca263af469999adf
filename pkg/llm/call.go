package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
func (c *Client) Complete(ctx context.Context, models []Model, req Request, retry Retry, l Listener) (Reply, error) {
	reply, _, err := c.completeBy(ctx, models, req, retry, l)
	return reply, err
}

// completeBy is Complete with the position of the model that answered.
func (c *Client) completeBy(ctx context.Context, models []Model, req Request, retry Retry, l Listener) (reply Reply, by int, err error) {
	var before string
	for i, m := range models {
		last := i == len(models)-1
		tries := retry
		if !last {
			tries.Attempts = cmp.Or(retry.Attempts, defaultAttempts) // with another model at hand, a rate limit is not sat out
		}
		reply, err = c.complete(ctx, m, req, tries, l)
		if err == nil {
			return reply, i, nil
		}
		if _, paused := errors.AsType[*event.Pause](err); paused || ctx.Err() != nil {
			return Reply{}, i, err
		}
		if !last {
			l.Emit(event.Event{Type: event.Warning, Text: fmt.Sprintf("%v; falling back on %s", err, models[i+1])})
			before += err.Error() + "; then "
		}
	}
	c.noteHalt(err)
	code := event.ModelFailed
	if f, ok := errors.AsType[*failure](err); ok && f.cut {
		code = event.UnusableReply
	}
	return Reply{}, 0, event.WithCode(code, fmt.Errorf("%s%w", before, err))
}

// corrections is how often a model is asked again for a reply that is no answer.
const corrections = 2

// complete asks one model until it answers, giving up what its server refuses.
func (c *Client) complete(ctx context.Context, m Model, req Request, retry Retry, l Listener) (Reply, error) {
	if err := m.takesAll(req.Messages); err != nil {
		return Reply{}, err
	}
	var added []Message // what is said here to get an answer, which the caller never sees
	var used event.Usage
	for conceded, corrected := c.concededTo(m), 0; ; {
		o := c.fit(m, req, conceded)
		if o.mustCall != "" && added == nil {
			added = []Message{{Role: User, Text: o.demand()}}
		}
		o.Messages = append(o.Messages, added...)
		c.notify(o.notices, l)
		got, held, err := c.ask(ctx, o, retry, l)
		used.Add(got.Usage)
		if err != nil {
			if conceded = c.concede(o, err, held, l); conceded == nil {
				return Reply{}, err
			}
			continue
		}
		told, fault := o.correction(got.Message)
		if fault == "" || got.Unfinished {
			if added != nil && got.Echo != nil {
				got.Echo.Before = added
			}
			got.Usage = used
			return got.Reply, nil
		}
		l.drop()
		if corrected == corrections {
			return Reply{}, fmt.Errorf("%s: %s (tried %d times)", m, fault, corrected+1)
		}
		corrected++
		l.Emit(event.Event{Type: event.Log, Text: fault + "; asking again"})
		added = append(added, Message{Role: Assistant, Text: cmp.Or(got.Text, "(no answer)")}, Message{Role: User, Text: told})
	}
}

// ask sends a fitted request. held says that the budget limited the reply.
func (c *Client) ask(ctx context.Context, o *outgoing, retry Retry, l Listener) (got result, held bool, err error) {
	wire := completeChat
	switch o.model.wire {
	case provider.Messages:
		wire = completeMessages
	case provider.Responses:
		wire = completeResponses
	}
	limit := o.MaxTokens
	got, err = c.send(ctx, call{model: o.model, retry: retry, listener: l, claim: o.claim(),
		do: func(ctx context.Context, x *exchange, allowance int64, got *result) error {
			o.MaxTokens, held = cmp.Or(allowance, limit), allowance > 0
			x.patch = o.patch()
			text := textSink{tell: l.Text}
			err := wire(ctx, x, o, &text, got)
			got.Role, got.Text, got.written = Assistant, o.answerIn(text.String(), got.reasoned > 0), text.Len()
			for _, s := range got.searches {
				l.Emit(s.event())
			}
			err = cmp.Or(o.cutPrompt(got.tokens.Input), blameAllowance(err, allowance))
			if err != nil {
				text.drop()
			}
			return err
		}})
	return got, held, err
}

// patch is what is laid over the body that an SDK writes.
func (o *outgoing) patch() object {
	patch := parseObject(o.model.ExtraBody)
	if o.conceded[noStream] {
		patch = patch.with("stream", "false").with("stream_options", "null")
	}
	return patch
}

// notify shows each notice once in a run.
func (c *Client) notify(notices []string, l Listener) {
	for _, text := range notices {
		if _, shown := c.noticed.LoadOrStore(text, true); !shown {
			l.Emit(event.Event{Type: event.Notice, Text: text})
		}
	}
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

// drop forgets the text so far.
func (s *textSink) drop() {
	if s.Len() > 0 {
		Listener{Text: s.tell}.drop()
	}
	s.Reset()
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
		case f.remedy == fixKey || f.remedy == addCredit || f.remedy == waitADay || f.remedy == slowDown && f.wait > longestWait:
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
	p, otherAddress := m.Provider, ""
	if p.OtherURL != "" && m.baseURL == p.BaseURL {
		otherAddress = fmt.Sprintf("; an account of another region or plan needs %s=%s", p.URLVars[0], p.OtherURL)
	}
	switch f.remedy {
	case fixKey:
		return &Halt{fmt.Sprintf("%s did not accept the key (%v); check %s%s", p.ID, f, m.keySource, otherAddress)}
	case addCredit:
		return &Halt{fmt.Sprintf("the credit at %s is spent (%v); add some or raise the account's limit, then resume%s", p.ID, f, otherAddress)}
	case waitADay:
		return &Halt{fmt.Sprintf("the day's quota at %s is spent (%v); resume when it is renewed", p.ID, f)}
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
	allowance, settle, err := c.reserve(waiting, k.claim)
	if err != nil {
		return got, err
	}
	defer func() { settle(got.Usage) }()
	if pause := pace.pause(); pause > 0 {
		k.listener.Emit(event.Event{Type: event.Waiting, Code: event.RateLimited, Text: "the rate limit of " + m.Provider.ID, DurationMS: pause.Milliseconds()})
	}
	admitted, err := pace.wait(waiting, place)
	if err = cmp.Or(err, context.Cause(c.account(m).ctx)); err != nil {
		return got, err
	} else if !admitted {
		return got, errImpatient
	}

	watched, x, done := watch(ctx, transport, m, c.idle)
	defer done()
	began := time.Now()
	err = k.do(watched, x, allowance, &got)
	got.abandoned = err != nil && ctx.Err() != nil && x.sent.Load()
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
