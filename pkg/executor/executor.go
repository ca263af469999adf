// Package executor schedules a plan's steps and applies their modifiers.
//
// Begin at Executor.Run. One run of one list of steps is a frame (schedule.go), which decides each
// step's fate (decide.go) and hands it a Scope (step.go). The package knows no step kind and no
// storage: Steps runs the kinds, Record holds what an earlier attempt finished, and package keys
// says whether that is still the same work. docs/architecture.md explains the terms.
package executor

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/recent"
	"braidrun/pkg/plan"
)

// Steps does the work that depends on a step's kind, or on the world outside.
type Steps interface {
	// Run runs the step's kind once, and returns its output.
	Run(ctx context.Context, s *Scope) (string, error)
	// Judge returns the verdict of a repeat_until's evaluate_agent on a round's output.
	Judge(ctx context.Context, s *Scope, output string) (string, error)
	// Notify sends a message to a channel.
	Notify(ctx context.Context, s *Scope, channel, message string) error
	// Builtin returns the value of one of workflow.Builtins.
	Builtin(s *Scope, name string) string
	// StartValue returns what a step reads for a variable that still has its start value.
	StartValue(s *Scope, name, value string) string
	// Unreadable says why a variable that should hold a file's text is not set. For any other it returns nil.
	Unreadable(s *Scope, name string) error
	// MadeUp reports, in a rehearsal, whether a model gives a step's output, or its further output with
	// that suffix, and whether that reply is made up and not scripted.
	MadeUp(n *plan.Node, suffix string) (asks, madeUp bool)
}

// Slots caps the processes and calls that run at once. Runs may share one.
type Slots chan struct{}

// Executor runs plans. Set its fields before the first Run; it is then safe for concurrent use.
type Executor struct {
	Steps  Steps
	Events *event.Stream
	Slots  Slots
	Keys   *keys.Maker
	Record *Record  // what earlier attempts finished; nil in a new run
	Ask    Approver // nil if no one can answer a gate
	// HowToAnswer returns the link or the command that a message about a waiting gate ends with. It may be nil.
	HowToAnswer func(Question) string
	// LookupEnv serves {{env:NAME}} and {{secret:NAME}}.
	LookupEnv func(name string) (string, bool)
	// HasWorkers says that a step can join an attempt that the run left with a worker.
	HasWorkers bool
	FailFast   bool
	Stubs      Stubs
	Bound      *Bound // nil if every step may run
	// Abandon, if set, is called in place of a pause. It must cancel the run, or the batch's row at
	// origin, which lets clean-up start.
	Abandon func(origin string)
	// Hurry, once closed, cancels clean-up steps too. It may be nil.
	Hurry <-chan struct{}

	fields recent.Cache[sync.Map] // of a large value: its fields by path
}

// Start says what to run.
type Start struct {
	Plan      *plan.Plan
	Path      string // above the steps' names; empty but for a batch's row
	Variables map[string]string
	Entry     plan.Entry
	Record    *Record    // a row's own, in place of the executor's, so that a batch need not hold them all
	Around    *keys.Work // for a row: see keys.Maker.Given
}

// Run runs a workflow until it ends or pauses.
func (x *Executor) Run(ctx context.Context, start Start) *Outcome {
	f := &frame{x: x, plan: start.Plan, path: start.Path, origin: start.Path, start: start.Variables, entry: start.Entry,
		record: cmp.Or(start.Record, x.Record), site: keys.Site{Around: start.Around}}
	return f.pauseAtBound(f.run(ctx))
}

// ErrOutputLimit reports a text past limit.Text.
var ErrOutputLimit = errors.New("the text passed the limit of " + limit.TextInWords + "; write large results to a file")

// Skip, returned by a kind as its error, makes the step skipped and not failed.
type Skip struct{ Reason string }

func (s *Skip) Error() string { return s.Reason }
