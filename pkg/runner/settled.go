package runner

import (
	"cmp"
	"maps"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/template"
)

// settled is the steps that a run is sure not to start again. What only they need, such as a model's
// key, a secret or an interpreter, is not asked for: the job that approves a run often lacks it.
type settled map[*plan.Node]bool

// unfinished is a step, an item or a row that the latest attempt reported and did not end.
type unfinished struct {
	status       event.Status
	entered      bool // work inside it was reported
	items, total int  // of its list: those that started, and all
}

// progress follows how far the latest attempt came.
type progress struct {
	open     map[string]*unfinished
	endedTop map[string]bool
	rows     event.Count
}

func (p *progress) follow(e *event.Event) {
	if e.Type == event.RunStarted {
		*p = progress{open: map[string]*unfinished{}, endedTop: map[string]bool{}}
	}
	if e.Type == event.Progress && e.Path == "" {
		p.rows = event.Count{Done: e.Done, Total: e.Total}
	} else if u := p.open[e.Path]; e.Type == event.Progress && u != nil {
		u.total = e.Total
	}
	if e.Type != event.StepStarted && e.Type != event.StepFinished || p.open == nil {
		return
	}
	if around := p.open[event.Parent(e.Path)]; around != nil {
		around.entered = true
		if e.Type == event.StepFinished {
			around.items++
		}
	}
	if e.Status == event.Succeeded || e.Status == event.Failed || e.Status == event.Skipped || e.Status == event.Blocked {
		delete(p.open, e.Path)
		if event.Parent(e.Path) == "" && !isRow(e.Path) {
			p.endedTop[e.Path] = true
		}
		return
	}
	if p.open[e.Path] == nil {
		p.open[e.Path] = &unfinished{}
	}
	p.open[e.Path].status = e.Status
}

// told reports whether every step that may yet start inside u has been reported. It has not if u may go
// round again, or has items that are still to start.
func (u *unfinished) told(n *plan.Node, whole bool) bool {
	step := n.Step
	switch {
	case u.status != event.Held || !u.entered || step.Retry != nil || step.Repeat != nil || len(n.Bodies) == 0 && n.Child == nil:
		return false
	case whole && (len(n.Bodies) > 0 || step.Iterate != nil || step.Parallel != nil):
		return u.total > 0 && u.items == u.total
	}
	return step.Iterate == nil && step.Parallel == nil || n.Child != nil
}

// allRowsStarted reports whether going on with a batch starts no further row.
func (p *progress) allRowsStarted(sample int) bool {
	started := p.rows.Done
	for path := range p.open {
		if isRow(path) {
			started++
		}
	}
	return p.rows.Total > 0 && started >= p.rows.Total || sample > 0 && started >= sample
}

// settled returns nothing unless the run goes on with nothing redone.
func (state *resumed) settled(req Request) settled {
	p, past := req.Workflow.Plan, state.past
	if p == nil || !state.keep || len(past.lost) > 0 || !maps.Equal(req.Variables, state.variables) {
		return nil
	}
	paused := past.status == event.Paused
	if past.rows != nil && (!paused || !past.progress.allRowsStarted(req.Sample)) {
		return nil
	}
	done := settled{}
	p.Walk(func(n *plan.Node) { done[n] = true })
	// A child may have several callers, and a rollback runs a step again.
	mayStart := func(n *plan.Node) {
		(&plan.Plan{Nodes: []*plan.Node{cmp.Or(n.Repeats, n)}}).Walk(func(inner *plan.Node) { delete(done, inner) })
	}
	if !paused { // it was cut short, and may not have reported what waits
		for _, n := range p.Nodes {
			if !past.progress.endedTop[event.Child("", n.Name)] {
				mayStart(n)
			}
		}
		return done
	}
	for path, u := range past.progress.open {
		n, exact := nodeAt(p, path)
		switch {
		case n == nil && (u.status != event.Held || !u.entered):
			return nil
		case n == nil: // a row, whose steps are reported
		case exact && u.told(n, event.Names(n.Name, path)):
			delete(done, n)
		default:
			mayStart(n)
		}
	}
	return done
}

// nodeAt returns the step that a recorded path lies in, or nil. exact says that the path is that of the
// step or of one of its items, and not of something further in, such as an agent's turn.
func nodeAt(p *plan.Plan, path string) (n *plan.Node, exact bool) {
	inside := []*plan.Plan{p}
	for _, name := range event.Steps(path) {
		var next *plan.Node
		for _, list := range inside {
			next = cmp.Or(next, list.Node(name))
		}
		if next == nil {
			return n, false
		}
		n, inside = next, next.Bodies
		if n.Child != nil {
			inside = []*plan.Plan{n.Child}
		}
	}
	return n, n != nil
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
