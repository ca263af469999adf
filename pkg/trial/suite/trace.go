package suite

import (
	"slices"
	"strings"

	"braidrun/pkg/event"
)

// trace is what a case's run did: a fold of its events.
type trace struct {
	steps    *stepIndex
	end      *event.Event
	finished map[string]*event.Event // the last of each path
	inputs   []*event.Event
	requests []*event.Event // that were withheld
	messages []*event.Event // likewise
	rejected map[string]bool
}

func newTrace(steps *stepIndex) *trace {
	return &trace{steps: steps, finished: map[string]*event.Event{}, rejected: map[string]bool{}}
}

// apply is an event.Sink.
func (t *trace) apply(e *event.Event) error {
	switch {
	case e.Type == event.RunFinished:
		t.end = e
	case e.Type == event.StepFinished:
		t.finished[e.Path] = e
	case e.Type == event.StepInput:
		t.inputs = append(t.inputs, e)
	case e.Type == event.ApprovalDecided:
		t.rejected[e.Path] = !e.Decision.Approved
	case e.Code == event.RequestWithheld:
		t.requests = append(t.requests, e)
	case e.Code == event.MessageWithheld:
		t.messages = append(t.messages, e)
	}
	return nil
}

// endings returns how the step that a word means ended, each time that it was reached, by path.
func (t *trace) endings(word string) (found []*event.Event) {
	wantsItem := t.steps.picksItem(word) && event.IsItem(word)
	for path, e := range t.finished {
		if event.IsItem(path) == wantsItem && t.steps.means(word, path) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *event.Event) int { return strings.Compare(a.Path, b.Path) })
	return found
}

// ran reports whether a step did its work. One whose approval was refused has failed without doing it.
func (t *trace) ran(e *event.Event) bool {
	return (e.Status == event.Succeeded || e.Status == event.Failed) && !t.rejected[e.Path]
}

// began is ran, or a start that was cut short.
func (t *trace) began(e *event.Event) bool {
	return t.ran(e) || e.Attempt > 0 && e.Status == event.Cancelled
}
