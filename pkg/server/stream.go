package server

import (
	"io"
	"net/http"
	"sync"
	"time"

	"braidrun/pkg/internal/jsontext"
)

const (
	// backlogLimit is how far a client may fall behind, in bytes, before its stream is ended.
	backlogLimit = 32 << 20
	// heartbeat keeps a proxy from closing a stream that is silent.
	heartbeat = 15 * time.Second
)

// stream carries server-sent events from a run to a client, and never makes the run wait.
type stream struct {
	mu      sync.Mutex
	backlog []byte
	ended   bool
	wake    chan struct{}
}

func newStream() *stream { return &stream{wake: make(chan struct{}, 1)} }

func (s *stream) send(name string, value any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil
	}
	if len(s.backlog) > backlogLimit {
		s.ended, name, value = true, "error", map[string]string{"error": "the client reads too slowly; the run goes on"}
	}
	data, err := jsontext.Marshal(value)
	if err != nil {
		return err
	}
	s.backlog = append(s.backlog, "event: "+name+"\ndata: "+data+"\n\n"...)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// take empties the backlog. With end set, nothing more is added to it.
func (s *stream) take(end bool) (backlog []byte, ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog, s.backlog, s.ended = s.backlog, nil, s.ended || end
	return backlog, s.ended
}

// relay writes the events as they come. The last, once the job is done, is called "result".
func (s *stream) relay(w http.ResponseWriter, r *http.Request, j *job, result func() any) {
	defer s.take(true)
	w.Header().Set("Content-Type", streamType)
	w.Header().Set("X-Accel-Buffering", "no")
	pulse := time.NewTicker(heartbeat)
	defer pulse.Stop()
	for last := false; ; {
		backlog, ended := s.take(last)
		if _, err := w.Write(backlog); err != nil || http.NewResponseController(w).Flush() != nil || ended {
			return
		}
		select {
		case <-s.wake:
		case <-pulse.C:
			_, _ = io.WriteString(w, ":\n\n") // the next flush notices a client that has gone
		case <-j.done:
			last = true
			_ = s.send("result", result()) // without a result, the client knows that the stream was cut
		case <-r.Context().Done():
			return
		}
	}
}
