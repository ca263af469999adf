package executor

import (
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// around returns the scope, this one or one that encloses it, that runs in the frame of a plan.
func (s *Scope) around(p *plan.Plan) *Scope {
	for s.Node.Plan != p {
		s = s.frame.outer
	}
	return s
}

// Output returns an output, and whether there is one: a step that did not run has none, nor has
// a loop in its first round. A step that failed has what it gave before it did.
func (s *Scope) Output(t plan.Target) (string, bool) {
	at := s.around(t.Node.Plan)
	r := at.frame.result(t.Node)
	if at.Node == t.Node {
		for ; at != nil; at = at.parent {
			if value, ok := at.outputs[t.Suffix]; ok {
				return value, true
			}
		}
	}
	switch {
	case r == nil:
		return "", false
	case t.Suffix == "":
		return r.output, r.status == event.Succeeded || r.output != ""
	}
	value, ok := r.outputs[t.Suffix]
	return value, ok
}

// ending returns how a step ended. An action may ask it of its own step, which is not yet settled.
func (s *Scope) ending(n *plan.Node) *result {
	at := s.around(n.Plan)
	if r := at.frame.result(n); r != nil {
		return r
	}
	if at.Node != n {
		return &result{status: event.Pending}
	}
	if at.ended != nil && at.ended.status != "" {
		return at.ended
	}
	return &result{status: event.Running}
}

// Succeeded reports whether a step has ended well.
func (s *Scope) Succeeded(n *plan.Node) bool { return s.ending(n).status == event.Succeeded }

// Ancestors returns every step that is sure to have ended before this one, in the plan's order,
// those of enclosing steps first.
func (s *Scope) Ancestors() []*plan.Node {
	var outer, own []*plan.Node
	if s.frame.outer != nil {
		outer = s.frame.outer.Ancestors()
	}
	s.frame.ancestors(s.Node, func(n *plan.Node) bool {
		own = append(own, n)
		return true
	})
	slices.SortFunc(own, func(a, b *plan.Node) int { return a.Rank - b.Rank })
	return append(outer, own...)
}
