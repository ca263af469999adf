package executor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/ordered"
)

// Part is the work of one item or round. Its result is recorded, so a resume does not repeat it.
type Part func(ctx context.Context, part *Scope) (string, error)

// Items describes a list for Each.
type Items struct {
	Count int
	Limit int // the most at once; 0 leaves it to the run's slots
	// Private gives each item a copy of the variables. Otherwise, which needs a Limit of 1, what one
	// sets carries to the next and out, and each reads the last one's output as the step's own.
	Private bool
	Locals  func(index int) map[string]string
	// Value and Index name the locals that hold the item and its position. Index may be empty.
	Value, Index string
	// OnFailure, if set, gives the output of an item that failed, and the other items go on.
	OnFailure func(index int, err error) string
}

// errStopped ends a list early after a stop action in an item that succeeded.
var errStopped = errors.New("an item stopped the workflow")

// Each runs the items of a list, and returns their outputs in order. A failure cancels the rest.
// An item that pauses does not: the pause is returned once the others have gone as far as they can.
func (s *Scope) Each(ctx context.Context, items Items, work Part) ([]string, error) {
	s.release()
	if items.Limit == 0 {
		// Items beyond the number of slots would only queue. A kind that takes no slot can have many more.
		items.Limit = cap(s.frame.x.Slots)
		if s.Node.Uses.Waits {
			items.Limit = max(items.Limit, waitingItems)
		}
	}
	t := &tally{scope: s, total: items.Count}
	s.Emit(event.Event{Type: event.Progress, Total: items.Count})
	var list *keys.List
	if s.parent == nil {
		list = s.work.List(s.Node, &s.frame.site, items.Index)
	}
	all := func(yield func(listed) bool) {
		for i := 0; i < items.Count && !t.ending.Load(); i++ {
			item := listed{locals: items.Locals(i)}
			if list != nil {
				item.name = list.Name(item.locals[items.Value])
			}
			if !yield(item) {
				return
			}
		}
	}
	var outputs []string
	err := ordered.Map(ctx, all, items.Limit, func(ctx context.Context, i int, item listed) (*result, error) {
		part := s.part(i, item.locals, items.Private)
		part.listed = true
		if value := item.locals[items.Value]; value != strconv.Itoa(i) {
			part.label = s.labelOf(value)
		}
		if list != nil {
			part.work = list.Item(item.name, part)
		} else {
			part.work = s.work.Part(item.locals, !items.Private)
		}
		r := part.run(ctx, work, items.Private)
		if r.status == event.Failed && items.OnFailure != nil && !r.stopped {
			r = &result{status: event.Succeeded, output: items.OnFailure(i, r.err)}
		}
		return r, t.add(i, r, items.Private)
	}, func(_ int, r *result) error {
		outputs = append(outputs, r.output)
		if r.stopped {
			return errStopped
		}
		return nil
	})
	s.stopped = s.stopped || t.stopped
	if err == nil && t.pause != nil {
		err = t.pause
	}
	if err != nil && !errors.Is(err, errStopped) {
		return nil, err
	}
	return outputs, nil
}

// labelOf returns the start of an item's value, on one line. It is masked first, as a cut would hide a secret.
func (s *Scope) labelOf(value string) string {
	const most = 60
	value = s.frame.x.Events.Secrets.Masked(value)
	start := fmt.Sprintf("%.*s", most, value)
	if len(start) < len(value) {
		start += "…"
	}
	return strings.Join(strings.Fields(start), " ")
}

// listed is an item that is about to start.
type listed struct {
	name   string
	locals map[string]string
}

// waitingItems bounds the goroutines of a list whose items need no slot.
const waitingItems = 1024

// tally follows the items of one list.
type tally struct {
	scope *Scope
	total int
	// ending keeps further items from starting.
	ending atomic.Bool

	mu         sync.Mutex
	done, size int
	stopped    bool
	pause      *event.Pause
	pausedAt   int
}

// add counts an item in, and returns the error that ends the list at once, if there is one.
func (t *tally) add(index int, r *result, independent bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.stopped {
		t.stopped = true
		t.ending.Store(true)
	}
	switch r.status {
	case event.Held:
		pause, _ := errors.AsType[*event.Pause](r.err)
		if t.pause == nil || index < t.pausedAt {
			t.pause, t.pausedAt = pause, index
		}
		if !independent || pause.Reason != event.ForApproval && pause.Reason != event.ForResume {
			t.ending.Store(true)
		}
		return nil
	case event.Cancelled:
		return r.err
	case event.Failed:
		return fmt.Errorf("item %d: %w", index, r.err)
	}
	t.size += len(r.output)
	if t.size > limit.Text {
		return ErrOutputLimit
	}
	t.done++
	t.scope.Emit(event.Event{Type: event.Progress, Done: t.done, Total: t.total})
	return nil
}

// Round runs one round of a loop whose end is not known beforehand. What it sets carries on, even if
// it fails, and its output becomes the step's own. If a resume redoes it, later rounds are redone too.
func (s *Scope) Round(ctx context.Context, index int, locals map[string]string, work Part) (string, error) {
	s.release()
	part := s.part(index, locals, false)
	part.work = s.work.Round(locals)
	r := part.run(ctx, work, false)
	s.stopped = s.stopped || r.stopped
	if r.status == event.Succeeded {
		s.Emit(event.Event{Type: event.Progress, Done: index + 1})
	}
	return r.output, r.err
}

// Turn runs a piece of a kind's work under a name of its own, which views show below the step. Turns
// may run at once, and what one sets is dropped. A resume enters each again, and reuses what it has
// recorded with Once.
func (s *Scope) Turn(ctx context.Context, name string, work Part) (string, error) {
	turn := &Scope{Node: s.Node, Path: event.Child(s.Path, name), frame: s.frame, parent: s, place: s.Place(), work: s.work.Turn(), isTurn: true}
	r := &result{}
	turn.begin()
	turn.conclude(ctx, r, func(ctx context.Context) (string, error) { return work(ctx, turn) })
	return r.output, r.err
}

// With returns a scope for reading only, which also sees the locals of a round that is yet to start.
func (s *Scope) With(locals map[string]string) *Scope {
	return &Scope{Node: s.Node, Path: s.Path, frame: s.frame, parent: s, place: s.Place(), locals: locals, work: s.work}
}

// Stopped reports whether a stop action in a body has ended the workflow. No round should follow it.
func (s *Scope) Stopped() bool { return s.stopped }

func (s *Scope) part(index int, locals map[string]string, private bool) *Scope {
	part := &Scope{Node: s.Node, Path: event.Item(s.Path, index), frame: s.frame, parent: s, place: s.Place(), locals: locals}
	if private {
		part.place = event.Item(part.place, index)
	}
	return part
}

func (s *Scope) run(ctx context.Context, work Part, private bool) *result {
	r := &result{}
	s.open()
	s.conclude(ctx, r, func(ctx context.Context) (string, error) { return work(ctx, s) })
	if whole := s.parent; !private {
		putAll(&whole.vars, r.vars)
		putAll(&whole.outputs, r.outputs)
		whole.routes, whole.response = r.routes, r.response
		whole.work.Follow(r.token)
		if r.status == event.Succeeded {
			whole.SetOutput("", r.output)
		}
	}
	return r
}
