package executor

import (
	"strings"

	"braidrun/pkg/event"
)

// recall returns the recorded result of a step or part, if it can be reused. If not, it tells the
// user why the step runs again.
func (s *Scope) recall() *finished {
	r := s.record()
	done := r.find(s.Path, s.work.Name())
	if done == nil {
		return nil
	}
	if done.status == event.Running || done.status == event.Cancelled {
		if g, asked := r.gate(s.Path); !asked || g.decision != nil { // a step that stood at its gate had done nothing yet
			s.takeUpInterrupted(r)
		}
		return nil
	}
	switch change := s.change(r, done); {
	case change == "" && s.reusable(r, done):
		return done
	case !s.isTopLevel() || done.status == event.Held: // not worth a notice
	case change != "":
		s.Notice("running again: %s", change)
	case done.status == event.Failed && !r.rejected(s.Path):
		s.Notice("running again: it failed")
	}
	return nil
}

// stands reports whether recall would find a result, and says nothing.
func (s *Scope) stands() bool {
	r := s.record()
	done := r.find(s.Path, s.work.Name())
	return done != nil && s.reusable(r, done) && s.change(r, done) == ""
}

// reusable is false for a part that failed: it runs again, and the steps in it decide.
func (s *Scope) reusable(r *Record, done *finished) bool {
	return done.status == event.Succeeded || done.status == event.Failed && (done.handled || r.Keep) && s.parent == nil
}

// change names what differs from the recorded work, or returns "".
func (s *Scope) change(r *Record, done *finished) string {
	if change := s.work.Change(done.hash, r.Keep); change != "" {
		return change
	}
	if done.handed.Stubs == "" && s.stubName() != "" {
		return "a stub stands in for it now"
	}
	return s.frame.x.Keys.Outdated(done.handed, r.Keep)
}

func (s *Scope) isTopLevel() bool { return s.frame.path == "" && s.parent == nil }

func (s *Scope) takeUpInterrupted(r *Record) {
	step := s.Node.Step
	risky := !step.Idempotent && !s.hasInside() && step.Wait == nil
	switch {
	case risky && r.Postpone:
		s.postponed = true
	case s.frame.x.HasWorkers && step.WorkerLabel() != "" && r.isAway(s.Path): // it is joined, and does not run again
	case risky && !s.Node.Uses.Waits:
		s.Warn("running again, though it was interrupted and is not marked idempotent: it may have done part of its work")
	case s.isTopLevel():
		s.Notice("running again: it was interrupted")
	}
}

// Once returns what work gave in an earlier attempt at the run, or runs it and records the result.
// name tells the calls of one scope apart, and inputs is all that the result depends on besides the
// step's own definition and reads.
func (s *Scope) Once(name, inputs string, work func() (string, error)) (string, error) {
	r, key := s.record(), s.work.Call(inputs)
	e := event.Event{Type: event.CallFinished, Name: name, Hash: key.String()}
	if c, ok := r.call(s.Path, name, key); ok && s.frame.x.Keys.Outdated(c.handed, r.Keep) == "" {
		s.Observe() // the recorded call may have been a tool's, which reads files or servers
		s.work.Inherit(c.handed)
		e.Hash, e.Output, e.Files = c.hash, c.output, c.handed.Files
		s.keepCall(e)
		return c.output, nil
	}
	output, err := work()
	if err != nil {
		return output, err
	}
	if strings.HasPrefix(name, toolCall) {
		s.noteRewrites()
	}
	e.Output, e.Files = output, s.work.Handed().Files
	s.keepCall(e)
	s.Emit(e)
	return output, nil
}

// Forget voids the calls, items and nested steps recorded under the scope. A kind calls it before it
// fails in a way that reusing them would only repeat, such as answers that never fit a schema.
func (s *Scope) Forget() {
	name := event.Inside
	if !s.hasInside() {
		name = event.Replies // its tools have had their effects, which must not come twice
	}
	s.Emit(event.Event{Type: event.Forget, Name: name})
	s.record().forget(s.Path)
}
