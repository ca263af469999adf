package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

const (
	// grace is how long a group has between the first signal and the kill.
	grace = 10 * time.Second
	// linger is how long output is still taken after a command has exited while something holds its
	// streams. It is there for filters such as `exec > >(tee log)`, which end just after the script.
	linger = 250 * time.Millisecond
	// shortage is how long a start is retried while descriptors or processes have run out.
	shortage = time.Minute
)

// Supervisor runs the commands of one run. It costs nothing until it is used.
type Supervisor struct {
	hurry   <-chan struct{}
	room    chan struct{} // bounds the descriptors that running commands hold
	closing chan struct{}
	adopted sync.WaitGroup

	once  sync.Once
	dir   string
	guard *guard
	err   error
}

// NewSupervisor returns a supervisor. Closing hurry, which may be nil, ends every grace period.
func NewSupervisor(hurry <-chan struct{}) *Supervisor {
	return &Supervisor{hurry: hurry, room: make(chan struct{}, Capacity()), closing: make(chan struct{})}
}

// TempDir returns a private folder that is removed on Close, or when braidrun is killed.
func (s *Supervisor) TempDir() (string, error) {
	s.once.Do(func() {
		parent, _ := filepath.Abs(os.TempDir()) // commands run in other directories
		if s.dir, s.err = os.MkdirTemp(parent, "braidrun-"); s.err != nil {
			s.err = fmt.Errorf("cannot make a temporary folder (set TMPDIR to a writable one): %w", s.err)
			return
		}
		s.guard, s.err = startGuard(s.dir)
	})
	return s.dir, s.err
}

// Close stops what commands left in the background. Call it once, after the last Run has returned.
func (s *Supervisor) Close() error {
	close(s.closing)
	s.adopted.Wait()
	if s.guard != nil {
		var dismissing sync.WaitGroup
		dismissing.Go(s.guard.dismiss)
		defer dismissing.Wait()
	}
	return os.RemoveAll(s.dir)
}

func (s *Supervisor) start(ctx context.Context, cmd *Command) (*child, error) {
	if _, err := s.TempDir(); err != nil {
		return nil, err
	}
	path := cmd.Path
	if filepath.Base(path) == path {
		var err error
		if path, err = exec.LookPath(path); err != nil {
			return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, exec.ErrNotFound)
		}
	}
	for waited := time.Duration(0); ctx.Err() == nil; {
		c, err := spawn(ctx, path, cmd, s.guard)
		if err == nil {
			return c, nil
		}
		if ctx.Err() != nil {
			break
		}
		if !exhausted(err) || waited > shortage {
			if _, missing := os.Stat(cmd.Dir); cmd.Dir != "" && missing != nil {
				return nil, fmt.Errorf("the working directory %s does not exist", cmd.Dir)
			}
			return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
		}
		const pause = 20 * time.Millisecond
		time.Sleep(pause)
		waited += pause
	}
	return nil, context.Cause(ctx)
}

// stop returns once the child's group is gone.
func (s *Supervisor) stop(c *child, interrupt bool) {
	c.signal(interrupt)
	if await(c, grace, s.hurry) {
		return
	}
	// A process may fork while it is being killed, and one that is stuck in the kernel never goes.
	for range 20 {
		if c.kill(); await(c, 100*time.Millisecond, nil) {
			return
		}
	}
}

// await reports whether the child's group ended within the limit and before cut was closed.
func await(c *child, limit time.Duration, cut <-chan struct{}) bool {
	deadline := time.After(limit)
	for pause := time.Millisecond; c.alive(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-deadline:
			return false
		case <-cut:
			return false
		}
	}
	return true
}

// adopt looks after what a command left in the background.
func (s *Supervisor) adopt(c *child) {
	c.drain()
	s.adopted.Go(func() {
		defer c.release()
		// A group is forgotten soon after it ends, as its number may be given to a stranger.
		for c.alive() {
			select {
			case <-time.After(time.Second):
			case <-s.closing:
				s.stop(c, false)
				return
			}
		}
	})
}
