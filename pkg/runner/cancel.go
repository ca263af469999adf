package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/plan"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

const cancelPoll = 20 * time.Millisecond

// errNoCleanUp ends the reopening of a run that has been cancelled without being executed.
var errNoCleanUp = errors.New("nothing to clean up")

// Cancel ends a run. A live one is asked to stop, and waited for. A paused one with `run_when: always`
// steps is returned, and its Execute runs just those; for any other the result is nil.
func (r *Runner) Cancel(ctx context.Context, req Resumption) (*Run, error) {
	record := req.Record
	if live, err := record.Live(); err != nil {
		return nil, err
	} else if live {
		return nil, stopLive(ctx, record)
	}
	run, err := r.reopen(req, func(state *resumed) error {
		p := state.past
		state.keep, state.abandon = true, true
		if p.status == event.Paused || p.status == store.Dead {
			if err := r.cancelAway(p); err != nil {
				return err
			}
		}
		switch p.status {
		case event.Paused:
			if p.saved.cleansUp() {
				return nil
			}
		case event.Pending, store.Dead:
		default:
			return fmt.Errorf("run %s has ended already: its status is %s", record.ID, p.status)
		}
		if err := p.markCancelled(); err != nil {
			return err
		}
		return errNoCleanUp
	})
	if err == errNoCleanUp { //nolint:errorlint // if another error was joined to it, that one must be reported
		return nil, nil
	}
	return run, err
}

func stopLive(ctx context.Context, record store.Record) error {
	for live := true; live; {
		// Asked again each time: a resume that is just starting withdraws an earlier request.
		if err := record.RequestCancel(); err != nil {
			return err
		}
		err := backoff.Sleep(ctx, cancelPoll)
		if err == nil {
			live, err = record.Live()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cleansUp reports whether the recorded workflow has clean-up steps.
func (s *saved) cleansUp() (found bool) {
	if p := s.maskedPlan(); p != nil {
		p.Walk(func(n *plan.Node) { found = found || n.RunWhen == workflow.Always })
	}
	return found
}

func (p *past) markCancelled() error {
	var events []event.Event
	for _, path := range slices.Sorted(maps.Keys(p.gates)) {
		events = append(events, event.Event{Type: event.StepFinished, Path: path, Status: event.Cancelled, Reason: ErrCancelled.Error()})
	}
	stream := event.Stream{Secrets: &secret.Set{}, Sinks: []event.Sink{p.record.Append}, Seq: p.seq}
	for _, e := range append(events, event.Event{Type: event.RunFinished, Status: event.Cancelled, Error: ErrCancelled.Error()}) {
		stream.Emit(e)
	}
	return stream.Err()
}
