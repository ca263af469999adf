package event

import (
	"sync"
	"time"

	"braidrun/pkg/internal/secret"
)

// Sink receives events in order, one call at a time. It must not change an event, and must not
// emit one. An error ends the run.
type Sink func(*Event) error

// Stream numbers and masks events, once, and hands them to its sinks before Emit returns.
type Stream struct {
	Secrets *secret.Set
	Sinks   []Sink
	Seq     int64 // of the last event; a resumed run goes on from its record
	// Broken is told of the first error of a sink. The other sinks go on receiving events.
	Broken func(error)

	mu  sync.Mutex
	err error
}

// Emit publishes e.
func (s *Stream) Emit(e Event) {
	e.Mask(s.Secrets)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.Type != Delta {
		s.Seq++
	}
	e.Seq, e.Time = s.Seq, time.Now().UTC()
	for _, sink := range s.Sinks {
		if err := sink(&e); err != nil && s.err == nil {
			s.err = err
			if s.Broken != nil {
				s.Broken(err)
			}
		}
	}
}

// Err returns the first error of a sink.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}
