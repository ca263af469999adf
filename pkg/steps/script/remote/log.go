package remote

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/internal/secret"
)

// Sizes in bytes.
const (
	tailSize = 8 << 10  // of the log in a Status
	longLine = 64 << 10 // passed on though it has not ended
	// A result holds the whole log up to these sizes, with blobs and without. Past them, it holds the end.
	keptLog, keptInline = 32 << 20, 256 << 10
)

// workerLog keeps a script's log on the worker, masked and with the caller's paths.
type workerLog struct {
	secrets *secret.Set
	outward func(string) string // turns the worker's paths into the caller's
	most    int

	mu      sync.Mutex
	held    string // a line that has not ended, or what may be the start of a secret
	text    []byte
	dropped int // bytes before text
}

func (j *workerLog) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	text := j.held + string(p)
	end := strings.LastIndexAny(text, "\r\n") + 1 // whole lines, so that no path is cut in two
	if len(text) > longLine+end {
		end = len(text)
	}
	end = j.secrets.Cut(text[:end])
	j.add(text[:end])
	j.held = text[end:]
	return len(p), nil
}

func (j *workerLog) add(text string) {
	j.text = append(j.text, j.secrets.Masked(j.outward(text))...)
	if extra := len(j.text) - j.most; extra > j.most/2 {
		j.dropped += extra
		j.text = slices.Delete(j.text, 0, extra)
	}
}

// tail returns the size of the log so far, and its end.
func (j *workerLog) tail() (int, []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.dropped + len(j.text), slices.Clone(j.text[max(0, len(j.text)-tailSize):])
}

// close returns the size of the whole log, and as much of its end as is kept.
func (j *workerLog) close() (int, string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.add(j.held)
	j.held = ""
	return j.dropped + len(j.text), string(j.text)
}

// follower passes on, at the caller, what a worker says of an attempt. It implements Watcher.
type follower struct {
	Tracker
	log    io.Writer
	try    int
	passed int // bytes of that try's log
}

// Running passes on the part of the log that is new. If the script wrote more than a Status holds,
// the log waits for the result, so that no line is lost or out of order, and only the latest is shown.
func (f *follower) Running(s Status) {
	f.note(s)
	if start := s.LogSize - len(s.LogTail); start <= f.passed {
		f.pass(s)
		return
	}
	lines := bytes.TrimRight(s.LogTail, "\r\n")
	f.Latest(string(lines[bytes.LastIndexAny(lines, "\r\n")+1:]))
}

// ended passes on the rest of the log.
func (f *follower) ended(s Status) {
	f.note(s)
	if lost := s.LogSize - len(s.LogTail) - f.passed; lost > 0 {
		_, _ = fmt.Fprintf(f.log, "(%d bytes of the log are left out, as it is too long to send)\n", lost) // a log takes every write
		f.passed += lost
	}
	f.pass(s)
}

func (f *follower) note(s Status) {
	if s.Try != f.try {
		f.try, f.passed = s.Try, 0
		f.Started(s.Worker)
	}
}

func (f *follower) pass(s Status) {
	if fresh := s.LogSize - f.passed; fresh > 0 {
		_, _ = f.log.Write(s.LogTail[len(s.LogTail)-fresh:]) // a log takes every write
		f.passed = s.LogSize
	}
}
