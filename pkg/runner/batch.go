package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/internal/wording"
)

const (
	progressPause = 100 * time.Millisecond
	waitingBytes  = 1 << 20 // of lines that wait in memory for an earlier row
)

// Printer takes a batch's result.
type Printer struct {
	// Line gets one JSON object a row, in input order and one call at a time. An error ends the run.
	Line func(json string) error
	// Started leaves out the rows that were not started.
	Started bool
}

// batch runs a workflow once a row, under the path of the row's id. It holds only the rows in its
// window: the input waits in the spool, earlier attempts in the journal, and results in a queue.
type batch struct {
	run    *Run
	source *source
	supply supply
	key    executor.Key
	// interrupt is the run's context. cancel ends only that of the rows.
	interrupt context.Context
	cancel    context.CancelCauseFunc
	broken    error // what kept rows from being printed
	masked    sync.Once
	bills     sync.Map // of a running row's id to its *bill
	abandoned sync.Map // of a running row's path to what cancels it
	// holding keeps further rows from starting. They are still gone through, to be printed.
	holding atomic.Bool

	pace pace // only the sinks write it

	mu    sync.Mutex
	tally tally
}

// tally is what the rows so far come to.
type tally struct {
	done, failed, unfinished int
	passed                   bool // some row was not started
	failure, pause           first
	sample                   sample
}

// first is the row with the lowest position among some.
type first struct {
	index int
	row   *event.Event
}

func (f *first) offer(index int, row *event.Event) {
	if f.row == nil || index < f.index {
		*f = first{index, row}
	}
}

// openBatch looks at the rows of a request, if it has any, and notes their columns in it.
func (r *Runner) openBatch(req *Request) (*batch, error) {
	switch {
	case req.Each == "" && req.Sample > 0:
		return nil, errors.New("--sample tries a batch on its first rows, so it needs --each")
	case req.Each == "" || req.Workflow.Plan == nil || req.Workflow.Faults.Fatal():
		return nil, nil
	case req.source != nil:
		return &batch{source: req.source}, nil
	case req.Sample > 0 && req.NoRecord:
		return nil, errors.New("--sample cannot go with --no-record: the batch could not go on from its sample")
	case req.Each != "-" && req.Output != "" && sameFile(req.home.path(req.Each), req.home.path(req.Output)):
		return nil, fmt.Errorf("-o %s would write over the rows of --each; name another file", req.Output)
	}
	if req.Each == "-" && !req.keptRows {
		req.People = People{} // their answers would be read as rows
	}
	source, err := r.openSource(req)
	if err != nil {
		return nil, err
	}
	req.source = source
	return &batch{source: source}, nil
}

// Given returns the variables that the run is given. Those that a batch's rows give are empty.
func (req *Request) Given() map[string]string {
	if req.source == nil {
		return req.Variables
	}
	given := map[string]string{}
	maps.Copy(given, req.Variables)
	for _, name := range req.source.columns {
		given[name] = ""
	}
	return given
}

// recallBatch gives a resumed request the rows and the sample of its run, unless it names its own.
func (r *Runner) recallBatch(req *Request, state *resumed) error {
	was := state.past.saved.Settings
	switch {
	case was.Each == "" && (req.Each != "" || req.Sample > 0):
		return fmt.Errorf("run %s is not a batch, so --each and --sample do not apply; start one with `braidrun run FILE --each ROWS`", state.past.record.ID)
	case was.Each == "":
		return nil
	case req.Each == "":
		req.Each = was.Each
		req.keptRows = state.keep || was.Each == "-" || !onDisk(req.home.path(was.Each))
	case req.Each != "-" && req.home.away:
		req.Each = r.absolute(req.Each)
	}
	// Only a sample that has been seen to its end lets the rest of the rows start.
	if req.Sample == 0 && (state.keep || !state.past.sampled) {
		req.Sample = was.Sample
	}
	return nil
}

// Survey reads a request's rows to their end, for a Rehearse that follows. There is no survey if it
// is no batch, or its workflow is not valid.
func (r *Runner) Survey(req *Request) (*Survey, error) {
	req.home = r.newHome(req.Workflow)
	b, err := r.openBatch(req)
	if err != nil {
		return nil, err
	}
	if b == nil {
		return nil, nil
	}
	if b.source.stream != nil {
		if err := b.source.await(r, b.source.survey); err != nil {
			return nil, err
		}
	}
	return &b.source.Survey, nil
}

func (b *batch) emit(e event.Event) { b.run.executor.Events.Emit(e) }

// sinks puts the batch's own sink among the run's, of which the record, if there is one, is the first.
func (b *batch) sinks(sinks []event.Sink) []event.Sink {
	if record := b.run.record; record != nil {
		sinks[0] = func(e *event.Event) error {
			// A row that is only printed again adds nothing, or every resume would add a line a row.
			if e.Reused && event.Parent(e.Path) == "" {
				return nil
			}
			return record.Append(e)
		}
	}
	return append(sinks, b.charge)
}

// execute goes through every row, and returns the event that ends the run.
func (b *batch) execute(ctx context.Context) event.Event {
	b.interrupt = ctx
	ctx, b.cancel = context.WithCancelCause(ctx)
	defer b.cancel(nil)
	for _, text := range b.source.Warnings {
		b.run.warn(text)
	}
	if b.abandons() {
		b.run.executor.Abandon = b.abandon
	}
	b.key = b.run.executor.Key(b.run.Workflow.Plan)
	// The input is read on after --fail-fast, so that the record has every row.
	reading, stopReading := context.WithCancelCause(b.interrupt)
	defer stopReading(nil)
	wait := b.stock(reading)
	stop := b.reportProgress()
	b.broken = b.sweep(ctx, stopReading)
	wait()
	stop()
	if b.run.resumed != nil {
		b.run.resumed.past.rows.close()
	}
	return b.ending(ctx)
}

