package executor

import (
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// trail is what the attempts of a step with a retry have finished: calls, and the items, rounds and steps inside it.
type trail struct {
	mu     sync.Mutex
	events []kept
	record *Record // what the attempt in hand may reuse; nil in the first

	idempotent bool // the steps inside may all run again
	undone     bool // a rollback has undone their work, so they must
}

// kept is one piece of finished work.
type kept struct {
	event.Event
	always bool // it stands wherever it is in the trail
	acted  bool // it may have had an effect outside
}

// These start the Name of a CallFinished that records a tool's result, and a message that was delivered.
const (
	toolCall   = "tool"
	notifyCall = "notify"
)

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

// keepCall adds a finished call to the trails around it.
func (s *Scope) keepCall(e event.Event) {
	e.Path = s.Path
	s.keep(kept{Event: e, acted: strings.HasPrefix(e.Name, toolCall), always: strings.HasPrefix(e.Name, notifyCall)})
}

// keepEnd adds the end of a step or a part to the trails around it, if a resume would reuse it.
func (s *Scope) keepEnd(e event.Event) {
	around := s.enclosing()
	if s.isTurn || e.Status != event.Succeeded && (e.Status != event.Failed || !e.Handled) || !around.isRetried() {
		return
	}
	e.Path = s.Path
	acted := e.Status == event.Succeeded && s.Node.RunWhen != workflow.Always && s.work.Observed() && mayAct(s.Node)
	around.keep(kept{Event: e, always: s.listed, acted: acted && !s.listed})
	if s.Node.Undoes {
		around.eachTrail(func(t *trail) { t.undone = true })
	}
}

// mayAct reports whether a step, or one inside it, may have an effect that must not come twice.
func mayAct(n *plan.Node) bool {
	if n.Step.Idempotent {
		return false
	}
	inside := func(p *plan.Plan) bool { return p != nil && slices.ContainsFunc(p.Nodes, mayAct) }
	return n.Uses.Acts || len(n.Uses.Agents)+len(n.Uses.Inline) > 0 || inside(n.Child) || slices.ContainsFunc(n.Bodies, inside)
}

func (s *Scope) keep(k kept) {
	s.eachTrail(func(t *trail) { t.events = append(t.events, k) })
}

func (s *Scope) isRetried() (found bool) {
	s.eachTrail(func(*trail) { found = true })
	return found
}

// eachTrail visits the trail of each step at or around s that may be retried. s may be nil.
func (s *Scope) eachTrail(visit func(*trail)) {
	for at := s; at != nil; at = at.enclosing() {
		if t := at.trail; t != nil {
			t.mu.Lock()
			visit(t)
			t.mu.Unlock()
		}
	}
}

// standing returns the work that the next attempt reuses: finished items, delivered messages, and all up to the
// last tool call or step that may have had an effect. What came later only led to the failure, and is done anew.
func (t *trail) standing() (events []event.Event) {
	usable := func(k kept) bool { return k.Type != event.StepFinished || !t.idempotent && !t.undone }
	last := -1
	for i, k := range t.events {
		if k.acted && usable(k) {
			last = i
		}
	}
	for i, k := range t.events {
		if k.always || i <= last && usable(k) {
			events = append(events, k.Event)
		}
	}
	return events
}

// rewind readies the record for another attempt.
func (s *Scope) rewind() {
	s.Emit(event.Event{Type: event.Forget, Name: event.Inside})
	s.record().forget(s.Path)
	t, record := s.trail, &Record{}
	for _, e := range t.standing() {
		_ = record.Apply(&e) // the fold never fails
		// Forget has voided it in the journal too, where a resume must find it.
		e.Reused = true
		s.frame.x.Events.Emit(e)
	}
	t.events, t.record, t.undone = nil, record, false // what the next attempt reuses comes back by itself
}
