package server

import (
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// draft is a chat's reply as a model writes it. It takes only words that are on their way to being
// the whole result: no step towards it, and nothing that another step could add to.
type draft struct {
	plan     *plan.Plan
	excluded map[*plan.Node]bool
	events   *stream // to a program that waits for the reply; may be nil

	// Only apply uses these.
	state  event.State
	speaks map[string]bool // by path: decided at a step's first words

	mu    sync.Mutex
	text  strings.Builder
	heard time.Time // when the run last did anything
}

func newDraft(t *trigger, events *stream) *draft {
	p := t.flow.Plan
	return &draft{plan: p, excluded: p.Enter(t.Trigger).Excluded, events: events, state: event.State{Brief: true},
		speaks: map[string]bool{}, heard: time.Now()}
}

// delta is more of a reply. With no text, it withdraws what came before.
type delta struct {
	Text string `json:"text"`
}

// apply is an event.Sink.
func (d *draft) apply(e *event.Event) error {
	_ = d.state.Apply(e) // the fold never fails
	if _, decided := d.speaks[e.Path]; e.Type == event.Delta && !decided {
		d.speaks[e.Path] = e.Code != event.ToolsOffered && d.isResult(e.Path)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard = e.Time
	piece := ""
	switch {
	case !d.speaks[e.Path]:
		return nil
	case e.Type == event.Delta && e.Text != "":
		piece = e.Text
		d.text.WriteString(piece)
	case e.Type == event.Delta, e.Type == event.StepRetrying, e.Type == event.StepFinished && e.Status != event.Succeeded:
		d.text.Reset()
	default:
		return nil
	}
	if d.events == nil {
		return nil
	}
	return d.events.send("delta", delta{piece})
}

// read returns the reply so far, and when the run last did anything.
func (d *draft) read() (text string, heard time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.String(), d.heard
}

// isResult reports whether the step at path is an agent's whose output, as it is, will be the result if it succeeds.
func (d *draft) isResult(path string) bool {
	at := slices.IndexFunc(d.plan.Nodes, func(n *plan.Node) bool { return event.Child("", n.Name) == path })
	if at < 0 {
		return false
	}
	n := d.plan.Nodes[at]
	if _, isAgent := n.Step.Kind.(*workflow.Prompt); !isAgent || n.Step.Structured != nil || n.Step.Repeat != nil {
		return false
	}
	rivals := d.rivals(n)
	switch {
	case len(rivals) == 0:
		return !slices.ContainsFunc(d.plan.Nodes, func(other *plan.Node) bool { return other.Step.Response != nil && d.status(other) == event.Succeeded })
	case slices.ContainsFunc(rivals, func(other *plan.Node) bool { return repeats(other, n) }):
		// A response is the whole result, so only another one could take its place.
		return len(slices.DeleteFunc(rivals, func(other *plan.Node) bool { return other.Step.Response == nil })) == 1
	}
	return false
}

func (d *draft) status(n *plan.Node) event.Status {
	if step := d.state.Step(event.Child("", n.Name)); step != nil {
		return step.Status
	}
	return event.Pending
}

// rivals returns the steps that may give a part of the result if n succeeds: all but those that lead
// to it, those that will not run, and those that only handle a failure that has not happened.
func (d *draft) rivals(n *plan.Node) (rivals []*plan.Node) {
	harmless := map[*plan.Node]bool{n: true}
	for _, later := range slices.Backward(d.plan.Order) {
		for _, e := range later.In {
			harmless[e.From] = harmless[e.From] || harmless[later] && e.Blocks()
		}
	}
	idle := map[*plan.Node]bool{}
	for _, other := range d.plan.Order {
		status := d.status(other)
		idle[other] = d.excluded[other] || status == event.Skipped || status == event.Blocked || status == event.Pending && onlyOnFailure(other, n, idle)
		if !harmless[other] && !idle[other] {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// onlyOnFailure reports whether nothing leads to a step but a failure of n, on_error, or steps that are idle.
func onlyOnFailure(step, n *plan.Node, idle map[*plan.Node]bool) bool {
	if !step.Gated && (step.RunWhen == workflow.Always || step.RunWhen == workflow.NoneFailed || !slices.ContainsFunc(step.In, step.OnPath)) {
		return false
	}
	return !slices.ContainsFunc(step.In, func(e plan.Edge) bool {
		if step.Gated {
			return e.Kind&plan.Chooses != 0 && !idle[e.From] && (e.From != n || e.Kind&(plan.OnSuccess|plan.Route) != 0)
		}
		return step.OnPath(e) && !idle[e.From]
	})
}

// repeats reports whether a step is a response that gives the whole output of n, come what may.
func repeats(response, n *plan.Node) bool {
	step := response.Step
	if step.Response == nil || step.Has("condition") || step.Gated() || slices.ContainsFunc(response.In, func(e plan.Edge) bool { return e.From != n }) {
		return false
	}
	ref := step.Response.Body.Template.Only()
	return ref != nil && (ref.Source == template.Output || ref.Source == template.Bare) && ref.Name == n.Name && len(ref.Path) == 0
}
