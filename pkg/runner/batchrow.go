package runner

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
)

// rowKind is the Kind of the event that starts a row.
const rowKind = "row"

// rowResult is a line of a batch's output.
type rowResult struct {
	Index     int               `json:"index"`
	Status    event.Status      `json:"status"`
	Output    string            `json:"output"`
	Error     string            `json:"error,omitempty"`
	Paused    *event.Pause      `json:"paused,omitempty"`
	Variables map[string]string `json:"variables"`
	Line      int               `json:"line"`
	Path      string            `json:"path,omitempty"` // if an edit of the input has moved the row
	*rowSpend
}

type rowSpend struct {
	Tokens  event.Tokens `json:"tokens"`
	CostUSD *float64     `json:"cost_usd"`
}

// row is one row on its way.
type row struct {
	inputRow
	index int
	path  string
	start map[string]string // nil if the row cannot run, which Error explains
	key   executor.Key
	// waiting says that the last attempt left it paused.
	waiting bool
}

// row settles one row, and returns its line. An error is the record's, not the row's.
func (b *batch) row(ctx context.Context, index int, in inputRow) (string, error) {
	r := &row{inputRow: in, index: index, path: event.Item("", in.ID)}
	b.ready(r)
	end, err := b.recall(r)
	switch {
	case err != nil:
	case end != nil:
		b.emit(*end)
	case !b.starts(ctx, r):
		if end = (&event.Event{Status: event.Pending}); b.run.Printer.Started {
			b.count(index, end)
			return "", nil
		}
	default:
		if end, err = b.work(ctx, r); err == nil {
			b.emit(*end)
		}
	}
	if err != nil {
		return "", err
	}
	b.count(index, end)
	return b.line(r, end)
}

func (b *batch) starts(ctx context.Context, r *row) bool {
	if ctx.Err() != nil {
		return false
	}
	if v := b.run.verdict(); v != nil && event.Within(v.path, r.path) {
		return true
	}
	if b.abandons() {
		return r.waiting
	}
	return !b.holding.Load() && (b.run.Sample == 0 || r.index < b.run.Sample)
}

// abandons reports whether the batch is only being cleaned up after: the rows that wait are cancelled.
func (b *batch) abandons() bool { return b.run.resumed != nil && b.run.resumed.abandon }

func (b *batch) abandon(row string) {
	if cancel, ok := b.abandoned.Load(row); ok {
		cancel.(context.CancelCauseFunc)(ErrCancelled)
	}
}

// ready works out a row's start variables and its key, or why it has none.
func (b *batch) ready(r *row) {
	run, cells := b.run, event.Event{Vars: r.Vars, Secrets: r.Secrets}
	if r.Error != "" {
		return
	}
	err := run.env.unmask(&cells)
	given := make(map[string]string, len(run.Variables)+len(cells.Vars))
	maps.Copy(given, run.Variables)
	maps.Copy(given, cells.Vars)
	if err == nil {
		r.Vars = cells.Vars
		if needs := unmet(run.Workflow.Plan, run.start.Entry, given); len(needs) > 0 {
			err = fmt.Errorf("the row has no %q, which the workflow needs; --var gives a value for such rows", needs[0].Text)
		} else {
			r.start, err = run.steps.StartVariables(run.Workflow.Plan.Workflow, given)
		}
	}
	if err != nil {
		r.Error = fmt.Sprintf("%s:%d: %v", b.source.name, r.Line, err)
		return
	}
	keyed := r.start
	if former := run.home.formerPaths(given, r.start); len(former) > 1 {
		keyed = maps.Clone(keyed)
		for name, value := range keyed {
			if was, ok := former[value]; ok {
				keyed[name] = was
			}
		}
	}
	r.key = b.key.With(keyed)
}

// redone returns the paths of --from that lie in a row.
func (b *batch) redone(r *row) []string {
	redo := b.run.resumed.redo
	from, _ := slices.BinarySearch(redo, r.path)
	to := from
	for to < len(redo) && event.Within(redo[to], r.path) {
		to++
	}
	return redo[from:to]
}

