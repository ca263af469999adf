package executor

import (
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/event"
)

// trail is what the attempts of a step with a retry have finished: calls, and the items of lists.
type trail struct {
	mu     sync.Mutex
	events []event.Event
	record *Record // what the attempt in hand may reuse; nil in the first
}

// toolCall starts the Name of a CallFinished that records a tool's result.
const toolCall = "tool"

// enclosing returns the scope whose work this one is a part of, or nil.
func (s *Scope) enclosing() *Scope {
	switch {
	case s.parent != nil:
		return s.parent
	case s.frame.outer != nil:
		return s.frame.outer
	}
	return s.frame.caller
}

// record returns the finished work that the scope may reuse: that of the last attempt of a step that
// is being retried, else that of earlier attempts at the run.
func (s *Scope) record() *Record {
	for at := s; at != nil; at = at.enclosing() {
		if at.trail != nil && at.trail.record != nil {
			return at.trail.record
		}
	}
	return s.frame.record
}

// keepForRetry adds finished work to the trail of each step around it that may be retried.
func (s *Scope) keepForRetry(path string, e event.Event) {
	e.Path = path
	for at := s; at != nil; at = at.enclosing() {
		if t := at.trail; t != nil {
			t.mu.Lock()
			t.events = append(t.events, e)
			t.mu.Unlock()
		}
	}
}

// rewind readies the record for another attempt. Finished items stand, and so do the calls up to the
// last one of a tool, which may have had an effect. Later calls only led to the failure, and are made anew.
func (s *Scope) rewind() {
	s.Emit(event.Event{Type: event.Forget, Name: event.Inside})
	s.record().forget(s.Path)
	t, record := s.trail, &Record{}
	lastTool := -1
	for i, e := range t.events {
		if e.Type == event.CallFinished && strings.HasPrefix(e.Name, toolCall) {
			lastTool = i
		}
	}
	later := slices.DeleteFunc(t.events[lastTool+1:], func(e event.Event) bool { return e.Type == event.CallFinished })
	kept := t.events[:lastTool+1+len(later)]
	for _, e := range kept {
		_ = record.Apply(&e) // the fold never fails
		// Forget has voided it in the journal too, where a resume must find it.
		e.Reused = true
		s.frame.x.Events.Emit(e)
	}
	t.events, t.record = nil, record // what the next attempt reuses comes back by itself
}
