package plan

import (
	"slices"

	"braidrun/pkg/workflow"
)

// Entry is where a trigger enters a plan. The zero value enters everywhere.
type Entry struct {
	Trigger  string
	Starts   map[*Node]bool
	Excluded map[*Node]bool // the steps that only other triggers reach
}

// Enter returns the entry of a trigger, which may be nil.
func (p *Plan) Enter(t *workflow.Trigger) Entry {
	if t == nil {
		return Entry{}
	}
	entry := Entry{Trigger: t.Name.Text}
	if len(t.Start) == 0 {
		return entry
	}
	var own, others []*Node
	for _, other := range p.Workflow.Triggers {
		for _, name := range other.Start {
			if other == t {
				own = append(own, p.byName[name.Text])
			} else {
				others = append(others, p.byName[name.Text])
			}
		}
	}
	// A trigger with no start reaches every step.
	if slices.ContainsFunc(p.Workflow.Triggers, func(other *workflow.Trigger) bool { return len(other.Start) == 0 }) {
		others = p.Nodes
	}
	led := map[*Node][]*Node{}
	for _, n := range p.Nodes {
		for _, e := range n.In {
			if e.Blocks() {
				led[e.From] = append(led[e.From], n)
			}
		}
	}
	next := func(n *Node) []*Node { return led[n] }
	entry.Starts, entry.Excluded = reach(own, func(*Node) []*Node { return nil }), reach(others, next)
	for _, n := range p.Nodes {
		if n.OnError {
			own = append(own, n)
		}
	}
	for n := range reach(own, next) {
		delete(entry.Excluded, n)
	}
	return entry
}
