package executor

import (
	"math"
	"sync"
	"time"

	"braidrun/pkg/event"
)

// Record is what earlier attempts at a run finished. Fold their events in with Apply, secrets
// restored. The zero value is empty.
type Record struct {
	// Keep continues a paused run with nothing redone: failures stand, and so does work whose
	// environment or model has changed.
	Keep bool

	mu        sync.RWMutex
	seq       int64
	steps     map[string]*finished
	items     map[callKey]*finished // by their step's path and their name, which outlasts their position
	calls     map[callKey]call
	gates     map[string]gate
	forgotten map[string]int64 // by path: all at or below it that is older is void
	reopened  map[string]int64 // by path: something below it was forgotten
}

// finished is the last that is known of a step, an item or a round.
type finished struct {
	seq         int64
	path        string
	status      event.Status
	hash, token string
	output, err string
	effects
	handled    bool
	attempts   int
	durationMS int64
}

type callKey struct{ path, name string }

type call struct {
	seq          int64
	hash, output string
}

type gate struct {
	seq      int64
	hash     string
	asked    time.Time
	decision *event.Decision
}

// Apply folds in one event. It is an event.Sink.
func (r *Record) Apply(e *event.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seq++; r.steps == nil {
		r.steps, r.calls, r.gates, r.forgotten = map[string]*finished{}, map[callKey]call{}, map[string]gate{}, map[string]int64{}
		r.items, r.reopened = map[callKey]*finished{}, map[string]int64{}
	}
	switch e.Type {
	case event.StepStarted:
		r.note(e, &finished{status: event.Running})
	case event.StepFinished:
		r.finish(e)
	case event.Unhandled:
		if done := r.steps[e.Path]; done != nil {
			done.handled = false
		}
	case event.CallFinished:
		r.calls[callKey{e.Path, e.Name}] = call{r.seq, e.Hash, e.Output}
	case event.ApprovalAsked:
		if g := r.gates[e.Path]; g.hash != e.Hash || g.decision != nil || r.void(event.Parent(e.Path), g.seq) {
			r.gates[e.Path] = gate{seq: r.seq, hash: e.Hash, asked: e.Time}
		}
	case event.ApprovalDecided:
		r.gates[e.Path] = gate{seq: r.seq, hash: e.Hash, decision: e.Decision}
	case event.Forget:
		r.forgotten[e.Path] = r.seq
		if e.Name != event.Inside {
			delete(r.gates, e.Path)
		}
		// The steps around it have to be entered again, to get to it.
		for path := event.Parent(e.Path); path != ""; path = event.Parent(path) {
			r.reopened[path] = r.seq
		}
	}
	return nil
}

func (r *Record) note(e *event.Event, done *finished) {
	done.seq, done.path, r.steps[e.Path] = r.seq, e.Path, done
	if e.Name != "" {
		r.items[callKey{event.Parent(e.Path), e.Name}] = done
	}
}

func (r *Record) finish(e *event.Event) {
	if e.Hash == "" {
		return // it did not start this time, so what it did earlier stands
	}
	r.note(e, &finished{status: e.Status, hash: e.Hash, token: e.Token, output: e.Output, err: e.Error,
		effects: effects{e.Vars, e.Outputs, e.Chosen, e.Response, e.Stopped}, handled: e.Handled, attempts: e.Attempt, durationMS: e.DurationMS})
	if e.Status == event.Failed && r.gates[e.Path].decision == nil {
		delete(r.gates, e.Path) // it expired, and a resume asks afresh
	}
}

// void reports whether a Forget of path, or of one above it, came after seq.
func (r *Record) void(path string, seq int64) bool {
	for ; len(r.forgotten) > 0; path = event.Parent(path) {
		if r.forgotten[path] > seq {
			return true
		}
		if path == "" {
			break
		}
	}
	return false
}

func (r *Record) gate(path string) (gate, bool) {
	if r == nil {
		return gate{}, false
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if g, ok := r.gates[path]; ok && !r.void(event.Parent(path), g.seq) {
		return g, true
	}
	return gate{}, false
}

func (r *Record) rejected(path string) bool {
	g, _ := r.gate(path)
	return g.decision != nil && !g.decision.Approved
}

// recall returns the recorded result of a step or part if it still holds. If not, it says why the
// step runs again.
func (s *Scope) recall() *finished {
	r := s.frame.record
	if r == nil {
		return nil
	}
	r.mu.RLock()
	done := r.steps[s.Path]
	if s.item != "" {
		done = r.items[callKey{s.parent.Path, s.item}]
	}
	void := done == nil || r.void(done.path, done.seq) || r.reopened[done.path] > done.seq
	r.mu.RUnlock()
	if void {
		return nil
	}
	why := s.key.change(done.hash, r.Keep)
	if why != "" && s.sealedKey().change(done.hash, r.Keep) == "" {
		why = ""
	}
	// A round that failed is entered again: what went on inside it decides what follows.
	stands := done.status == event.Succeeded || done.status == event.Failed && (done.handled || r.Keep) && s.parent == nil
	switch {
	case done.status == event.Running || done.status == event.Cancelled:
		if g, asked := r.gate(s.Path); !asked || g.decision != nil { // at its gate, it had done nothing yet
			s.sayInterrupted()
		}
	case why == "" && stands:
		return done
	case s.frame.path != "" || s.parent != nil || done.status == event.Held:
	case why != "":
		s.Notice("running again: %s", why)
	case done.status == event.Failed && !r.rejected(s.Path):
		s.Notice("running again: it failed")
	}
	return nil
}

func (s *Scope) sayInterrupted() {
	step := s.Node.Step
	inParts := s.parent == nil && (step.Iterate != nil || step.Parallel != nil || step.Repeat != nil)
	switch {
	case !step.Idempotent && !s.Node.Uses.Waits && !inParts:
		s.Warn("running again, though it was interrupted and is not marked idempotent: it may have done part of its work")
	case s.frame.path == "" && s.parent == nil:
		s.Notice("running again: it was interrupted")
	}
}

// Once returns what work gave in an earlier attempt at the run, or runs it and records the result.
// name tells the calls of one scope apart, and inputs is all that the result depends on besides the
// step's own definition and reads.
func (s *Scope) Once(name, inputs string, work func() (string, error)) (string, error) {
	x, k := s.frame.x, s.key
	k.inputs = digest(k.inputs, x.portable(inputs))
	if r := s.frame.record; r != nil {
		r.mu.RLock()
		c, ok := r.calls[callKey{s.Path, name}]
		ok = ok && !r.void(s.Path, c.seq)
		r.mu.RUnlock()
		if ok && k.change(c.hash, r.Keep) == "" {
			s.Observe() // it may have been a tool's call
			return c.output, nil
		}
	}
	output, err := work()
	if err == nil {
		s.Emit(event.Event{Type: event.CallFinished, Name: name, Hash: k.String(), Output: output})
	}
	return output, err
}

// Forget voids the calls, items and nested steps recorded under the scope. A kind calls it before a
// failure that replaying them could only repeat, such as answers that never fit.
func (s *Scope) Forget() {
	s.Emit(event.Event{Type: event.Forget, Name: event.Inside})
	if r := s.frame.record; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.forgotten != nil {
			r.forgotten[s.Path] = math.MaxInt64
		}
	}
}
