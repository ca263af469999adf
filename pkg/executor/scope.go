package executor

import (
	"context"
	"fmt"
	"maps"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// Scope is what a running step, or an item or round of one, can see and do.
//
// Any number of goroutines may read through a scope, and call Emit, Once and Work. The methods
// that set something must not run at the same time as any that read.
type Scope struct {
	Node *plan.Node
	Path string

	frame  *frame
	parent *Scope // of the same step, if this is a part of it
	place  string // set in a part
	label  string // set in an item
	listed bool   // the part is an item of a list
	isTurn bool   // the part is a turn, which is never reused whole
	locals map[string]string
	effects

	work      *keys.Work // its identity, for a resume; set when it starts
	recalled  *finished  // what an earlier attempt at the run did, if that can be reused
	attempts  int
	trail     *trail // set while a step with a retry makes its attempts
	postponed bool   // it was interrupted, and waits for a resume

	// For a whole step only.
	ended     *result
	undecided error    // why its condition is neither true nor false
	handles   failures // those that chose it as their handler
	slot      bool     // the scheduler has taken a slot for it
	shielded  bool     // it may go on after a halt, as clean-up does
}

// Workflow returns the workflow that the step belongs to.
func (s *Scope) Workflow() *workflow.Workflow { return s.Node.Plan.Workflow }

// Caller returns the scope of the sub_workflow step that started the step's workflow, or nil.
func (s *Scope) Caller() *Scope { return s.frame.caller }

// Origin returns the path above the outermost steps: that of a batch's row, else "".
func (s *Scope) Origin() string { return s.frame.origin }

// Place is Path without Origin, and without the rounds that run one after another. Two scopes
// that may run at once in one row never have the same place.
func (s *Scope) Place() string {
	if s.parent != nil {
		return s.place
	}
	return event.Child(s.frame.place, s.Node.Name)
}

// Emit publishes an event about the step.
func (s *Scope) Emit(e event.Event) {
	e.Path = s.Path
	if e.Type == event.StepStarted || e.Reused {
		e.Label = s.label
	}
	if e.Type == event.ToolCall {
		s.Observe()
	}
	s.frame.x.Events.Emit(e)
}

// Observe notes that the step's result may depend on more than the values that it names: on files,
// or on what a server holds.
func (s *Scope) Observe() { s.work.Observe() }

// Input records what the step was given: a rendered prompt or request.
func (s *Scope) Input(text string) { s.Emit(event.Event{Type: event.StepInput, Text: text}) }

// Warn gives a warning, which the summary repeats.
func (s *Scope) Warn(format string, args ...any) {
	s.Emit(event.Event{Type: event.Warning, Text: fmt.Sprintf(format, args...)})
}

// Notice tells the user something, once.
func (s *Scope) Notice(format string, args ...any) {
	s.Emit(event.Event{Type: event.Notice, Text: fmt.Sprintf(format, args...)})
}

// SetVar sets a variable. It is kept even if the step goes on to fail.
func (s *Scope) SetVar(name, value string) {
	if name != "" {
		put(&s.vars, name, variable{text: value})
	}
}

// SetOutput sets a further output, such as ".http.status". With an empty suffix it sets what the
// step reads as its own output until it ends.
func (s *Scope) SetOutput(suffix, value string) { put(&s.outputs, suffix, value) }

// Choose chooses one of the steps in Uses.Routes, and no other.
func (s *Scope) Choose(step string) { s.routes = []string{step} }

// Respond makes the step's output the result of its workflow or body.
func (s *Scope) Respond(r event.Response) { s.response = &r }

type slotKey struct{}

// Work runs a process or a call in one of the run's slots. A kind needs it only if it sets
// Uses.Waits. Within work, and in any other kind, it takes no further slot.
func (s *Scope) Work(ctx context.Context, work func(context.Context) (string, error)) (string, error) {
	if ctx.Value(slotKey{}) != nil {
		return work(ctx)
	}
	if !s.slot {
		select {
		case s.frame.x.Slots <- struct{}{}:
			defer func() { <-s.frame.x.Slots }()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return work(context.WithValue(ctx, slotKey{}, true))
}

// release gives back the scheduler's slot, before a wait or at the end.
func (s *Scope) release() {
	if s.slot {
		s.slot = false
		<-s.frame.x.Slots
	}
}

func put[V any](m *map[string]V, name string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[name] = value
}

func putAll[V any](m *map[string]V, from map[string]V) {
	if *m == nil && len(from) > 0 {
		*m = make(map[string]V, len(from))
	}
	maps.Copy(*m, from)
}