var errEnough = errors.New("no more rows are wanted")

// sweep takes the spool's rows through the window. An error is one that leaves rows unprinted.
func (b *batch) sweep(ctx context.Context, stopReading context.CancelCauseFunc) error {
	queue := &ordered.Queue{Dir: b.run.dir, Memory: waitingBytes, Emit: func(line string) error {
		if line == "" || b.run.Printer.Line == nil {
			return nil
		}
		return b.run.Printer.Line(line)
	}}
	defer queue.Close()
	var unread error
	all := func(yield func(inputRow) bool) {
		wanted := 0
		more := func() bool { wanted++; return b.supply.has(wanted) }
		_, unread = readSpool(b.spool(), more, func(row inputRow) error {
			if !yield(row) {
				return errEnough
			}
			return nil
		})
	}
	// The window outlasts ctx: a cancelled batch still prints every row.
	err := ordered.Map(context.Background(), all, cmp.Or(b.run.Jobs, DefaultJobs), func(_ context.Context, index int, row inputRow) (struct{}, error) {
		line, err := b.row(ctx, index, row)
		if err == nil {
			err = queue.Put(index, line)
		}
		if err != nil {
			b.cancel(err)
			stopReading(err)
		}
		return struct{}{}, err
	}, nil)
	if err = cmp.Or(err, unread); err != nil {
		stopReading(err)
	}
	return err
}

// reportProgress emits the counts whenever they have changed, but not for every row of a fast batch.
func (b *batch) reportProgress() (stop func()) {
	var last event.Count
	var told bool
	report := func() {
		total, closed, _ := b.supply.state()
		b.mu.Lock()
		now := event.Count{Done: b.tally.done, Failed: b.tally.failed, Total: total}
		passing := b.tally.passed
		b.mu.Unlock()
		if now != last {
			last = now
			b.emit(event.Event{Type: event.Progress, Done: now.Done, Failed: now.Failed, Total: now.Total})
		} else if passing && !closed && !told && b.source.stream != nil {
			told = true
			b.emit(event.Event{Type: event.Notice, Text: "no more rows will start; reading the rest of " + b.source.name + " into the record"})
		}
	}
	report()
	done, ticker := make(chan struct{}), time.NewTicker(progressPause)
	go func() {
		for {
			select {
			case <-ticker.C:
				report()
			case <-done:
				return
			}
		}
	}()
	return func() {
		done <- struct{}{}
		ticker.Stop()
		report()
	}
}

// count takes in how a row ended, and holds back the rest if they could only end the same way.
func (b *batch) count(index int, end *event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := &b.tally
	switch end.Status {
	case event.Succeeded:
		t.done++
	case event.Failed:
		t.done++
		t.failed++
		if t.failure.offer(index, end); b.run.steps.Models.Halted() != nil {
			b.holding.Store(true)
		}
		if b.run.FailFast && !end.Reused {
			b.holding.Store(true)
			b.cancel(errFailFast)
		}
	case event.Held:
		t.unfinished++
		if end.Paused.Reason == event.ForBudget {
			b.holding.Store(true)
			index -= maxRows // it comes before any gate: answering those would not help
		}
		t.pause.offer(index, end)
	default:
		t.unfinished++
		t.passed = t.passed || end.Status == event.Pending
	}
	t.sample.add(end)
}

var errFailFast = errors.New("another row failed, and --fail-fast is set")

func (b *batch) ending(ctx context.Context) event.Event {
	t, end := &b.tally, event.Event{Type: event.RunFinished, Status: event.Failed}
	total, _, cut := b.supply.state()
	cancelled := context.Cause(ctx)
	switch halt := b.run.steps.Models.Halted(); {
	case b.broken != nil:
		end.Code, end.Error = event.WriteFailed, b.broken.Error()
	case b.abandons():
		end.Status, end.Error = event.Cancelled, ErrCancelled.Error()
	case b.interrupt.Err() != nil && (t.unfinished > 0 || cut != nil):
		end.Status, end.Error = event.Cancelled, context.Cause(b.interrupt).Error()
		end.Code = event.CodeOf(context.Cause(b.interrupt))
	case cut != nil:
		end.Error = cut.Error()
	case t.failed > 0 && (halt != nil || cancelled != nil):
		end.Cause, end.Error = t.failure.row.Path, fmt.Sprintf("the batch stopped at a failure, with %s left", wording.Plural(t.unfinished, "row"))
	case t.pause.row != nil:
		end.Status, end.Paused = event.Paused, t.pause.row.Paused
	case t.unfinished > 0 && b.run.Sample > 0:
		end.Status, end.Paused = event.Paused, &event.Pause{Reason: event.ForSample, Detail: t.sample.project(total, cmp.Or(b.run.Jobs, DefaultJobs), &b.pace)}
	case t.failed > 0 || t.unfinished > 0:
		end.Error = fmt.Sprintf("%d of %s failed", t.failed+t.unfinished, wording.Plural(total, "row"))
		if t.failure.row != nil {
			end.Cause = t.failure.row.Path
		}
	default:
		if end.Status = event.Succeeded; total == 0 {
			b.run.warn(b.source.name + " has no rows")
		}
	}
	return end
}
