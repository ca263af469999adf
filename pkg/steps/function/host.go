package function

import (
	"context"
	"errors"
	"fmt"
	"time"

	"braidrun/pkg/steps/fetch"
	"braidrun/pkg/workflow/template"
)

// Host is what a call can reach.
type Host struct {
	Resolve func(*template.Ref) (string, error)
	// IsString reports whether a value is known to be a string, whatever it looks like.
	IsString func(*template.Ref) bool
	Log      func(text string)
	Client   fetch.Client
	// Observe is called for each request, after which the result depends on more than the values read.
	Observe func()
}

// Call returns the function's result: a string as it is, undefined as empty, and the rest as JSON.
// When it returns, nothing of the function is running.
func (p *Engines) Call(ctx context.Context, f *Function, host Host) (string, error) {
	t, err := f.task(host)
	if err != nil {
		return "", err
	}
	releaseCore, err := p.takeCore(ctx)
	if err != nil {
		return "", err
	}
	defer releaseCore()
	e, err := p.hand(t)
	if err != nil {
		return "", err
	}
	spare := context.AfterFunc(ctx, e.kill)
	end, err := host.follow(ctx, e, releaseCore)
	switch {
	case !spare() || ctx.Err() != nil:
		_ = e.stop()
		return "", context.Cause(ctx)
	case err != nil:
		return "", e.crash()
	case end.Kind == exhausted:
		_ = e.stop()
		return "", errors.New("the function took more than 1 GiB of memory; use a code step for work of this size")
	}
	p.keep(e)
	if end.Kind == threw {
		return "", errors.New(end.Text)
	}
	return end.Text, nil
}

func (f *Function) task(host Host) (*task, error) {
	t := &task{Code: f.code, Values: make([]value, len(f.values))}
	for i, v := range f.values {
		text, err := host.Resolve(v.Ref)
		if err == nil {
			t.Values[i].Text, t.Values[i].IsJSON, err = v.Prepare(text)
		}
		if err != nil {
			return nil, err
		}
		t.Values[i].IsJSON = t.Values[i].IsJSON && !host.IsString(v.Ref)
	}
	return t, nil
}

// hand gives a task to an engine.
func (p *Engines) hand(t *task) (*engine, error) {
	for e := p.take(); e != nil; e = p.take() {
		if e.to.Encode(t) == nil {
			return e, nil
		}
		_ = e.stop() // something ended it while it was idle
	}
	e, err := startEngine()
	if err != nil {
		return nil, fmt.Errorf("cannot start the JavaScript engine: %w", err)
	}
	if e.to.Encode(t) != nil {
		return nil, e.crash()
	}
	return e, nil
}

// follow serves an engine until the report that ends the call.
func (h Host) follow(ctx context.Context, e *engine, releaseCore func()) (report, error) {
	var replies chan answer
	for {
		var r report
		if err := e.from.Decode(&r); err != nil {
			return r, err
		}
		switch r.Kind {
		case returned, threw, exhausted:
			return r, nil
		case logged:
			h.Log(r.Text)
		case computing:
			releaseCore()
		case fetching:
			if replies == nil {
				replies = make(chan answer, maxRequests)
				var cancel context.CancelFunc
				ctx, cancel = context.WithCancel(ctx)
				defer cancel() // a function that throws leaves its requests under way
			}
			h.Observe()
			go h.send(ctx, r.Request, replies)
		case waiting:
			releaseCore()
			a := await(ctx, r.Delay, replies)
			if ctx.Err() != nil {
				return r, ctx.Err()
			}
			if err := e.to.Encode(a); err != nil {
				return r, err
			}
		}
	}
}

func (h Host) send(ctx context.Context, r *request, replies chan<- answer) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetch.DefaultTimeout, fmt.Errorf("timed out after %s", fetch.DefaultTimeout))
	defer cancel()
	sent := fetch.Request{Method: r.Method, URL: r.URL, Body: r.Body, Header: r.Header}
	if r.Manual {
		sent.Stay = func(int) bool { return true }
	}
	reply, err := h.Client.Do(ctx, sent)
	if err != nil {
		replies <- answer{ID: r.ID, Fault: err.Error()}
	} else {
		replies <- answer{ID: r.ID, Reply: reply}
	}
}

func await(ctx context.Context, delay time.Duration, replies <-chan answer) answer {
	var passed <-chan time.Time
	if delay >= 0 {
		passed = time.After(delay)
	}
	select {
	case a := <-replies:
		return a
	case <-passed:
	case <-ctx.Done():
	}
	return answer{}
}
