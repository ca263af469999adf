package runner

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/executor/keys"
)

// rowRunner runs one row of a batch on the run's executor. It implements batch.Runner.
type rowRunner struct {
	run     *Run
	key     keys.Key // of the workflow, with no variables
	cancels sync.Map // of a running row's path to what cancels it, while the batch is being cancelled
}

func (r *rowRunner) Halted() bool { return r.run.steps.Models.Halted() != nil }

func (r *rowRunner) Prepare(id int, cells map[string]string) (batch.Work, error) {
	run := r.run
	given := make(map[string]string, len(run.Variables)+len(cells))
	maps.Copy(given, run.Variables)
	maps.Copy(given, cells)
	if needs := unmet(run.Workflow.Plan, run.start.Entry, given); len(needs) > 0 {
		return nil, fmt.Errorf("the row has no %q, which the workflow needs; --var gives a value for such rows", needs[0].Text)
	}
	start, err := run.steps.StartVariables(run.Workflow.Plan.Workflow, given)
	if err != nil {
		return nil, err
	}
	key := run.executor.Keys.WithVariables(r.key, run.home.beforeMove(given, start))
	return &row{rows: r, id: id, path: event.Item("", id), start: start, cells: cells, key: key}, nil
}

func (r *rowRunner) abandon(path string) {
	if cancel, ok := r.cancels.Load(path); ok {
		cancel.(context.CancelCauseFunc)(ErrCancelled)
	}
}

// row implements batch.Work.
type row struct {
	rows  *rowRunner
	id    int
	path  string
	start map[string]string
	cells map[string]string
	key   keys.Key
}

func (r *row) Variables() map[string]string { return r.start }

// redone returns the paths of --from that lie in the row.
func (r *row) redone() []string {
	redo := r.rows.run.resumed.redo
	from, _ := slices.BinarySearch(redo, r.path)
	to := from
	for to < len(redo) && event.Within(redo[to], r.path) {
		to++
	}
	return redo[from:to]
}

func (r *row) Earlier() (*event.Event, bool, error) {
	run := r.rows.run
	state := run.resumed
	if state == nil || len(r.redone()) > 0 {
		return nil, false, nil
	}
	last, err := state.past.rows.spans(r.id, 1)
	if len(last) == 0 {
		return nil, false, err
	}
	end, err := state.past.event(run.env, last[0])
	if err != nil || end.Path != r.path {
		return nil, false, err
	}
	over := end.Status == event.Succeeded || end.Status == event.Failed && state.keep
	handed := keys.Handed{Files: end.Files, Stubs: end.Stubs}
	sameStubs := len(run.Stubs) == 0 || end.Stubs != "" || slices.Equal(state.past.saved.Stubbed, slices.Sorted(maps.Keys(run.Stubs)))
	return end, over && sameStubs && r.key.Change(end.Hash, state.keep) == "" && run.executor.Keys.Outdated(handed, state.keep) == "", nil
}

// record returns what earlier attempts did in the row, and shows each of their events to replay.
func (r *row) record(replay func(*event.Event)) (*executor.Record, error) {
	run := r.rows.run
	spans, err := run.resumed.past.rows.spans(r.id, math.MaxInt)
	if err != nil {
		return nil, err
	}
	record, err := run.resumed.past.fold(run.env, spans, replay)
	if err != nil {
		return nil, err
	}
	record.Keep, record.Postpone = run.resumed.keep, run.resumed.answers()
	for _, path := range r.redone() {
		_ = record.Apply(&event.Event{Type: event.Forget, Path: path}) // the fold never fails
	}
	return record, nil
}

// given returns the work that stands around the row's steps, and knows the values of its cells.
func (r *row) given() *keys.Work {
	own := make(map[string]string, len(r.cells))
	for name := range r.cells {
		own[name] = r.start[name]
	}
	run := r.rows.run
	return run.executor.Keys.Given(nil, run.Workflow.Plan.Workflow, own)
}

// editedSince reports whether a cell has changed since the event that started the row.
func (r *row) editedSince(started *event.Event) bool {
	for name, masked := range started.Vars {
		if r.rows.run.env.secrets.Masked(r.cells[name]) != masked {
			return true
		}
	}
	return false
}

func (r *row) Run(ctx context.Context, replay func(*event.Event)) (*event.Event, error) {
	run := r.rows.run
	start := run.start
	start.Path, start.Variables = r.path, r.start
	start.Around = r.given()
	if run.resumed != nil {
		record, err := r.record(func(e *event.Event) {
			if startsRow(e) {
				start.Around.WasGiven(slices.Collect(maps.Keys(e.Vars)), r.editedSince(e))
			}
			replay(e)
		})
		if err != nil {
			return nil, err
		}
		start.Record = record
	}
	if run.resumed != nil && run.resumed.abandon {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		r.rows.cancels.Store(r.path, cancel)
		defer r.rows.cancels.Delete(r.path)
	}
	end := ending(run.executor.Run(ctx, start))
	handed := start.Around.Handed()
	end.Hash, end.Files, end.Stubs = r.key.String(), handed.Files, handed.Stubs
	if err := run.steps.EndRow(r.path, end.Status == event.Succeeded); err != nil {
		run.warn("cannot delete the steps' folders: " + err.Error())
	}
	return &end, nil
}
