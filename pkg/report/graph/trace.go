package graph

import (
	"fmt"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// trace is what a run did with one list of steps.
type trace struct {
	run    *event.State // nil if there is no run
	places []string     // the paths under which the list ran: "" for the top level, or a loop's rounds
}

// fate sums up how a step ended, wherever it ran.
type fate struct {
	status event.Status
	path   string // of the place that has this status
	words  string // the status, with a count if the step is in a loop
}

// Ran reports whether a step with this status has started.
func Ran(s event.Status) bool {
	return s != "" && s != event.Pending && s != event.Skipped && s != event.Blocked
}

// weight orders statuses by how much a reader needs to see them.
func weight(s event.Status) int {
	order := []event.Status{event.Pending, event.Skipped, event.Blocked, event.Succeeded, event.Cancelled, event.Running, event.Held}
	if i := slices.Index(order, s); i >= 0 {
		return i
	}
	return len(order) // it failed, or its process died
}

func (t trace) steps(name string) (steps []*event.Step) {
	if t.run == nil {
		return nil
	}
	for _, place := range t.places {
		if step := t.run.Step(event.Child(place, name)); step != nil {
			steps = append(steps, step)
		}
	}
	return steps
}

func (t trace) fate(name string) fate {
	if t.run == nil {
		return fate{}
	}
	f, counts := fate{status: event.Pending}, map[event.Status]int{}
	for _, step := range t.steps(name) {
		counts[step.Status]++
		if f.path == "" || weight(step.Status) > weight(f.status) {
			f.status, f.path = step.Status, step.Path
		}
	}
	f.words = string(f.status)
	if len(t.places) > 1 && f.path != "" {
		f.words += fmt.Sprintf(" in %d of %d", counts[f.status], len(t.places))
	}
	return f
}

// inside returns the trace of a loop's body.
func (t trace) inside(loop string) trace {
	body := trace{run: t.run}
	var gather func(*event.Step)
	gather = func(round *event.Step) {
		// A loop that is itself repeated has its rounds one level further down.
		if len(round.Children) == 0 || round.Children[0].Path[len(round.Path)] != '[' {
			body.places = append(body.places, round.Path)
			return
		}
		for _, inner := range round.Children {
			gather(inner)
		}
	}
	for _, step := range t.steps(loop) {
		for _, round := range step.Children {
			gather(round)
		}
	}
	return body
}

// took reports whether the run went along an edge into n, in any round.
func (t trace) took(e plan.Edge, n *plan.Node) bool {
	return t.run != nil && slices.ContainsFunc(t.places, func(place string) bool {
		from, to := t.run.Step(event.Child(place, e.From.Name)), t.run.Step(event.Child(place, n.Name))
		switch {
		case from == nil || to == nil || !Ran(from.Status) || !Ran(to.Status):
			return false
		case e.Kind&plan.Chooses != 0:
			return chose(e, from, n)
		case !e.Blocks():
			return n.OnError && from.Status == event.Failed
		}
		return true
	})
}

// chose reports whether the step at the start of an edge chose n. That n ran does not tell: another step may have chosen it.
func chose(e plan.Edge, from *event.Step, n *plan.Node) bool {
	rollsBack := func(actions []*workflow.Action) bool {
		return e.Kind&plan.Rollback != 0 && slices.ContainsFunc(actions, func(a *workflow.Action) bool { return a.Rollback.Text == n.Step.Name.Text })
	}
	switch from.Status {
	case event.Succeeded:
		return e.Kind&plan.OnSuccess != 0 || slices.Contains(from.Chosen, n.Name) || rollsBack(e.From.Step.OnSuccess)
	case event.Failed:
		return e.Kind&plan.OnFailure != 0 || rollsBack(e.From.Step.OnFailure)
	}
	return false
}
