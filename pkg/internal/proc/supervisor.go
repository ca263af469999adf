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

	mu    sync.Mutex
	guard *guard // nil until it is needed
	dir   string // likewise
}

// NewSupervisor returns a supervisor. Closing hurry, which may be nil, ends every grace period.
func NewSupervisor(hurry <-chan struct{}) *Supervisor {
	return &Supervisor{hurry: hurry, room: make(chan struct{}, Capacity()), closing: make(chan struct{})}
}

const tempPrefix = "braidrun-"

// tempParent is absolute, as commands run in other directories.
func tempParent() string {
	parent, _ := filepath.Abs(os.TempDir())
	return parent
}

func noTemp(err error) error {
	return fmt.Errorf("cannot make a temporary file (set TMPDIR to a writable folder): %w", err)
}

// guarded returns the guard, and starts it if this is its first use.
func (s *Supervisor) guarded() (_ *guard, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guard == nil {
		s.guard, err = startGuard(tempParent())
	}
	return s.guard, err
}

// TempDir returns a private folder that is removed on Close, or when braidrun is killed.
func (s *Supervisor) TempDir() (string, error) {
	g, err := s.guarded()
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp(tempParent(), tempPrefix); err != nil {
			return "", noTemp(err)
		}
		g.mind(filepath.Base(s.dir))
	}
	return s.dir, nil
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
	g, err := s.guarded()
	if err != nil {
		return nil, err
	}
	path := cmd.Path
	if filepath.Base(path) == path {
		if path, err = exec.LookPath(path); err != nil {
			return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, exec.ErrNotFound)
		}
	}
	for waited := time.Duration(0); ctx.Err() == nil; {
		c, err := spawn(ctx, path, cmd, g)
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
		c.kill()
		if await(c, 100*time.Millisecond, nil) {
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
