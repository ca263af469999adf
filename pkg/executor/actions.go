package executor

import (
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/workflow"
)

// untilStop returns the actions that take effect: a stop drops those after it.
func untilStop(actions []*workflow.Action) (live []*workflow.Action, stops bool) {
	if i := slices.IndexFunc(actions, func(a *workflow.Action) bool { return a.Stop }); i >= 0 {
		return actions[:i+1], true
	}
	return actions, false
}

// chooses reports whether the actions choose the step of that name, or with "" any step.
func chooses(actions []*workflow.Action, name string) bool {
	actions, _ = untilStop(actions)
	return slices.ContainsFunc(actions, func(a *workflow.Action) bool {
		return slices.ContainsFunc(a.Targets(), func(target workflow.Name) bool { return name == "" || target.Text == name })
	})
}

// actions returns the step's own actions for the way that it ended. A step that runs again as a
// rollback has none.
func (s *Scope) actions() []*workflow.Action {
	switch {
	case s.Node.Repeats != nil:
		return nil
	case s.ended.status == event.Succeeded:
		return s.Node.Step.OnSuccess
	case s.ended.status == event.Failed:
		return s.Node.Step.OnFailure
	}
	return nil
}

// act makes the choices of a step that has run, and halts the frame if the step calls for that.
func (f *frame) act(s *Scope) {
	n, r := s.Node, s.ended
	actions, stops := untilStop(s.actions())
	stops = stops || r.stopped
	f.choose(actions, false)
	if r.status == event.Succeeded {
		for _, name := range r.routes {
			f.progress[f.plan.Node(name).Index].chosen = true
		}
		for _, handled := range s.handles {
			handled.answered = true
		}
		if stops {
			f.stop(&halt{reason: n.Name + " stopped the workflow", status: event.Skipped, stop: true})
		}
	}
	if r.status != event.Failed {
		return
	}
	f.failures = append(f.failures, r.failure)
	onErrorStops := f.fireOnError()
	if stops || onErrorStops {
		r.failure.fatal = true
		f.stop(&halt{reason: n.Name + " failed and stopped the workflow", status: event.Cancelled, stop: true})
	} else if !r.failure.hasHandlers && (f.x.FailFast || f.plan.Workflow.FailsFast()) {
		f.stop(&halt{reason: n.Name + " failed", status: event.Cancelled})
	}
}

// fireOnError makes the choices of on_error, and reports whether it stops the workflow.
func (f *frame) fireOnError() bool {
	if !f.isWorkflow() {
		return false
	}
	actions, stops := untilStop(f.plan.Workflow.OnError())
	f.onErrorFired = true
	f.choose(actions, !stops)
	return stops
}

func (f *frame) choose(actions []*workflow.Action, byOnError bool) {
	for _, a := range actions {
		for _, name := range a.Targets() {
			p := &f.progress[f.plan.Node(name.Text).Index]
			p.chosen, p.byOnError = true, p.byOnError || byOnError
		}
		if !a.Rollback.Blank() {
			p := &f.progress[f.plan.Node(a.Rollback.Text).RollbackOf().Index]
			p.chosen, p.byOnError = true, p.byOnError || byOnError
		}
	}
}
