package executor

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
)

const (
	stdoutPause = 500 * time.Millisecond // between two events
	stdoutLimit = 16 << 10               // bytes in one; the earlier ones are skipped
)

// StdoutWatch reports what a running script prints, a little at a time. A script that ends quickly
// costs no event: its output has it all.
type StdoutWatch struct {
	scope *Scope

	mu      sync.Mutex
	masker  masker
	raw     []byte // not yet masked, which is put off in case it is never shown
	masked  string
	skipped bool
	timer   *time.Timer // set while there is something to report
	ended   bool
}

// WatchStdout returns a writer for a copy of a script's stdout. Call its End.
func (s *Scope) WatchStdout() *StdoutWatch {
	return &StdoutWatch{scope: s, masker: masker{secrets: s.frame.x.Events.Secrets}}
}

func (w *StdoutWatch) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.raw = append(w.raw, p...)
	if len(w.raw) > 4*stdoutLimit {
		w.mask()
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(stdoutPause, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.timer = nil
			if !w.ended {
				w.report()
			}
		})
	}
	return len(p), nil
}

// mask comes before any cut, which could leave half of a secret that no one would know.
func (w *StdoutWatch) mask() {
	w.masked += w.masker.take(string(w.raw))
	w.raw = w.raw[:0]
	if extra := len(w.masked) - stdoutLimit; extra > 0 {
		w.masked, w.skipped = w.masked[extra:], true
	}
}

// report passes on whole lines, or a line that has not ended if there is nothing else.
func (w *StdoutWatch) report() {
	var rest []byte
	if end := bytes.LastIndexByte(w.raw, '\n'); end >= 0 && !w.ended {
		w.raw, rest = w.raw[:end+1], bytes.Clone(w.raw[end+1:])
	}
	w.mask()
	text := strings.ToValidUTF8(strings.TrimSuffix(w.masked, "\n"), "")
	if w.skipped {
		text = "[…]" + text
	}
	w.raw, w.masked, w.skipped = rest, "", false
	if text != "" {
		w.scope.Emit(event.Event{Type: event.Stdout, Text: text})
	}
}

// End stops the reports. A script that was cut short has no output, so the rest of what it printed is reported.
func (w *StdoutWatch) End(cutShort bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	if w.timer != nil {
		w.timer.Stop()
	}
	if cutShort {
		w.report()
	}
}
