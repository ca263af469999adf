package executor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// timeLimit is a time limit that stands still while a person is being asked.
type timeLimit struct {
	outer *timeLimit
	mu    sync.Mutex
	timer *time.Timer
	left  time.Duration // as of since
	since time.Time
	holds int
}

type limitKey struct{}

// withLimit returns a context that ends with cause after d. Zero is no limit.
func withLimit(ctx context.Context, d time.Duration, cause error) (context.Context, func()) {
	if d <= 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	l := &timeLimit{left: d, since: time.Now(), timer: time.AfterFunc(d, func() { cancel(cause) })}
	l.outer, _ = ctx.Value(limitKey{}).(*timeLimit)
	return context.WithValue(ctx, limitKey{}, l), func() {
		l.timer.Stop()
		cancel(nil)
	}
}

// Within runs work with a time limit, or with none if d is zero. If that is what makes work fail,
// the error says so.
func Within(ctx context.Context, d time.Duration, work func(context.Context) (string, error)) (string, error) {
	if d <= 0 {
		return work(ctx)
	}
	late := fmt.Errorf("timed out after %s", d)
	ctx, stop := withLimit(ctx, d, late)
	defer stop()
	output, err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), late) {
		err = late
	}
	return output, err
}

// holdLimits stops the clock of every limit on ctx until resume is called.
func holdLimits(ctx context.Context) (resume func()) {
	first, _ := ctx.Value(limitKey{}).(*timeLimit)
	each := func(change int) {
		for l := first; l != nil; l = l.outer {
			l.mu.Lock()
			l.holds += change
			if l.holds == 0 {
				l.since = time.Now()
				l.timer.Reset(l.left)
			} else if l.timer.Stop() {
				l.left -= time.Since(l.since)
			}
			l.mu.Unlock()
		}
	}
	each(1)
	return func() { each(-1) }
}

// detach returns a context that neither ends with ctx nor knows its limits.
func detach(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), limitKey{}, (*timeLimit)(nil))
}