// recall returns how an earlier attempt ended the row, if that stands.
func (b *batch) recall(r *row) (*event.Event, error) {
	state := b.run.resumed
	if state == nil || r.start == nil || len(b.redone(r)) > 0 {
		return nil, nil
	}
	last, err := state.past.rows.spans(r.ID, 1)
	if len(last) == 0 {
		return nil, err
	}
	e, err := state.past.event(b.run.env, last[0])
	if err != nil || e.Path != r.path {
		return nil, err
	}
	if r.waiting = e.Status == event.Held; !r.key.Holds(e.Hash, state.keep) || e.Status != event.Succeeded && (e.Status != event.Failed || !state.keep) {
		return nil, nil
	}
	e.Reused = true
	return e, nil
}

// work runs a row on top of what earlier attempts did in it.
func (b *batch) work(ctx context.Context, r *row) (*event.Event, error) {
	run, began := b.run, time.Now()
	start, spent := run.start, &bill{}
	start.Path, start.Variables = r.path, r.start
	if state := run.resumed; state != nil && r.start != nil {
		spans, err := state.past.rows.spans(r.ID, math.MaxInt)
		if err == nil {
			start.Record, err = state.past.fold(run.env, spans, spent.apply)
		}
		if err != nil {
			return nil, err
		}
		start.Record.Keep = state.keep
		for _, path := range b.redone(r) {
			_ = start.Record.Apply(&event.Event{Type: event.Forget, Path: path}) // the fold never fails
		}
	}
	b.emit(event.Event{Type: event.StepStarted, Path: r.path, Kind: rowKind, Attempt: 1, Vars: r.Vars,
		Text: fmt.Sprintf("%s:%d", b.source.name, r.Line)})
	if r.start == nil {
		return &event.Event{Type: event.StepFinished, Path: r.path, Status: event.Failed, Attempt: 1, Error: r.Error}, nil
	}

	if b.abandons() {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		b.abandoned.Store(r.path, cancel)
		defer func() {
			b.abandoned.Delete(r.path)
			cancel(nil)
		}()
	}
	b.bills.Store(r.ID, spent)
	end := ending(run.executor.Run(ctx, start))
	b.bills.Delete(r.ID)
	if err := run.steps.EndRow(r.path, end.Status == event.Succeeded); err != nil {
		run.warn("cannot delete the steps' folders: " + err.Error())
	}

	end.Type, end.Path, end.Attempt, end.Hash = event.StepFinished, r.path, 1, r.key.String()
	end.DurationMS, end.Usage = time.Since(began).Milliseconds(), spent.total()
	// The start values are known without the journal, and some are long and the same in every row.
	maps.DeleteFunc(end.Vars, func(name, value string) bool {
		was, ok := r.start[name]
		return ok && was == value
	})
	switch end.Status {
	case event.Paused:
		end.Status, end.Reason = event.Held, end.Paused.Error()
	case event.Cancelled:
		end.Reason, end.Error = end.Error, ""
	}
	return &end, nil
}

func (b *batch) line(r *row, end *event.Event) (string, error) {
	shown := event.Event{Output: end.Output, Error: end.Error, Vars: map[string]string{}}
	for _, vars := range []map[string]string{r.Vars, r.start, end.Vars} {
		maps.Copy(shown.Vars, vars)
	}
	if shown.Mask(b.run.env.secrets); len(shown.Marks("output")) > 0 {
		b.masked.Do(func() { b.run.warn("a row's result differs from its step's output: a secret in it was masked as ***") })
	}
	result := rowResult{Index: r.index, Status: end.Status, Output: shown.Output, Error: shown.Error, Paused: end.Paused,
		Variables: shown.Vars, Line: r.Line}
	if end.Status == event.Held {
		result.Status = event.Pending
	}
	if r.ID != r.index {
		result.Path = r.path
	}
	if u := end.Usage; u != nil {
		result.rowSpend = &rowSpend{u.Tokens(), u.Cost()}
	}
	return jsontext.Marshal(result)
}
