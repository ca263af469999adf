// Package server starts workflows from their triggers: API calls, webhooks, schedules, forms and chats.
//
// Begin at New and Server.Serve. Every trigger ends in Server.accept, which records the run and
// queues it. All that must outlive the process is in the state folder, which several servers may share.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

// The defaults of the limits in Options.
const (
	DefaultMaxRuns      = 64
	DefaultMaxQueue     = 1000
	DefaultMaxBody      = 5 << 20
	DefaultPublicRate   = 10
	DefaultPublicRuns   = 1000
	DefaultPublicBudget = 5
	DefaultDrain        = 30 * time.Second
)

// Options configure a server.
type Options struct {
	Paths    []string // workflow files, and folders of them
	Runner   *runner.Runner
	Settings runner.Settings   // of every run
	Token    string            // the one that names no one
	People   map[string]string // further tokens, by the name of whom each is for
	URL      string            // where people reach the server, for links in notifications; by default its own address
	Hosts    []string          // the names that requests may use, besides localhost and addresses

	MaxRuns, MaxQueue int
	MaxBody           int64 // bytes
	Drain             time.Duration
	Public            PublicLimits

	// Results takes over the rows of a batch and the file of -o, for a run that the command line started.
	// Its result is called once the run has ended or paused.
	Results func(*runner.Run) (finish func(*event.State) error)

	// Log gets a message, which may span lines. It must be safe for concurrent use.
	Log   func(format string, args ...any)
	Quiet bool // runs that succeed are not logged
}

// Server serves the triggers of some workflows.
type Server struct {
	Options
	now      func() time.Time
	patience patience

	catalog  *catalog
	folder   folder
	queue    *queue
	index    *store.Index
	public   publicBudget
	kept     sync.Map // of a session's id to the keptText that its sign-in brought along
	sendings sync.Map // of a digest to the *sending that has it
	secret   string   // signs links and names cookies; it is kept in the state folder
	stateDir string   // absolute, for the commands that pages print
	pages    *pages
	reading  atomic.Int64  // bytes of request bodies that are arriving
	parsing  chan struct{} // bounds the texts that are being parsed
	// cutShort is set by a run that the shutdown stopped, and not by one that was only closing its record.
	cutShort atomic.Bool
	// unrecovered holds the runs that recovery has given up on, until the next start.
	unrecovered map[string]bool
	// expired holds, by run, the deadline that has been acted on.
	expired map[string]time.Time
	// examined holds, by run, what was found of a deadline that its record does not give.
	examined map[string]deadline
}

// patience is how long a client may take.
type patience struct{ header, request, write, idle time.Duration }

// New loads the workflows. It refuses any that could not be run from one of its triggers.
func New(options Options) (*Server, error) {
	s := &Server{Options: options, now: time.Now, parsing: make(chan struct{}, 2), unrecovered: map[string]bool{},
		expired: map[string]time.Time{}, index: store.NewIndex(options.Runner.StateDir),
		patience: patience{header: 10 * time.Second, request: time.Minute, write: 30 * time.Second, idle: 2 * time.Minute}}
	s.queue = &queue{maxRuns: s.MaxRuns, maxWaiting: s.MaxQueue, execute: s.execute, jobs: map[string]*job{}}
	var err error
	if s.catalog, err = newCatalog(&s.Options); err != nil {
		return nil, err
	}
	if s.pages, err = newPages(); err != nil {
		return nil, err
	}
	if s.stateDir, err = filepath.Abs(s.Runner.StateDir); err != nil {
		return nil, err
	}
	if s.folder, err = openFolder(s.Runner.StateDir); err != nil {
		return nil, err
	}
	s.Runner.PublicBudget = s.publicBudget
	s.secret, err = s.folder.secret()
	return s, err
}

// ErrCutShort is the result of Serve if runs had to be stopped.
var ErrCutShort = errors.New("some runs were stopped before their end")

// Serve answers requests until ctx ends. It then starts nothing more, and gives the runs that are
// going until Drain has passed or the runner's Hurry is closed.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{Handler: s.handler(), ReadHeaderTimeout: s.patience.header, ReadTimeout: s.patience.request,
		IdleTimeout: s.patience.idle, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(logWriter(s.Log), "", 0)}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	base := strings.TrimSuffix(cmp.Or(s.URL, "http://"+listener.Addr().String()), "/")
	s.Runner.HowToAnswer = func(run string, _ executor.Question) string { return base + "/runs/" + run }
	s.recoverRuns() // first, so that what was accepted earlier keeps its turn

	var background sync.WaitGroup
	background.Go(func() { everySecond(ctx, s.catalog.reload, restFactor) })
	background.Go(func() { everySecond(ctx, s.recoverRuns, restFactor) })
	background.Go(func() { everySecond(ctx, s.fireSchedules, 0) })
	background.Go(func() { everySecond(ctx, s.expireGates, 0) })
	background.Go(func() { everySecond(ctx, s.keepReplies, restFactor) })
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(impatientListener{listener, s.patience.write}) }()

	var err error
	select {
	case <-ctx.Done():
	case err = <-ended:
		err = fmt.Errorf("cannot take requests: %w", err)
	}
	stop()
	background.Wait()
	return errors.Join(err, s.drain(web))
}

// restFactor keeps a chore that reads many files to a small share of the time.
const restFactor = 30

// everySecond does a chore as each second begins, but rests for factor times as long as it took.
func everySecond(ctx context.Context, chore func(), factor time.Duration) {
	for took := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Add(took * factor).Truncate(time.Second).Add(time.Second))):
		}
		start := time.Now()
		chore()
		took = time.Since(start)
	}
}

// drain keeps the port open to the last, so that callers can read and cancel their runs, and so that
// a new delivery gets a 503.
func (s *Server) drain(web *http.Server) (err error) {
	running, left, idle := s.queue.close()
	for _, j := range left {
		s.setAside(j)
	}
	if running+len(left) > 0 {
		s.Log("stopping: waiting up to %s for %d running; %d queued will run at the next start", s.Drain, running, len(left))
	}
	select {
	case <-idle:
	case <-s.Runner.Hurry:
	case <-time.After(s.Drain):
	}
	s.queue.cancelAll(errShutDown)
	<-idle
	if s.cutShort.Load() {
		err = ErrCutShort
	}
	// Time for the last answers to be written.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		return errors.Join(err, web.Close())
	}
	return err
}

type logWriter func(format string, args ...any)

func (l logWriter) Write(line []byte) (int, error) {
	l("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

// impatientListener drops a client that stops reading. A limit on the whole answer would not do, as
// a run may take hours to give one.
type impatientListener struct {
	net.Listener
	limit time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return impatientConn{tcp, l.limit}, err
	}
	return conn, err
}

type impatientConn struct {
	*net.TCPConn
	limit time.Duration
}

func (c impatientConn) Write(data []byte) (written int, err error) {
	const piece = 256 << 10
	for written < len(data) && err == nil {
		var n int
		err = c.SetWriteDeadline(time.Now().Add(c.limit))
		if err == nil {
			n, err = c.TCPConn.Write(data[written:min(written+piece, len(data))])
		}
		written += n
	}
	return written, err
}
