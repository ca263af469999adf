package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// cleanupLimit is how long clean-up with no timeout of its own may go on after a halt.
const cleanupLimit = 5 * time.Minute

// halt is why a frame starts no more ordinary steps.
type halt struct {
	reason  string
	status  event.Status // of the steps that it keeps from starting
	outside error        // set if the cause is an interrupt, or a limit further out
	timeout error        // set if the cause is this workflow's total time limit
	stop    bool         // the cause is a stop action
}

func (h *halt) Error() string { return h.reason }

// overtime ends the context of the frame whose total time limit has passed.
type overtime struct {
	frame *frame
	text  string
}

func (o *overtime) Error() string { return o.text }

// interrupt halts a frame whose context has ended.
func (f *frame) interrupt() {
	cause := context.Cause(f.ctx)
	h := &halt{reason: cause.Error(), status: event.Cancelled}
	if over, ok := errors.AsType[*overtime](cause); !ok || over.frame != f {
		h.outside = cause
		f.stop(h)
		return
	}
	h.timeout = cause
	f.stop(h)
	s := f.lastScope()
	s.setFailure("", cause)
	s.notifyAll(f.ctx, "on_error", f.plan.Workflow.OnError())
	f.fireOnError()
}

// stop cancels what is running, and has every step that waits decided again.
func (f *frame) stop(h *halt) {
	if f.halt != nil {
		return
	}
	f.halt = h
	f.cancel(h)
	for _, queue := range [...]*plan.Queue{&f.working, &f.idling} {
		for queue.Len() > 0 {
			f.undecided = append(f.undecided, queue.Pop())
		}
	}
	held := f.held
	f.held = nil
	for _, s := range held {
		f.close(s, event.Cancelled, h.reason)
	}
}

// survives reports whether a step may still start after the halt.
func (f *frame) survives(n *plan.Node, r *result) bool {
	if n.RunWhen == workflow.Always {
		return true
	}
	return f.halt.outside == nil && (n.Undoes || r.rescue)
}

// shield returns the context of a clean-up step. A halt does not cancel it, but starts its time limit.
func (s *Scope) shield(ctx context.Context) (context.Context, func()) {
	own, cancel := context.WithCancelCause(detach(ctx))
	go func() {
		select {
		case <-ctx.Done():
		case <-own.Done():
			return
		}
		var deadline <-chan time.Time
		if _, set := s.Node.Step.Limit(); !set {
			deadline = time.After(cleanupLimit)
		}
		select {
		case <-deadline:
			cancel(fmt.Errorf("clean-up took more than %s; give the step a timeout of its own", cleanupLimit))
		case <-s.frame.x.Hurry:
			cancel(context.Cause(ctx))
		case <-own.Done():
		}
	}()
	return own, func() { cancel(nil) }
}

// hurried reports whether clean-up has been called off.
func (x *Executor) hurried() bool {
	select {
	case <-x.Hurry:
		return true
	default:
		return false
	}
}
