package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	// Keep lets finished work stand where braidrun cannot tell whether a change affects it, and keeps the run's stubs.
	Keep bool
	// ReadVarFile reads a file of Settings.VarFiles. If it is nil, the recorded texts hold.
	ReadVarFile func(path string) (string, error)
	People
}

// resumed is what a run that goes on has besides a new one's parts.
type resumed struct {
	past         *past
	keep         bool              // redo nothing
	abandon      bool              // only clean up
	redo         []string          // the paths to forget, in order
	why          map[string]string // of those that --from does not name
	rotated      []string          // see saved.Rotated
	notes        []string
	variables    map[string]string // as they were recorded
	verdict      *verdict
	recordedRows bool // a batch's rows come from its record
}

// forget adds a path to those that are done again.
func (state *resumed) forget(path, why string) {
	if state.why == nil {
		state.why = map[string]string{}
	}
	state.redo, state.why[path] = append(state.redo, path), why
}

// answers reports whether the run goes on only to answer its gates, or to close them.
func (state *resumed) answers() bool { return state.verdict != nil || state.abandon }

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
	state.recordedRows = from.recordedRows
	rows, err := r.openRows(request, from)
	if err != nil {
		return nil, err
	}
	assembled, err := r.assemble(request, from, rows)
	if err != nil {
		return nil, err
	}
	assembled.ID, assembled.dir, assembled.record, assembled.resumed = record.ID, record.Dir, record, state
	if err := assembled.remember(req); err != nil {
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
	env.anyValue, env.accepted = req.Keep, saved.Rotated
	if err := saved.recallStubs(env, &request, state.keep || req.Keep); err != nil {
		return request, from, err
	}
	if req.ReadVarFile != nil && !state.keep {
		notes, err := request.readVarFiles(h, req.ReadVarFile)
		if err != nil {
			return request, from, err
		}
		state.notes = append(state.notes, notes...)
	}
	if request.Variables, err = saved.variables(env, request.Variables); err != nil {
		return request, from, err
	}
	state.variables = saved.restorable(env)
	var note string
	request.Workflow, note, err = saved.workflow(env, h, state.keep)
	if note != "" {
		state.notes = append(state.notes, note)
	}
	return request, from, err
}

// remember gives the executor what earlier attempts finished.
func (run *Run) remember(req Resumption) (err error) {
	state, x := run.resumed, run.executor
	if state.redo, err = state.past.redo(req.From, run.Workflow.Plan); err != nil {
		return err
	}
	if err := state.past.checkSecrets(run.env); err != nil {
		return err
	}
	if x.Record, err = state.past.fold(run.env, state.past.spans, func(*event.Event) {}); err != nil {
		return err
	}
	x.Record.Keep, x.Record.Postpone = state.keep, state.answers()
	x.Events.Seq = state.past.seq
	x.Keys.Moved = run.home.formerPaths(run.Variables, run.start.Variables)
	x.Keys.Dir = run.dir
	if !state.past.saved.ByWords {
		x.Keys.Secrets = run.env.secrets.AsFirstReleased(run.env.list)
	}
	for _, e := range state.past.written {
		x.Keys.Wrote(e.Files, e.Hash)
	}
	run.digests = run.startDigests()
	err = run.checkChanges(req)
	slices.Sort(state.redo)
	state.redo = slices.Compact(state.redo)
	return err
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
	for _, text := range state.past.lost {
		run.warn(text + "; that work is done again")
	}
	for _, text := range state.notes {
		x.Events.Emit(event.Event{Type: event.Notice, Text: text})
	}
	named := "--from names it"
	if run.Only != "" {
		named = "--only names it"
	}
	for i, path := range state.redo {
		forget := event.Event{Type: event.Forget, Path: path}
		x.Events.Emit(forget)
		if run.rows == nil { // each row has a record of its own
			_ = x.Record.Apply(&forget) // the fold never fails
		}
		if i < listedRedos {
			x.Events.Emit(event.Event{Type: event.Notice, Path: path, Text: "running again: " + cmp.Or(state.why[path], named)})
		}
	}
	// Last, as they say that the changes have been dealt with.
	if err := run.recordSettings(); err != nil {
		cancel(err)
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
