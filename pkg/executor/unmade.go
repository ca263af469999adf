package executor

import (
	"fmt"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// A step that fails does not make its results. Its handlers know that, and read what there is. To the
// steps after them, a start value or an empty field would pass for the answer.

// unmadeBy returns the variables that a step has left unknown by failing. One that a step in a body
// updates, such as a total, still holds what the earlier rounds gave.
func (f *frame) unmadeBy(n *plan.Node, r *result) (names []string) {
	if r.status != event.Failed {
		return nil
	}
	for _, name := range n.Uses.Results {
		_, set := r.vars[name]
		if _, updates := n.Read(name); !set && (!updates || f.outer == nil) {
			names = append(names, name)
		}
	}
	return names
}

// unmade returns the failed step that was the last to have to set a variable, unless this one knows of that failure.
func (s *Scope) unmade(name string) *plan.Node {
	for at := s; at != nil; at = at.frame.outer {
		for ; ; at = at.parent {
			_, isSet := at.vars[name]
			if _, isLocal := at.locals[name]; isSet || isLocal {
				return nil
			}
			if at.parent == nil {
				break
			}
		}
		read, _ := at.Node.Read(name)
		if read.From == nil {
			continue
		}
		f := at.frame
		switch v := f.versions[read.From.ID]; {
		case v.unmade != nil && !at.knowsFailure(v.unmade) && !f.setSince(v.unmade, at.Node, name):
			return v.unmade
		case v.unmade != nil || v.setter != nil:
			return nil
		}
	}
	return nil
}

// setSince reports whether a step that names its variables only as it runs has set one between two others.
func (f *frame) setSince(first, last *plan.Node, name string) bool {
	if !f.plan.Open {
		return false
	}
	setter := f.view(last)[name]
	return setter != nil && setter.Rank > first.Rank
}

// knowsFailure reports whether the scope runs because a step failed, or whatever became of it: as its
// action, its handler or clean-up.
func (s *Scope) knowsFailure(failed *plan.Node) bool {
	at := s.around(failed.Plan)
	for at.parent != nil {
		at = at.parent
	}
	if at.Node == failed || at.Node.Undoes || at.Node.RunWhen == workflow.Always || at.ended.rescue {
		return true
	}
	failure := at.ending(failed).failure
	return at.handles.has(failure) || at.Node.Index < 0 && !failure.handled()
}

// failedField returns the error for a field that a step lacks because it failed, or nil where that reads as empty.
func (s *Scope) failedField(n *plan.Node, text string) error {
	if s.ending(n).status != event.Failed || s.knowsFailure(n) {
		return nil
	}
	return fmt.Errorf("%s has no value: the step %s failed", text, n.Name)
}

func unmadeReason(failed *plan.Node) string {
	return "the step " + failed.Name + " failed before it set it; set it in that step's handler"
}

// takeDefaults gives the extracts of a step that has failed their defaults. One that cannot be rendered
// leaves its variable unknown.
func (s *Scope) takeDefaults() {
	for _, e := range s.Node.Step.Extract {
		if _, set := s.vars[e.Variable.Text]; set || !e.Has("default") {
			continue
		}
		if value, err := s.Render(e.Default); err == nil {
			s.SetVar(e.Variable.Text, value)
		}
	}
}
