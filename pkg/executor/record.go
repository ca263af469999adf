package executor

import (
	"maps"
	"math"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
)

// Record is what earlier attempts at a run finished. Fold their events in with Apply, secrets
// restored. The zero value is empty.
type Record struct {
	// Keep continues a paused run with nothing redone: failures stand, and so does work whose
	// environment or model has changed.
	Keep bool
	// Postpone leaves a step that was interrupted, and is not idempotent, for a later resume.
	Postpone bool

	mu        sync.RWMutex
	seq       int64
	steps     map[string]*finished
	items     map[callKey]*finished // by their step's path and their name, so that one that moved is found
	calls     map[callKey]call
	gates     map[string]gate
	away      map[string]away  // by path
	forgotten map[string]int64 // by path, the seq of its Forget: older events at or below it are void
	reopened  map[string]int64 // by path, the seq of the last Forget below it
}

// finished is the last that is known of a step, an item or a round.
type finished struct {
	seq         int64
	path        string
	status      event.Status
	hash, token string
	output, err string
	code        event.Code // of err
	effects
	handed     keys.Handed
	handled    bool
	attempts   int
	durationMS int64
}

type callKey struct{ path, name string }

type call struct {
	seq          int64
	hash, output string
	handed       keys.Handed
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
	r.seq++
	if r.steps == nil {
		r.steps, r.calls, r.gates, r.forgotten = map[string]*finished{}, map[callKey]call{}, map[string]gate{}, map[string]int64{}
		r.items, r.reopened, r.away = map[callKey]*finished{}, map[string]int64{}, map[string]away{}
	}
	r.noteAway(e)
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
		r.calls[callKey{e.Path, e.Name}] = call{r.seq, e.Hash, e.Output, keys.Handed{Files: e.Files}}
	case event.ApprovalAsked:
		if g := r.gates[e.Path]; g.hash != e.Hash || g.decision != nil || r.void(event.Parent(e.Path), g.seq) {
			r.gates[e.Path] = gate{seq: r.seq, hash: e.Hash, asked: e.Time}
		}
	case event.ApprovalDecided:
		r.gates[e.Path] = gate{seq: r.seq, hash: e.Hash, decision: e.Decision}
	case event.Forget:
		if e.Name == event.Replies {
			r.forgetReplies(e.Path)
			break
		}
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
	r.note(e, &finished{status: e.Status, hash: e.Hash, token: e.Token, output: e.Output, err: e.Error, code: e.Code,
		effects: effects{joinVariables(e.Vars, e.Missed), e.Outputs, e.Chosen, e.Response, e.Stopped}, handed: keys.Handed{Files: e.Files, Stubs: e.Stubs},
		handled: e.Handled, attempts: e.Attempt, durationMS: e.DurationMS})
	if e.Status == event.Failed && r.gates[e.Path].decision == nil {
		delete(r.gates, e.Path) // it expired, and a resume asks afresh
	}
}

// forgetReplies voids the calls at and below path that came after the last call of a tool.
func (r *Record) forgetReplies(path string) {
	var lastTool int64
	for key, c := range r.calls {
		if event.Within(key.path, path) && strings.HasPrefix(key.name, toolCall) {
			lastTool = max(lastTool, c.seq)
		}
	}
	maps.DeleteFunc(r.calls, func(key callKey, c call) bool { return c.seq > lastTool && event.Within(key.path, path) })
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

// find returns what is recorded of the work at path, or with a name, of that item of the same list.
// It returns nil if there is nothing, or if it was forgotten.
func (r *Record) find(path, name string) *finished {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	done := r.steps[path]
	if name != "" {
		done = r.items[callKey{event.Parent(path), name}]
	}
	if done == nil || r.void(done.path, done.seq) || r.reopened[done.path] > done.seq {
		return nil
	}
	return done
}

// call returns a call that was made under the same key.
func (r *Record) call(path, name string, key keys.Key) (call, bool) {
	if r == nil {
		return call{}, false
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	c, ok := r.calls[callKey{path, name}]
	return c, ok && !r.void(path, c.seq) && key.Change(c.hash, r.Keep) == ""
}

// forget voids all that is recorded at and below path.
func (r *Record) forget(path string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forgotten != nil {
		r.forgotten[path] = math.MaxInt64
	}
}
