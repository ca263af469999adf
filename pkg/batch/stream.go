package batch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"braidrun/pkg/batch/rows"
)

// How much of a stream is looked at before its first row runs: what comes in this time, up to this size.
const (
	startWait  = 200 * time.Millisecond
	startBytes = 1 << 20
)

// stream is input that can be read only once. A goroutine reads it, because a read of stdin cannot be interrupted.
type stream struct {
	chunks    chan []byte // closed at the end, once err is set
	err       error
	unread    []byte
	interrupt context.Context
	stopped   context.Context
	stop      func()
	// idle, if set, is called before each read that may have to wait.
	idle func()
}

func newStream(in Input) *stream {
	s := &stream{chunks: make(chan []byte), interrupt: cmp.Or(in.Interrupt, context.Background())}
	s.stopped, s.stop = context.WithCancel(context.Background())
	go func() {
		defer close(s.chunks)
		s.err = cmp.Or(s.feed(in), io.EOF)
	}()
	return s
}

func (s *stream) feed(in Input) error {
	from := in.Stdin
	if in.Name != Stdin {
		file, err := os.Open(in.path()) // a named pipe waits here for its writer
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	_, err := io.Copy(s, from)
	return err
}

// Write passes on what feed reads.
func (s *stream) Write(p []byte) (int, error) {
	select {
	case s.chunks <- bytes.Clone(p):
		return len(p), nil
	case <-s.stopped.Done():
		return 0, io.ErrClosedPipe
	}
}

var errQuiet = errors.New("nothing more has come")

// receive waits for more bytes, but not past a deadline, which may be nil.
func (s *stream) receive(deadline <-chan time.Time) error {
	select {
	case chunk, open := <-s.chunks:
		if !open {
			return s.err
		}
		s.unread = append(s.unread, chunk...)
		return nil
	case <-s.stopped.Done():
		return io.ErrClosedPipe
	case <-deadline:
		return errQuiet
	}
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.idle != nil {
			s.idle()
		}
		if err := s.receive(nil); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// start returns the whole lines that come at once, and leaves them unread. Read reports any fault.
func (s *stream) start() []byte {
	var deadline <-chan time.Time
	for len(s.unread) < startBytes {
		if err := s.receive(deadline); errors.Is(err, io.EOF) {
			return s.unread
		} else if err != nil {
			break
		}
		if deadline == nil && bytes.IndexByte(s.unread, '\n') >= 0 {
			deadline = time.After(startWait)
		}
	}
	if bytes.HasPrefix(s.unread, []byte("[{")) {
		return s.unread // an array may be one line
	}
	return s.unread[:bytes.LastIndexByte(s.unread, '\n')+1]
}

// await reads before the run has started, until it is interrupted.
func (s *stream) await(name string, read func() error) error {
	defer context.AfterFunc(s.interrupt, s.stop)()
	if err := read(); s.interrupt.Err() == nil {
		return err
	}
	return fmt.Errorf("%w while reading %s", context.Cause(s.interrupt), name)
}

// surveyStart opens a stream, and learns what it can from the first rows.
func (s *Source) surveyStart() error {
	return s.stream.await(s.name, func() error {
		start := s.stream.start()
		reader, err := rows.Open(s.stream, s.name, s.options)
		if err != nil {
			return err
		}
		s.open = func() (*rows.Reader, error) { return reader, nil }
		// Any other fault may come from cutting the input here. If it is real, the stream's reader meets it too.
		err = s.survey(func() (*rows.Reader, error) { return rows.Open(bytes.NewReader(start), s.name, s.options) })
		if errors.Is(err, rows.ErrEncoding) {
			return err
		}
		if reader.Columns != nil {
			s.columns, s.required, s.gives = nil, nil, map[string]bool{}
		}
		s.Survey = Survey{}
		s.takeHeader(reader)
		if len(s.columns) == 0 {
			if first := reader.Peek(); first.Err == nil {
				s.note(first.Columns, first.Vars) // it was too long or too slow for the start
			}
		}
		return nil
	})
}
