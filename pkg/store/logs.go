package store

import (
	"fmt"

	"braidrun/pkg/event"
)

// The most log that is recorded, in bytes, so that a script that logs without end cannot fill the disk.
const (
	stepLogLimit = 32 << 20
	runLogLimit  = 1 << 30
	lineOverhead = 80 // what the journal adds to a line of log besides its path
)

type logLimit struct {
	running map[string]int // bytes by path
	total   int
	note    string // about the first log that was cut
}

// admit returns what to record for e: e itself, the line that says that a log is cut here, or nil.
func (l *logLimit) admit(e *event.Event) *event.Event {
	if e.Type == event.StepFinished {
		delete(l.running, e.Path)
	}
	if e.Type != event.Log && e.Type != event.Stdout {
		return e
	}
	if l.running == nil {
		l.running = map[string]int{}
	}
	if l.running[e.Path] > stepLogLimit {
		return nil
	}
	size := len(e.Text) + len(e.Path) + lineOverhead
	if e.Type == event.Stdout && l.running[e.Path]+size > stepLogLimit/2 {
		return nil // it is only a preview, and must leave room for the log
	}
	var passed string
	l.running[e.Path] += size
	switch {
	case l.running[e.Path] > stepLogLimit:
		passed = fmt.Sprintf("%d MiB a step", stepLogLimit>>20)
	case l.total+size > runLogLimit:
		passed = fmt.Sprintf("%d MiB a run", runLogLimit>>20)
		l.running[e.Path] = stepLogLimit + 1
	default:
		l.total += size
		return e
	}
	if l.note == "" {
		l.note = "the record lacks the end of the log of " + e.Path + ": it keeps at most " + passed
	}
	return &event.Event{Seq: e.Seq, Time: e.Time, Type: event.Log, Path: e.Path,
		Text: "[braidrun: the rest of this log is not recorded; the limit is " + passed + "]"}
}

// LogCut returns a warning if some log was too long to record, and else "".
func (r *Run) LogCut() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.note
}
