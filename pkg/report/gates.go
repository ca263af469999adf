package report

import (
	"slices"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// Gate is an approval that a run waits for.
type Gate struct {
	Path, Message string
	Label         string // of the item that it lies in
	event.Terms
}

// Deadline says when the gate expires, if it does.
func (g Gate) Deadline() string {
	if g.Expires.IsZero() {
		return ""
	}
	return stamp(g.Expires)
}

// Answer returns the command that approves or rejects a gate.
func (r *Run) Answer(verb string, g Gate) string {
	return r.Command(verb, append([]string{g.Path}, g.By()...)...)
}

// labelAround returns the label of the nearest item that a step is, or lies in.
func labelAround(step *event.Step) string {
	for ; step != nil; step = step.Parent {
		if step.Label != "" {
			return step.Label
		}
	}
	return ""
}

// Gates returns the approvals that can be answered, in order of path.
func (r *Run) Gates() []Gate {
	return r.gates(func(status event.Status) bool {
		return status == event.Held || status == Interrupted && r.Status == store.Dead
	})
}

// Questions is Gates with those that a run which is going on has yet to come back to.
func (r *Run) Questions() []Gate {
	if r.Status != event.Running {
		return r.Gates()
	}
	return r.gates(func(event.Status) bool { return true })
}

// FirstDeadline returns the earliest time at which an open gate may expire, or zero. It goes by the recorded
// workflow, for the first release recorded no deadlines.
func (r *Run) FirstDeadline() (first time.Time) {
	_, p := r.recalled()
	if p == nil {
		return first
	}
	asked := map[string]time.Time{} // first, by the step's name
	for _, gate := range r.Gates() {
		names, at := event.Steps(gate.Path), r.details[gate.Path].gate.Time
		if name := names[len(names)-1]; asked[name].IsZero() || at.Before(asked[name]) {
			asked[name] = at
		}
	}
	p.Walk(func(n *plan.Node) {
		at, open := asked[n.Name]
		if !open || !n.Step.Gated() || n.Step.Approval.Timeout == 0 {
			return
		}
		if expires := at.Add(n.Step.Approval.Patience()); first.IsZero() || expires.Before(first) {
			first = expires
		}
	})
	return first
}

func (r *Run) gates(counts func(event.Status) bool) (gates []Gate) {
	for path, d := range r.details {
		if step := r.State.Step(path); d.gate != nil && step != nil && counts(step.Status) {
			gates = append(gates, Gate{path, d.gate.Text, labelAround(step), d.gate.Terms})
		}
	}
	slices.SortFunc(gates, func(a, b Gate) int { return strings.Compare(a.Path, b.Path) })
	return gates
}

// Decisions puts the last few answers to gates into words.
func (r *Run) Decisions() (lines []string) {
	for _, e := range r.decisions {
		lines = append(lines, e.Path+terminal.Valued(labelAround(r.State.Step(e.Path)))+" was "+terminal.Decided(e.Decision))
	}
	return lines
}
