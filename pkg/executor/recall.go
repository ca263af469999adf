package executor

import "braidrun/pkg/event"

// recall returns the recorded result of a step or part, if it can be reused. If not, it tells the
// user why the step runs again.
func (s *Scope) recall() *finished {
	r := s.frame.record
	done := r.find(s.Path, s.work.Name())
	if done == nil {
		return nil
	}
	change := s.work.Change(done.hash, r.Keep)
	// Only a whole step's failure is reused. A failed part runs again, and the steps in it decide.
	failureStands := done.status == event.Failed && (done.handled || r.Keep) && s.parent == nil
	switch {
	case done.status == event.Running || done.status == event.Cancelled:
		if g, asked := r.gate(s.Path); !asked || g.decision != nil { // a step that stood at its gate had done nothing yet
			s.sayInterrupted()
		}
	case change == "" && (done.status == event.Succeeded || failureStands):
		return done
	case !s.isTopLevel() || done.status == event.Held: // not worth a notice
	case change != "":
		s.Notice("running again: %s", change)
	case done.status == event.Failed && !r.rejected(s.Path):
		s.Notice("running again: it failed")
	}
	return nil
}

func (s *Scope) isTopLevel() bool { return s.frame.path == "" && s.parent == nil }

func (s *Scope) sayInterrupted() {
	step := s.Node.Step
	inParts := s.parent == nil && (step.Iterate != nil || step.Parallel != nil || step.Repeat != nil)
	switch {
	case !step.Idempotent && !s.Node.Uses.Waits && !inParts:
		s.Warn("running again, though it was interrupted and is not marked idempotent: it may have done part of its work")
	case s.isTopLevel():
		s.Notice("running again: it was interrupted")
	}
}

// Once returns what work gave in an earlier attempt at the run, or runs it and records the result.
// name tells the calls of one scope apart, and inputs is all that the result depends on besides the
// step's own definition and reads.
func (s *Scope) Once(name, inputs string, work func() (string, error)) (string, error) {
	key := s.work.Call(inputs)
	if output, ok := s.frame.record.call(s.Path, name, key); ok {
		s.Observe() // the recorded call may have been a tool's, which reads files or servers
		return output, nil
	}
	output, err := work()
	if err == nil {
		s.Emit(event.Event{Type: event.CallFinished, Name: name, Hash: key.String(), Output: output})
	}
	return output, err
}

// Forget voids the calls, items and nested steps recorded under the scope. A kind calls it before it
// fails in a way that reusing them would only repeat, such as answers that never fit a schema.
func (s *Scope) Forget() {
	s.Emit(event.Event{Type: event.Forget, Name: event.Inside})
	s.frame.record.forget(s.Path)
}
