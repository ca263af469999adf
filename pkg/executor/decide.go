package executor

import (
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// decide queues a step, or closes it unrun, once all the steps before it have ended. Unless the frame
// is halted, only their results count, which is why a run is the same at every -j.
func (f *frame) decide(n *plan.Node) {
	s := f.prepare(n)
	if status, reason := f.obstacle(s); status != "" {
		f.close(s, status, reason)
		return
	}
	f.progress[n.Index].prepared = s
	if n.Uses.Waits {
		f.idling.Push(n)
	} else {
		f.working.Push(n)
	}
}

// prepare makes a step's scope, with the failures that reach it and those that it handles.
func (f *frame) prepare(n *plan.Node) *Scope {
	r := &result{rescue: f.progress[n.Index].byOnError}
	s := &Scope{Node: n, Path: f.pathOf(n), frame: f, ended: r}
	if len(f.failures) == 0 && !f.onErrorFired {
		return s
	}
	var taints, cleared, handles []failures
	var calledBy failures
	for _, e := range n.In {
		from := f.result(e.From)
		if !e.Blocks() {
			continue
		}
		taints, cleared, r.rescue = append(taints, from.taint), append(cleared, from.cleared), r.rescue || from.rescue
		if from.failure != nil && e.Kind&plan.OnFailure != 0 && chooses(e.From.Step.OnFailure, n.Name) {
			handles = append(handles, failures{from.failure})
		} else if from.failure != nil && e.Kind&plan.Rollback != 0 {
			calledBy = calledBy.with(failures{from.failure})
		}
	}
	for _, read := range n.Reads {
		if read.From != nil {
			taints = append(taints, f.versions[read.From.ID].taint)
		}
	}
	s.handles, r.cleared = union(handles), union(cleared)
	r.taint = union(taints).without(r.cleared).without(s.handles)
	calledBy = calledBy.with(s.handles)
	if len(calledBy) > 0 {
		s.giveFailure(calledBy[0].node.Name, calledBy[0].err)
	} else if r.rescue && f.halt != nil && f.halt.timeout != nil {
		s.giveFailure("", f.halt.timeout)
	} else if r.rescue && len(f.failures) > 0 {
		first := slices.MinFunc(f.failures, byRank)
		s.giveFailure(first.node.Name, first.err)
	}
	return s
}

// obstacle returns the status and the reason of a step that must not run.
func (f *frame) obstacle(s *Scope) (event.Status, string) {
	n, r, p := s.Node, s.ended, f.progress[s.Node.Index]
	entered := f.entry.Starts[n]
	unchosen := n.Gated && !p.chosen && !entered
	exempt := n.RunWhen == workflow.Always || n.Undoes || p.byOnError
	s.shielded = n.RunWhen == workflow.Always
	switch {
	case f.entry.Excluded[n]:
		return event.Skipped, "the trigger " + f.entry.Trigger + " does not reach it"
	case unchosen && n.Undoes:
		return event.Skipped, "no rollback called for it"
	case len(r.taint) > 0 && (unchosen || !exempt):
		return event.Blocked, f.whyBlocked(r.taint[0].node)
	case f.halt != nil && (!f.survives(n, r) || f.x.hurried()):
		return f.halt.status, f.halt.reason
	case unchosen:
		return event.Skipped, f.whyUnchosen(n)
	}
	s.shielded = s.shielded || f.halt != nil
	if n.Undoes {
		return "", ""
	}
	if !exempt && !entered {
		if reason := f.closedPath(s); reason != "" {
			return event.Skipped, reason
		}
	}
	if reason := f.failedCondition(s); reason != "" {
		return event.Skipped, reason
	}
	return "", ""
}

// failedCondition says why the step's condition keeps it from running. A step whose condition
// cannot be decided goes on, to fail as any step does.
func (f *frame) failedCondition(s *Scope) string {
	c := s.Node.Step.Condition
	if c != nil && c.Err != nil {
		// The format has such a step skipped. But it may guard the steps after it, so for those it has failed.
		r := s.ended
		r.failure = &failure{node: s.Node, path: s.Path, fatal: true,
			err: fmt.Errorf("its condition cannot be parsed: %s", strings.TrimSpace(c.Text))}
		r.taint = r.taint.with(failures{r.failure})
		f.failures = append(f.failures, r.failure)
		return r.failure.err.Error()
	}
	holds, err := s.Test(c)
	s.undecided = err
	if holds || err != nil {
		return ""
	}
	return s.Explain(c)
}

// closedPath applies run_when to the step's path, and says what closed it.
func (f *frame) closedPath(s *Scope) string {
	n := s.Node
	var closed *plan.Node
	open := false
	for _, e := range n.In {
		if !n.OnPath(e) {
			continue
		}
		// A handler runs because of a failure, so that failure does not close its path.
		if from := f.result(e.From); from.status == event.Succeeded || slices.ContainsFunc(s.handles, from.taint.has) {
			open = true
		} else if closed == nil {
			closed = e.From
		}
	}
	if closed == nil || n.RunWhen == workflow.NoneFailed || open && n.RunWhen != workflow.AllSucceeded {
		return ""
	}
	if status := f.result(closed).status; status != event.Failed {
		return fmt.Sprintf("%s was %s", closed.Name, status)
	}
	return closed.Name + " failed"
}

func (f *frame) whyBlocked(by *plan.Node) string {
	if f.result(by).status == event.Skipped {
		return "the condition of " + by.Name + " cannot be parsed"
	}
	return by.Name + " failed"
}

func (f *frame) whyUnchosen(n *plan.Node) string {
	var by []string
	for _, e := range n.In {
		if e.Kind&plan.Chooses != 0 && len(by) < 5 {
			by = append(by, e.From.Name)
		}
	}
	if n.OnError {
		by = append(by, "on_error")
	}
	return "not chosen by " + strings.Join(by, " or ")
}

// giveFailure gives a handler the variables about a failure, unless the workflow has its own of those names.
func (s *Scope) giveFailure(step string, err error) {
	s.setFailure(step, err)
	for name := range s.locals {
		if s.Node.Plan.Names.Known(name) {
			delete(s.locals, name)
		}
	}
}

func (s *Scope) setFailure(step string, err error) {
	put(&s.locals, workflow.FailedStepVariable, step)
	put(&s.locals, workflow.ErrorVariable, err.Error())
}
