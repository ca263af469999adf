package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// tally is what the rows so far come to.
type tally struct {
	done, failed, unfinished int
	passed                   bool    // some row was not started
	outdated                 []int32 // the ids of such rows that an earlier attempt may have ended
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

// reportProgress emits the counts whenever they have changed, but not for every row of a fast batch.
func (b *Batch) reportProgress() (stop func()) {
	var last event.Count
	var told bool
	report := func(final bool) {
		total, closed, _ := b.supply.state()
		b.mu.Lock()
		defer b.mu.Unlock()
		now := event.Count{Done: b.tally.done, Failed: b.tally.failed, Total: total}
		var pending [][2]int
		if final {
			pending = spans(b.tally.outdated)
		}
		if now != last || pending != nil {
			last = now
			b.emit(event.Event{Type: event.Progress, Done: now.Done, Failed: now.Failed, Total: now.Total, Pending: pending})
		} else if b.tally.passed && !closed && !told && b.Source.stream != nil {
			told = true
			b.emit(event.Event{Type: event.Notice, Text: "no more rows will start; reading the rest of " + b.Source.name + " into the record"})
		}
	}
	report(false)
	done, ticker := make(chan struct{}), time.NewTicker(progressPause)
	go func() {
		for {
			select {
			case <-ticker.C:
				report(false)
			case <-done:
				return
			}
		}
	}()
	return func() {
		done <- struct{}{}
		ticker.Stop()
		report(true)
	}
}

// count reports how a row ended, and holds back the rest if they could only end the same way. It emits
// under the lock, so that a count in the journal covers exactly the rows before it.
func (b *Batch) count(r *row, end *event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if end.Status != event.Pending {
		b.emit(*end)
	}
	t, index := &b.tally, r.index
	switch end.Status {
	case event.Succeeded:
		t.done++
	case event.Failed:
		t.done++
		t.failed++
		t.failure.offer(index, end)
		if b.Runner.Halted() {
			b.holding.Store(true)
		}
		if b.FailFast && !end.Reused {
			b.holding.Store(true)
			b.cancel(errFailFast)
		}
	case event.Held:
		t.unfinished++
		if end.Paused.Reason == event.ForBudget {
			b.holding.Store(true)
			index -= maxRows // sorts first: a spent budget is reported before any gate, as approving would not help
		}
		t.pause.offer(index, end)
	case event.Pending:
		t.unfinished++
		t.passed = true
		b.supply.stall()
		if b.Resume != nil && r.ID < b.Resume.UsedIDs && !r.paused {
			t.outdated = append(t.outdated, int32(r.ID))
		}
	default:
		t.unfinished++
	}
	t.sample.add(end)
}

var errFailFast = errors.New("another row failed, and --fail-fast is set")

func (b *Batch) ending(ctx context.Context) event.Event {
	t, end := &b.tally, event.Event{Type: event.RunFinished, Status: event.Failed}
	total, _, cut := b.supply.state()
	cancelled := context.Cause(ctx)
	switch {
	case b.broken != nil:
		end.Code, end.Error = event.WriteFailed, b.broken.Error()
	case b.cancelled() != nil:
		end.Status, end.Error = event.Cancelled, b.cancelled().Error()
	case b.interrupt.Err() != nil && (t.unfinished > 0 || cut != nil):
		end.Status, end.Error = event.Cancelled, context.Cause(b.interrupt).Error()
		end.Code = event.CodeOf(context.Cause(b.interrupt))
	case cut != nil:
		end.Error = cut.Error()
	case t.failed > 0 && (b.Runner.Halted() || cancelled != nil):
		end.Cause, end.Error = t.failure.row.Path, fmt.Sprintf("the batch stopped at a failure, with %s left", wording.Plural(t.unfinished, "row"))
	case t.pause.row != nil:
		end.Status, end.Paused = event.Paused, t.pause.row.Paused
	case t.unfinished > 0 && b.Sample > 0:
		end.Status, end.Paused = event.Paused, &event.Pause{Reason: event.ForSample, Detail: t.sample.project(total, b.Jobs, &b.pace)}
	case t.failed > 0 || t.unfinished > 0:
		end.Error = fmt.Sprintf("%d of %s failed", t.failed+t.unfinished, wording.Plural(total, "row"))
		if t.failure.row != nil {
			end.Cause = t.failure.row.Path
		}
	default:
		end.Status = event.Succeeded
		if total == 0 {
			b.warn(b.Source.name + " has no rows")
		}
	}
	return end
}
