package executor

import (
	"io"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
)

// lineLimit is the size in bytes at which a line that has not ended is passed on in pieces.
const lineLimit = 64 << 10

// masker masks a stream, holding back only what may be the start of a secret.
type masker struct {
	secrets *secret.Set
	held    string
}

func (m *masker) take(piece string) string {
	text := m.held + piece
	cut := m.secrets.Cut(text)
	m.held = text[cut:]
	return m.secrets.Masked(text[:cut])
}

// Log adds text to the step's log, a line at a time.
func (s *Scope) Log(text string) {
	w := s.LogWriter()
	_, _ = io.WriteString(w, text) // it takes every write
	_ = w.Close()
}

// LogWriter returns a writer to the step's log, for one goroutine. Close passes on the last line.
func (s *Scope) LogWriter() io.WriteCloser {
	return &logWriter{scope: s, masker: masker{secrets: s.frame.x.Events.Secrets}}
}

type logWriter struct {
	scope *Scope
	masker
	line string // masked, and not yet ended
}

func (w *logWriter) Write(p []byte) (int, error) {
	w.pass(w.take(string(p)))
	return len(p), nil
}

func (w *logWriter) pass(text string) {
	for text = w.line + text; ; {
		line, rest, ended := strings.Cut(text, "\n")
		if len(line) > lineLimit {
			cut := lineLimit
			for cut > lineLimit-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
				cut--
			}
			line, rest = text[:cut], text[cut:]
		} else if !ended {
			w.line = line
			return
		}
		w.scope.Emit(event.Event{Type: event.Log, Text: strings.TrimSuffix(line, "\r")})
		text = rest
	}
}

func (w *logWriter) Close() error {
	w.pass(w.secrets.Masked(w.held))
	if w.line != "" {
		w.pass("\n")
	}
	w.held = ""
	return nil
}

// Deltas returns a function, for one goroutine, that passes on a model's reply as it arrives. An
// empty piece drops what came before. A tail that may be the start of a secret is never passed on;
// the step's output has it.
func (s *Scope) Deltas() func(piece string) {
	m := masker{secrets: s.frame.x.Events.Secrets}
	return func(piece string) {
		if piece == "" {
			m.held = ""
		} else if piece = m.take(piece); piece == "" {
			return
		}
		s.Emit(event.Event{Type: event.Delta, Text: piece})
	}
}
