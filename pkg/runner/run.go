package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps"
	"braidrun/pkg/store"
)

// ErrCancelled ends a run that `braidrun cancel` has asked to stop.
var ErrCancelled = errors.New("cancelled by request")

// Run is a run that is ready to start.
type Run struct {
	ID string
	Request
	// Given holds the variables that the run is given. Those that a batch's rows give are empty.
	Given   map[string]string
	Printer batch.Printer // set it before Execute, if the run has Each

	home     *home
	env      *environment
	steps    *steps.Steps
	executor *executor.Executor
	start    executor.Start
	record   *store.Run // nil with NoRecord
	dir      string
	rows     *batch.Source     // nil but for a batch
	digests  map[string]string // of the start values
	resumed  *resumed          // nil in a new run
}

// Execute runs the workflow, hands every event to the sinks, and closes the record. The last event
// is always RunFinished, and says how it went. An error of a sink, the record included, ends the
// run, and is what Execute returns.
func (run *Run) Execute(ctx context.Context, sinks ...event.Sink) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	events := run.executor.Events
	events.Sinks, events.Broken = sinks, cancel
	if run.record != nil {
		// First, so that nothing is shown as done before it is recorded.
		events.Sinks = append([]event.Sink{run.append}, sinks...)
		run.record.OnCancel(func() { cancel(ErrCancelled) })
	}
	run.steps.Begin(run.ID, run.dir)
	run.executor.Keys.Dir = run.dir

	started := time.Now()
	events.Emit(event.Event{Type: event.RunStarted, Run: run.describe()})
	for _, text := range append(doubts(run.Workflow, run.Variables), run.steps.MissingTexts(run.start.Plan, run.start.Variables)...) {
		run.warn(text)
	}
	for _, text := range run.steps.Warnings(run.Workflow.Plan) {
		run.warn(text)
	}
	if run.Workers != "" && !run.Served && !hasLabels(run.Workflow.Plan, nil) {
		run.warn("--workers has no effect: no code step has runs_on")
	}
	if slots := cap(run.executor.Slots); slots < run.Jobs {
		run.warn(fmt.Sprintf("-j %d is lowered to %d, to fit the limit on open files (ulimit -n)", run.Jobs, slots))
	}
	if run.resumed != nil {
		run.takeUp(cancel)
	}
	end, broken := run.work(ctx)
	run.checkVerdict()
	if end.Status == event.Succeeded {
		run.warnOfUnusedStubs()
	}
	run.tidy(&end)
	end.DurationMS = time.Since(started).Milliseconds()
	events.Emit(end)
	if run.record == nil {
		return cmp.Or(events.Err(), broken)
	}
	return cmp.Or(events.Err(), run.record.Close(), broken)
}

// append records an event. A row that is only printed again is left out, or every resume of a batch
// would add a line for each row.
func (run *Run) append(e *event.Event) error {
	if run.rows != nil && e.Reused && event.Parent(e.Path) == "" {
		return nil
	}
	return run.record.Append(run.sealed(e))
}

// work returns the event that ends the run, and what kept a batch's rows from being printed.
func (run *Run) work(ctx context.Context) (event.Event, error) {
	if run.rows == nil {
		return ending(run.executor.Run(ctx, run.start)), nil
	}
	if run.resumed != nil {
		defer run.resumed.past.rows.close()
	}
	b := run.newBatch()
	run.executor.Events.Sinks = append(run.executor.Events.Sinks, b.Charge)
	return b.Execute(ctx)
}

// Close gives up a run that will not be executed. Its record stays, and can be resumed.
func (run *Run) Close() error {
	if run.resumed != nil {
		run.resumed.past.rows.close()
	}
	if run.record == nil {
		return run.steps.Procs.Close()
	}
	return errors.Join(run.steps.Procs.Close(), run.record.Close())
}

// Path resolves a path among the run's settings, for this process to open.
func (run *Run) Path(path string) string { return run.home.path(path) }

func (run *Run) warn(text string) {
	run.executor.Events.Emit(event.Event{Type: event.Warning, Text: text})
}

func ending(o *executor.Outcome) event.Event {
	end := event.Event{Type: event.RunFinished, Status: o.Status, Output: o.Output, Response: o.Response, Vars: o.Variables(), Cause: o.Cause()}
	if pause, ok := errors.AsType[*event.Pause](o.Err); ok {
		end.Paused = pause
	} else if o.Err != nil {
		end.Error = o.Err.Error()
		end.Code = event.CodeOf(o.Err)
	}
	return end
}

// tidy stops what the steps left running and writes the file of --record. A run whose record or replies
// could not be written has not succeeded, nor has one that its replies no longer fit.
func (run *Run) tidy(end *event.Event) {
	if end.Status == event.Succeeded {
		if err := run.steps.CleanUp(); err != nil {
			run.warn("cannot delete the steps' folders: " + err.Error())
		}
	}
	run.steps.Tools.Close()
	if err := run.steps.Procs.Close(); err != nil {
		run.warn(err.Error())
	}
	if run.record != nil && run.record.LogCut() != "" {
		run.warn(run.record.LogCut())
	}
	err := run.executor.Events.Err()
	if err != nil {
		end.Code = event.WriteFailed
	}
	if replies := run.steps.Replies; replies != nil && end.Status == event.Succeeded {
		err = errors.Join(err, replies.Drifted())
	}
	if recorder := run.steps.Recorder; recorder != nil {
		err = errors.Join(err, recorder.Save())
	}
	if err != nil {
		end.Status, end.Error, end.Paused, end.Cause = event.Failed, err.Error(), nil, ""
	}
}

func (run *Run) describe() *event.Run {
	p := run.Workflow.Plan
	described := &event.Run{ID: run.ID, Workflow: p.Workflow.Name, File: run.Workflow.Bundle.Name, Trigger: run.start.Entry.Trigger,
		Batch: run.rows != nil, Mock: run.steps.Models.Mocked(), Resumed: run.resumed != nil && run.resumed.past.started, Steps: make([]event.Declared, len(p.Nodes))}
	described.Stubbed = slices.Sorted(maps.Keys(run.Stubs))
	for i, n := range p.Nodes {
		described.Steps[i] = declare(n)
	}
	return described
}

func declare(n *plan.Node) event.Declared {
	d := event.Declared{Name: n.Name, Kind: n.Step.KindName, Line: int(n.Step.Name.Pos.Line), Idempotent: n.Step.Idempotent}
	for _, e := range n.In {
		d.After = append(d.After, e.From.Name)
	}
	return d
}
