package executor

import (
	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// Bound keeps a run to some of its top-level steps. The others are reused if they have finished, and
// else left pending.
type Bound struct {
	Flag string // that asked for it, with its value, for messages
	Last *plan.Node
	Runs map[*plan.Node]bool
}

// Only returns the bound that lets one step run.
func Only(n *plan.Node) *Bound {
	return &Bound{Flag: "--only " + n.Name, Last: n, Runs: map[*plan.Node]bool{n: true}}
}

// Until returns the bound that lets a step run, and all the steps that it comes after.
func Until(n *plan.Node) *Bound {
	b := &Bound{Flag: "--until " + n.Name, Last: n, Runs: map[*plan.Node]bool{}}
	var add func(*plan.Node)
	add = func(n *plan.Node) {
		b.Runs[n] = true
		for _, e := range n.In {
			if !b.Runs[e.From] {
				add(e.From)
			}
		}
	}
	add(n)
	return b
}

// bound returns the run's bound, if the frame is one that it applies to.
func (f *frame) bound() *Bound {
	if f.outer != nil || f.caller != nil {
		return nil
	}
	return f.x.Bound
}

// leftPending closes a step that is about to start, if it lies outside the bound.
func (f *frame) leftPending(s *Scope) bool {
	b := f.bound()
	if b == nil || b.Runs[s.Node] || s.stands() {
		return false
	}
	s.release()
	f.close(s, event.Pending, b.Flag+" leaves it out")
	return true
}

// waitsForPending closes a step that cannot be decided, as one before it was left pending.
func (f *frame) waitsForPending(n *plan.Node) bool {
	if f.bound() == nil {
		return false
	}
	for _, e := range n.In {
		if f.result(e.From).status == event.Pending {
			f.close(f.prepare(n), event.Pending, "it waits for "+e.From.Name)
			return true
		}
	}
	return false
}

// pauseAtBound turns the success of a run that has left steps pending into a pause. Its output is that
// of the bound's last step.
func (f *frame) pauseAtBound(o *Outcome) *Outcome {
	b := f.bound()
	if b == nil || o.Status != event.Succeeded {
		return o
	}
	for _, n := range f.plan.Nodes {
		if f.result(n).status != event.Pending {
			continue
		}
		last := f.result(b.Last)
		detail := "stopped where " + b.Flag + " says"
		if last.status == event.Pending {
			detail = b.Last.Name + " did not run, as a step before it has to run first; use --until " + b.Last.Name
		}
		o.Status, o.Err = event.Paused, &event.Pause{Reason: event.ForBound, Step: f.pathOf(b.Last), Detail: detail}
		o.Output, o.Response = last.output, nil
		break
	}
	return o
}

// givenUp reports whether a step must not start, as the run goes on only to clean up. Such a step may be
// ready: a bound has left it pending. One that was waiting is entered again, for the clean-up inside it.
func (s *Scope) givenUp() bool {
	f := s.frame
	if f.x.Abandon == nil || s.enclosing() != nil || s.shielded || s.stands() {
		return false
	}
	done := f.record.find(s.Path, "")
	return done == nil || done.status != event.Held
}
