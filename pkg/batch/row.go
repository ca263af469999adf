package batch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
)

// rowKind is the Kind of the event that starts a row.
const rowKind = "row"

// row is one row on its way.
type row struct {
	inputRow
	index  int
	path   string
	work   Work // nil if the row cannot run, which Error explains
	paused bool // the last attempt left it so
}

// row runs, reuses or passes over one row, and returns its result as JSON, or "" if that is not printed.
// An error is the record's, not the row's.
func (b *Batch) row(ctx context.Context, index int, in inputRow) (string, error) {
	r := &row{inputRow: in, index: index, path: event.Item("", in.ID)}
	// Preparing a file's row reads the file, which a sample must not do for a whole folder.
	if !b.Source.files || b.Resume != nil || b.starts(ctx, r) {
		b.prepare(r)
	}
	end, err := r.recall()
	if err == nil && end == nil && b.starts(ctx, r) {
		end, err = b.run(ctx, r)
	}
	if err != nil {
		return "", err
	}
	if end == nil {
		end = &event.Event{Status: event.Pending}
	}
	b.count(r, end)
	if b.Printer.Row == nil || end.Status == event.Pending && b.Printer.Started {
		return "", nil
	}
	result, masked := newResult(index, r.inputRow, r.startValues(), end, b.Events.Secrets)
	if masked {
		b.warnMasked.Do(func() { b.warn("a row's result differs from its step's output: a secret in it was masked as ***") })
	}
	return jsontext.Marshal(result)
}

// prepare gives a row its work, or the reason why it cannot run.
func (b *Batch) prepare(r *row) {
	if r.Error != "" {
		return
	}
	cells := b.Source.visible(r.inputRow)
	err := cmp.Or(b.Unmask(&cells), b.Source.complete(r.Vars))
	if err == nil {
		r.work, err = b.Runner.Prepare(r.ID, cells.Vars)
	}
	if err != nil {
		r.Error = fmt.Sprintf("%s:%d: %v", b.Source.name, r.Line, err)
	}
}

// recall returns the event with which an earlier attempt ended the row, if it can be reused.
func (r *row) recall() (*event.Event, error) {
	if r.work == nil {
		return nil, nil
	}
	end, reusable, err := r.work.Earlier()
	if end == nil || err != nil {
		return nil, err
	}
	r.paused = end.Status == event.Held
	if !reusable {
		return nil, nil
	}
	end.Reused = true
	return end, nil
}

func (r *row) startValues() map[string]string {
	if r.work == nil {
		return nil
	}
	return r.work.Variables()
}

// run runs a row, and returns the event that ends it.
func (b *Batch) run(ctx context.Context, r *row) (*event.Event, error) {
	began := time.Now()
	cells := b.Source.visible(r.inputRow)
	b.emit(event.Event{Type: event.StepStarted, Path: r.path, Kind: rowKind, Attempt: 1, Vars: cells.Vars, Secrets: cells.Secrets,
		Text: fmt.Sprintf("%s:%d", b.Source.name, r.Line)})
	if r.work == nil {
		return &event.Event{Type: event.StepFinished, Path: r.path, Status: event.Failed, Attempt: 1, Error: r.Error}, nil
	}
	spent := &bill{}
	b.bills.Store(r.ID, spent)
	end, err := r.work.Run(ctx, spent.apply)
	b.bills.Delete(r.ID)
	if err != nil {
		return nil, err
	}
	end.Type, end.Path, end.Attempt = event.StepFinished, r.path, 1
	end.DurationMS, end.Usage = time.Since(began).Milliseconds(), spent.total()
	// Unchanged start values are not recorded: some are long, and the same in every row.
	start := r.work.Variables()
	maps.DeleteFunc(end.Vars, func(name, value string) bool {
		was, ok := start[name]
		return ok && was == value
	})
	switch end.Status {
	case event.Paused:
		end.Status, end.Reason = event.Held, end.Paused.Error()
	case event.Cancelled:
		end.Reason, end.Error = end.Error, ""
	}
	return end, nil
}

// cancelled returns why the batch is being ended, or nil.
func (b *Batch) cancelled() error {
	if b.Resume == nil {
		return nil
	}
	return b.Resume.Cancelled
}

func (b *Batch) starts(ctx context.Context, r *row) bool {
	if ctx.Err() != nil {
		return false
	}
	if b.Resume != nil && event.Within(b.Resume.Answered, r.path) {
		return true
	}
	if b.cancelled() != nil {
		return r.paused
	}
	return !b.holding.Load() && (b.Sample == 0 || r.index < b.Sample)
}
