package executor

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/plan"
)

// run starts each step the moment that it can, and returns when nothing more can happen.
func (f *frame) run(ctx context.Context) *Outcome {
	if t := f.plan.Workflow.Timeout; t != nil && f.isWorkflow() {
		var stop func()
		total := time.Duration(t.Total)
		ctx, stop = withLimit(ctx, total, &overtime{f, fmt.Sprintf("the workflow passed its total time limit of %s", total)})
		defer stop()
	}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	defer f.cancel(nil)
	f.site.Repeated = f.path != ""
	f.site.TokenOf = func(n *plan.Node) string { return f.result(n).token }
	f.results = make([]atomic.Pointer[result], len(f.plan.Nodes))
	f.versions = make([]version, len(f.plan.Writes))
	f.progress = make([]progress, len(f.plan.Nodes))
	for i, n := range f.plan.Nodes {
		f.progress[i] = (progress{waiting: len(n.In), needed: len(n.Out)})
		if len(n.In) == 0 {
			f.undecided = append(f.undecided, n)
		}
	}
	f.drain()
	if len(f.held) > 0 && f.x.Abandon != nil {
		f.x.Abandon(f.origin)
		f.drain()
	}
	return f.outcome()
}

func (f *frame) drain() {
	for f.advance(); f.running > 0 || f.working.Len() > 0; f.advance() {
		f.wait()
	}
}

// advance decides and starts all that it can without waiting.
func (f *frame) advance() {
	for {
		if f.halt == nil && f.ctx.Err() != nil {
			f.interrupt()
		}
		if len(f.undecided) > 0 {
			n := f.undecided[0]
			f.undecided = f.undecided[1:]
			if !f.waitsForPending(n) {
				f.decide(n)
			}
		} else if !f.startNext() {
			return
		}
	}
}

func (f *frame) hasRoom() bool {
	limit := f.plan.Workflow.MaxConcurrency()
	return limit == 0 || f.running < limit
}

// startNext starts the first ready step for which there is room.
func (f *frame) startNext() bool {
	if !f.hasRoom() {
		return false
	}
	working, idling := f.working.First(), f.idling.First()
	if working != nil && (idling == nil || working.Before(idling)) {
		select {
		case f.x.Slots <- struct{}{}:
			f.launch(f.working.Pop(), true)
			return true
		default:
		}
	}
	if idling != nil {
		f.launch(f.idling.Pop(), false)
	}
	return idling != nil
}

// wait blocks until a step ends, a slot comes free or the frame is cancelled.
func (f *frame) wait() {
	var slots Slots
	if f.working.Len() > 0 && f.hasRoom() {
		slots = f.x.Slots
	}
	var cancelled <-chan struct{}
	if f.halt == nil {
		cancelled = f.ctx.Done()
	}
	select {
	case s := <-f.done:
		f.finish(s)
	case slots <- struct{}{}:
		f.launch(f.working.Pop(), true)
	case <-cancelled:
	}
}

func (f *frame) launch(n *plan.Node, slot bool) {
	s := f.progress[n.Index].prepared
	s.slot, f.progress[n.Index].prepared = slot, nil
	s.work = f.x.Keys.Step(n, &f.site, s)
	if f.leftPending(s) {
		return
	}
	s.open() // here, so that steps are seen to start in their order
	f.running++
	// A step that is alone runs in this goroutine: another one would only slow a chain down.
	if f.running == 1 && f.working.Len()+f.idling.Len() == 0 {
		s.runStep(f.ctx)
		f.finish(s)
		return
	}
	if f.done == nil {
		f.done = make(chan *Scope, min(len(f.plan.Nodes), cap(f.x.Slots)))
	}
	go func() {
		s.runStep(f.ctx)
		f.done <- s
	}()
}

// finish takes in a step that has run. Its slot goes back only now, so that the steps that it
// makes ready compete for it by priority.
func (f *frame) finish(s *Scope) {
	f.running--
	defer s.release()
	if f.halt == nil && f.ctx.Err() != nil {
		f.interrupt()
	}
	switch {
	case s.ended.status != event.Held:
		f.settle(s.Node, s.ended)
		f.act(s)
	case f.halt != nil:
		f.close(s, event.Cancelled, f.halt.reason)
	default:
		f.held = append(f.held, s)
	}
}

// close settles a step that does not run.
func (f *frame) close(s *Scope, status event.Status, reason string) {
	r := s.ended
	r.status, r.reason, r.err, r.token = status, reason, nil, keys.Digest(string(status), f.site.After(s.Node))
	r.taint = r.taint.with(s.handles)
	if status == event.Blocked {
		f.noteBlocked(s.Node, r.taint)
	}
	s.Emit(event.Event{Type: event.StepFinished, Status: status, Reason: reason})
	f.settle(s.Node, r)
}

// settle publishes a result, and queues the steps that waited only for it.
func (f *frame) settle(n *plan.Node, r *result) {
	f.results[n.Index].Store(r)
	f.publishVersions(n, r)
	for _, next := range n.Out {
		f.progress[next.Index].waiting--
		if f.progress[next.Index].waiting == 0 {
			f.undecided = append(f.undecided, next)
		}
	}
	for _, e := range n.In {
		f.progress[e.From.Index].needed--
		if f.progress[e.From.Index].needed == 0 {
			f.dropView(e.From)
		}
	}
}
