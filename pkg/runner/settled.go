package runner

import (
	"maps"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/template"
)

// settled is the steps that a run is sure not to start again. What only they need, such as a model's
// key, a secret or an interpreter, is not asked for: the job that approves a run often lacks it.
type settled map[*plan.Node]bool

// followSettled tracks the top-level steps that ended in the latest attempt.
func (p *past) followSettled(e *event.Event) {
	switch {
	case e.Type == event.RunStarted:
		clear(p.settled)
	case e.Type != event.StepFinished || event.Parent(e.Path) != "" || p.rows != nil:
	case e.Status == event.Succeeded, e.Status == event.Failed, e.Hash == "" && (e.Status == event.Skipped || e.Status == event.Blocked):
		p.settled[e.Path] = true
	}
}

// settled returns nothing unless the run goes on with nothing redone.
func (state *resumed) settled(req Request) settled {
	p, past := req.Workflow.Plan, state.past
	if p == nil || !state.keep || len(past.lost) > 0 || !maps.Equal(req.Variables, state.variables) {
		return nil
	}
	done := settled{}
	p.Walk(func(n *plan.Node) { done[n] = true })
	// A child may have several callers, and a rollback runs a step again.
	for _, n := range p.Nodes {
		if past.settled[event.Child("", n.Name)] {
			continue
		}
		if n.Repeats != nil {
			n = n.Repeats
		}
		(&plan.Plan{Nodes: []*plan.Node{n}}).Walk(func(inner *plan.Node) { delete(done, inner) })
	}
	return done
}

// secrets counts the references to each secret that only settled steps would expand. Steps with
// actions are not counted: every resume renders an action's message again.
func (done settled) secrets(names *plan.Names) map[string]int {
	counts := map[string]int{}
	for n := range done {
		if n.Plan.Names != names || len(n.Step.OnSuccess)+len(n.Step.OnFailure) > 0 {
			continue
		}
		for _, text := range n.Uses.Texts {
			for _, ref := range text.Refs() {
				if ref.Source == template.Secret {
					counts[ref.Name]++
				}
			}
		}
	}
	return counts
}
