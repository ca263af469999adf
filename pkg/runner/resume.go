package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

// Resumption asks to go on with a recorded run.
type Resumption struct {
	Record store.Record
	// Change, if set, alters the run's flags. The Variables that it sets go over the recorded ones.
	Change func(*Settings)
	From   []string // steps to redo, with what follows them, by name or path
	People
}

// resumed is what a run that goes on has besides a new one's parts.
type resumed struct {
	past      *past
	keep      bool     // redo nothing
	abandon   bool     // only clean up
	redo      []string // the paths of --from
	notes     []string
	variables map[string]string // as they were recorded
	verdict   *verdict
}

// verdict is the answer that approve or reject brings to one gate.
type verdict struct {
	event.Decision
	path  string
	given atomic.Bool
}

// Resume reopens a run, also one that was prepared and never started. The workflow is read again if
// its file is there, so that edits count. After an error the record is as it was; it is
// store.ErrLive if the run is still going. Otherwise call the run's Execute, or its Close.
func (r *Runner) Resume(req Resumption) (*Run, error) {
	return r.reopen(req, func(*resumed) error { return nil })
}

// Decide is Resume with an answer for a waiting gate, named by its path or its name. The workflow is
// the one that ran, and nothing is redone. The answer counts only if the gate has not expired and
// still shows what it showed; otherwise the run warns, and fails or pauses there.
func (r *Runner) Decide(req Resumption, gate string, decision event.Decision) (*Run, error) {
	return r.reopen(req, func(state *resumed) error {
		path, err := state.past.gate(gate)
		state.keep, state.verdict = true, &verdict{Decision: decision, path: path}
		return cmp.Or(err, checkApprover(req.Record, path, decision.By))
	})
}

func (r *Runner) reopen(req Resumption, adjust func(*resumed) error) (run *Run, err error) {
	record, err := req.Record.Open()
	if err != nil {
		return nil, err
	}
	defer func() {
		if run == nil {
			if closing := record.Close(); closing != nil {
				err = errors.Join(err, closing)
			}
		}
	}()
	state := &resumed{}
	if state.past, err = readPast(record, req.From); err != nil {
		return nil, err
	}
	defer func() {
		if run == nil {
			state.past.rows.close()
		}
	}()
	if err := adjust(state); err != nil {
		return nil, err
	}
	request, from, err := r.recall(req, state)
	if err != nil {
		return nil, err
	}
	if state.keep && state.past.saved.Settings.mocked() && !request.mocked() {
		return nil, fmt.Errorf("run %s holds mocked answers, which must not pass for a model's; redo them with `braidrun resume %s --mock=false`",
			record.ID, record.ID)
	}
	if len(req.From) == 0 {
		from.settled = state.settled(request)
	}
	rows, err := r.openRows(request, from)
	if err != nil {
		return nil, err
	}
	assembled, err := r.assemble(request, from, rows)
	if err != nil {
		return nil, err
	}
	assembled.ID, assembled.dir, assembled.record, assembled.resumed = record.ID, record.Dir, record, state
	if err := assembled.remember(req.From); err != nil {
		return nil, err
	}
	return assembled, nil
}

// recall rebuilds the request that started the run.
func (r *Runner) recall(req Resumption, state *resumed) (Request, origin, error) {
	saved := state.past.saved
	h := r.revisit(saved.Home)
	request := Request{People: req.People}
	from := origin{home: h, spent: state.past.spent}
	request.Settings, state.notes = saved.settings(r, h, req.Change)
	if err := r.recallBatch(&request, &from, state); err != nil {
		return request, from, err
	}
	if h.away {
		state.notes = append(state.notes, "working in "+h.Dir+", where the run started")
	} else if h.moved != "" {
		state.notes = append(state.notes, "the run has moved from "+h.moved+", so it works in the current folder")
	}
	env, err := r.environment(h.paths(request.EnvFiles))
	from.env = env
	if err != nil {
		return request, from, err
	}
	if request.Variables, err = saved.variables(env, request.Variables); err != nil {
		return request, from, err
	}
	// This can fail only for a variable that --var has replaced, and nil then counts as a change.
	state.variables, _ = saved.variables(env, nil)
	var note string
	request.Workflow, note, err = saved.workflow(env, h, state.keep)
	if note != "" {
		state.notes = append(state.notes, note)
	}
	return request, from, err
}

// remember gives the executor what earlier attempts finished.
func (run *Run) remember(from []string) (err error) {
	state, x := run.resumed, run.executor
	if state.redo, err = state.past.redo(from, run.Workflow.Plan); err != nil {
		return err
	}
	if err := state.past.checkSecrets(run.env); err != nil {
		return err
	}
	if x.Record, err = state.past.fold(run.env, state.past.spans, func(*event.Event) {}); err != nil {
		return err
	}
	x.Record.Keep = state.keep
	x.Events.Seq = state.past.seq
	x.Keys.Moved = run.home.formerPaths(run.Variables, run.start.Variables)
	return nil
}

// Earlier puts what earlier attempts spent into a new state, so that its result is that of the whole run.
func (run *Run) Earlier(state *event.State) {
	if run.resumed == nil {
		return
	}
	state.Usage = run.resumed.past.spent
	for path, usage := range run.resumed.past.spentBy {
		state.Steps = append(state.Steps, &event.Step{Path: path, Usage: usage})
	}
}

// takeUp records how a resumed run differs from the last attempt, before any step starts.
func (run *Run) takeUp(cancel context.CancelCauseFunc) {
	state, x := run.resumed, run.executor
	if err := run.recordSettings(); err != nil {
		cancel(err)
	}
	for _, text := range state.past.lost {
		run.warn(text + "; that work is done again")
	}
	for _, text := range state.notes {
		x.Events.Emit(event.Event{Type: event.Notice, Text: text})
	}
	for i, path := range state.redo {
		forget := event.Event{Type: event.Forget, Path: path}
		x.Events.Emit(forget)
		if run.rows == nil { // each row has a record of its own
			_ = x.Record.Apply(&forget) // the fold never fails
		}
		if i < listedRedos {
			x.Events.Emit(event.Event{Type: event.Notice, Path: path, Text: "running again: --from names it"})
		}
	}
	if state.abandon {
		x.Ask, x.Abandon = nil, func(string) { cancel(ErrCancelled) }
	}
}

const listedRedos = 10

func (run *Run) verdict() *verdict {
	if run.resumed == nil {
		return nil
	}
	return run.resumed.verdict
}

func (run *Run) checkVerdict() {
	if v := run.verdict(); v != nil && !v.given.Load() {
		run.executor.Events.Emit(event.Event{Type: event.Warning, Path: v.path,
			Text: "the answer was not taken: the gate has expired, or what it showed has changed"})
	}
}
