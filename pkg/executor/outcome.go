package executor

import (
	"cmp"
	"errors"
	"maps"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// Outcome is how a workflow or a body ended.
type Outcome struct {
	Status   event.Status // Succeeded, Failed, Paused or Cancelled
	Output   string
	Response *event.Response // if a response step gave the output
	// Err is nil on success. Otherwise it is an *event.Pause, a *StepError for the first failure that
	// nothing handled, or what cancelled the work or timed it out.
	Err error

	frame *frame
}

// StepError is the failure of a step, seen from outside its list.
type StepError struct {
	Name, Path string
	Err        error
}

func (e *StepError) Error() string { return e.Name + ": " + e.Err.Error() }

func (e *StepError) Unwrap() error { return e.Err }

// Cause returns the path of the outermost step that failed the run, or "".
func (o *Outcome) Cause() string {
	if failed, ok := errors.AsType[*StepError](o.Err); ok {
		return failed.Path
	}
	return ""
}

// Variables returns the variables as they were left: for a workflow all, for a body those that it set.
func (o *Outcome) Variables() map[string]string {
	all := maps.Clone(o.frame.start)
	values, misses := splitVariables(o.frame.written())
	putAll(&all, values)
	for name := range misses {
		delete(all, name)
	}
	return all
}

// Scope returns a scope that sees every output and variable, for rendering a workflow's results.
func (o *Outcome) Scope() *Scope { return o.frame.lastScope() }

// written returns what the steps that have ended left in variables.
func (f *frame) written() (all map[string]variable) {
	for _, n := range f.plan.Order {
		if r := f.result(n); r != nil {
			putAll(&all, r.vars)
			if r.failure == nil || !r.failure.handled() {
				continue
			}
			for _, name := range f.unmadeBy(n, r) {
				put(&all, name, variable{miss: unmadeReason(n)})
			}
		}
	}
	return all
}

// lastScope returns a scope that belongs to no step, and sees the results of all that have ended.
func (f *frame) lastScope() *Scope {
	n := &plan.Node{Step: &workflow.Step{}, Plan: f.plan, Index: -1}
	return &Scope{Node: n, Path: f.path, frame: f, effects: effects{vars: f.written()}, work: f.x.Keys.NoStep(&f.site),
		ended: &result{token: f.x.Keys.NewToken()}}
}

func (f *frame) outcome() *Outcome {
	o := &Outcome{Status: event.Succeeded, frame: f}
	var first *failure
	for _, failed := range f.failures {
		if failed.handled() || failed.hasHandlers && !failed.fatal && len(f.held) > 0 {
			continue
		}
		if failed.hasHandlers {
			unhandled := event.Event{Type: event.Unhandled, Path: failed.path}
			cmp.Or(f.outer, f.caller).keep(kept{Event: unhandled, always: true})
			f.x.Events.Emit(unhandled)
		}
		if first == nil {
			first = failed
		}
	}
	switch h := f.halt; {
	case len(f.held) > 0:
		o.Status, o.Err = event.Paused, f.pause()
	case h != nil && h.outside != nil && f.cutShort():
		o.Status, o.Err = event.Cancelled, h.outside
	case h != nil && h.timeout != nil && f.cutShort():
		o.Status, o.Err = event.Failed, errors.New(h.reason)
	case first != nil:
		o.Status, o.Err = event.Failed, &StepError{first.node.Name, first.path, first.err}
	case h != nil && h.status == event.Cancelled && h.outside == nil && h.timeout == nil:
		o.Status, o.Err = event.Failed, h
	}
	o.Output, o.Response = f.output(o.Status == event.Succeeded)
	if unsent := f.unsent.Load(); unsent != nil && o.Status == event.Succeeded {
		o.Status, o.Err = event.Failed, unsent
	}
	return o
}

// cutShort reports whether the halt cancelled any step.
func (f *frame) cutShort() bool {
	for _, n := range f.plan.Nodes {
		if f.result(n).status == event.Cancelled {
			return true
		}
	}
	return false
}

// pause reports the steps that wait for a paused one, and returns the first pause.
func (f *frame) pause() error {
	first := f.held[0]
	behind := map[*plan.Node]string{}
	for _, s := range f.held {
		behind[s.Node] = s.Node.Name
		if s.Node.Rank < first.Node.Rank {
			first = s
		}
	}
	for _, n := range f.plan.Order {
		if f.result(n) != nil || behind[n] != "" {
			continue
		}
		for _, e := range n.In {
			if behind[n] == "" {
				behind[n] = behind[e.From]
			}
		}
		f.x.Events.Emit(event.Event{Type: event.StepFinished, Path: f.pathOf(n), Status: event.Pending, Reason: "it waits for " + behind[n]})
	}
	return first.ended.err
}

// output returns the body of the response step that ran, else the outputs of the succeeded steps
// that no succeeded step follows. Unless the whole went well, a step also counts as followed by one
// that failed or has yet to run: its output is then half-made, and must not pass for the result.
// Clean-up gives no result, and does not count as following the work.
func (f *frame) output(whole bool) (string, *event.Response) {
	followed := make([]bool, len(f.plan.Nodes))
	for i := len(f.plan.Order) - 1; i >= 0; i-- {
		n := f.plan.Order[i]
		r := f.result(n)
		succeeded := r != nil && r.status == event.Succeeded
		if succeeded && r.response != nil && !n.Undoes {
			return r.output, r.response
		}
		unfinished := !whole && (r == nil || r.status != event.Skipped || r.failure != nil)
		if followed[n.Index] || (succeeded || unfinished) && !f.cleansUp(n) {
			for _, e := range n.In {
				followed[e.From.Index] = followed[e.From.Index] || e.Blocks()
			}
		}
	}
	var outputs []string
	for _, n := range f.plan.Nodes {
		if r := f.result(n); r != nil && r.status == event.Succeeded && !followed[n.Index] && !f.cleansUp(n) && r.output != "" {
			outputs = append(outputs, r.output)
		}
	}
	return strings.Join(outputs, "\n"), nil
}

// cleansUp reports whether a step runs to tidy or undo the work, and not to do it.
func (f *frame) cleansUp(n *plan.Node) bool {
	r := f.result(n)
	return n.Undoes || n.Step.RunWhen == workflow.Always || r != nil && r.rescue
}
