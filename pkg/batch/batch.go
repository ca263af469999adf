// Package batch runs a workflow once for each row of an input, and gives the results in order.
//
// Begin at Open, which looks at the input, then Batch.Execute. The package knows no executor and no
// journal: a Runner does the work of one row.
package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/ordered"
)

const (
	progressPause = 100 * time.Millisecond
	waitingBytes  = 1 << 20 // of lines that wait in memory for an earlier row
)

// Printer takes a batch's result.
type Printer struct {
	// Row gets each row in input order, one call at a time. An error ends the run.
	Row func(*Result) error
	// Started leaves out the rows that were not started.
	Started bool
}

// Runner does the work of one row.
type Runner interface {
	// Prepare returns the work of the row with this id and these cells, or why the row cannot run.
	Prepare(id int, cells map[string]string) (Work, error)
	// Halted reports whether every further row is sure to fail, as it is after a bad key.
	Halted() bool
}

// Work is one row, ready to run. An error of its methods is the record's, and ends the batch.
type Work interface {
	// Variables returns those that the row starts with.
	Variables() map[string]string
	// Earlier returns the event with which an earlier attempt ended the row, or nil, and whether it
	// can be reused.
	Earlier() (end *event.Event, reusable bool, err error)
	// Run runs the row, and returns the event that ends it. It first shows replay the events of the
	// row's earlier attempts.
	Run(ctx context.Context, replay func(*event.Event)) (*event.Event, error)
}

// Config is what a batch is made from.
type Config struct {
	Source  *Source
	Runner  Runner
	Printer Printer
	Events  *event.Stream
	// Unmask restores the secrets in a row's cells, which are kept masked.
	Unmask func(*event.Event) error

	RunID, Dir string // Dir is the run's folder
	Jobs       int    // rows at once
	Sample     int    // if above 0, only so many rows start
	FailFast   bool
	Resume     *Resume // nil in a new run
}

// Resume is what a batch that goes on knows of its earlier attempts.
type Resume struct {
	// UsedIDs is one more than the highest id of a row in the journal.
	UsedIDs int
	// Answered is the path of a gate that is being answered, if any. Its row starts in any case.
	Answered string
	// Cancelled, if set, is why the batch is being ended. Only paused rows start, to clean up.
	Cancelled error
}

// Batch runs each row under the path of its id. Only the running rows are in memory: the input
// waits in the spool, and results that are ahead of their turn in a queue.
type Batch struct {
	Config
	supply supply
	// interrupt is the run's context. cancel ends only that of the rows.
	interrupt  context.Context
	cancel     context.CancelCauseFunc
	broken     error // what kept rows from being printed
	warnMasked sync.Once
	bills      sync.Map // of a running row's id to its *bill
	// holding keeps further rows from starting. They are still printed, as pending.
	holding atomic.Bool

	pace pace // only Charge writes it

	mu    sync.Mutex
	tally tally
}

func (b *Batch) warn(text string) { b.emit(event.Event{Type: event.Warning, Text: text}) }

func (b *Batch) emit(e event.Event) { b.Events.Emit(e) }

// Execute goes through every row, and returns the event that ends the run. Its error is what kept
// rows from being printed. Put Charge among the sinks of Events first.
func (b *Batch) Execute(ctx context.Context) (event.Event, error) {
	b.interrupt = ctx
	ctx, b.cancel = context.WithCancelCause(ctx)
	defer b.cancel(nil)
	for _, text := range b.Source.Warnings {
		b.warn(text)
	}
	// The input is read on after --fail-fast, so that the record has every row.
	reading, stopReading := context.WithCancelCause(b.interrupt)
	defer stopReading(nil)
	wait := b.stock(reading)
	stop := b.reportProgress()
	b.broken = b.sweep(ctx, stopReading)
	b.supply.stall()
	wait()
	stop()
	return b.ending(ctx), b.broken
}

var errEnough = errors.New("no more rows are wanted")

// sweep runs and prints the spool's rows. An error is one that leaves rows unprinted.
func (b *Batch) sweep(ctx context.Context, stopReading context.CancelCauseFunc) error {
	queue := &ordered.Queue{Dir: b.Dir, Memory: waitingBytes, Emit: func(line string) error {
		if line == "" {
			return nil
		}
		var result Result
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			return err
		}
		return b.Printer.Row(&result)
	}}
	defer queue.Close()
	var unread error
	all := func(yield func(inputRow) bool) {
		wanted := 0
		more := func() bool { wanted++; return b.supply.has(wanted) }
		_, unread = readSpool(b.spool(), more, func(row inputRow) error {
			b.supply.take(row.size)
			if !yield(row) {
				return errEnough
			}
			return nil
		})
	}
	// Not under ctx: a cancelled batch still prints every row.
	err := ordered.Map(context.Background(), all, b.Jobs, func(_ context.Context, index int, row inputRow) (struct{}, error) {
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
