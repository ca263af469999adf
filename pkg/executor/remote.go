package executor

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
)

// away is an attempt that was sent to a worker, and whose result no step has taken in.
type away struct {
	seq      int64
	id, hash string
}

// FollowAttempts reports whether an event opens or closes an attempt on a worker at its path. A
// cancelled step closes none: its attempt may have finished before the cancel reached it.
func FollowAttempts(e *event.Event) (opens, closes bool) {
	ended := e.Type == event.StepFinished && e.Hash != "" && (e.Status == event.Succeeded || e.Status == event.Failed)
	return e.Type == event.AttemptSent, ended || e.Type == event.StepRetrying
}

// noteAway is called with the record locked.
func (r *Record) noteAway(e *event.Event) {
	switch opens, closes := FollowAttempts(e); {
	case opens:
		r.away[e.Path] = away{r.seq, e.Name, e.Hash}
	case closes:
		delete(r.away, e.Path)
	}
}

func (r *Record) isAway(path string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.away[path].id != ""
}

// attemptKey covers the step's key, the files that it is handed, and values.
func (s *Scope) attemptKey(values string) keys.Key {
	return s.work.Call(fmt.Sprint(s.work.Handed().Files) + values)
}

// EarlierAttempt returns the id of an attempt at this step that the run left with a worker, or "", and
// whether it is the same work. It returns each attempt once, so that a retry sends a new one.
func (s *Scope) EarlierAttempt(values string) (id string, same bool) {
	r := s.frame.record
	if r == nil {
		return "", false
	}
	r.mu.Lock()
	sent := r.away[s.Path]
	delete(r.away, s.Path)
	void := r.void(s.Path, sent.seq)
	r.mu.Unlock()
	return sent.id, sent.id != "" && !void && s.attemptKey(values).Change(sent.hash, r.Keep) == ""
}

// SendAttempt records that an attempt is about to go to the workers of a label, and returns its id.
// The id holds a token besides the key, as two projects may each have a run of the same name.
func (s *Scope) SendAttempt(runID, label, values string) string {
	key := s.attemptKey(values).String()
	path := strings.ToValidUTF8(s.frame.x.Events.Secrets.Masked(s.Path), "?")
	id := fmt.Sprintf("%s/%.100s/%s", runID, path, keys.Digest(s.Path, key, rand.Text()))
	s.Emit(event.Event{Type: event.AttemptSent, Name: id, Text: label, Hash: key})
	return id
}

// HandOverTimeLimit stops the clock of the running attempt, and returns its limit, or 0, for a
// worker to apply. So the time in a queue does not count.
func (s *Scope) HandOverTimeLimit(ctx context.Context) time.Duration {
	d := s.timeLimit()
	if l, _ := ctx.Value(limitKey{}).(*timeLimit); d > 0 && l != nil {
		l.timer.Stop()
	}
	return d
}
