// Package proc runs commands so that nothing they start outlives its use.
//
// Each command leads a process group of its own, with no terminal. When it is cancelled or fails,
// the group gets one signal, a grace period and then a kill. What a command that succeeded leaves
// in the background lives on, for later commands to use, until the Supervisor is closed.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/internal/limit"
)

var (
	// ErrOutputLimit is returned for a command that printed more than limit.Text.
	ErrOutputLimit = errors.New("the output passed the limit of " + limit.TextInWords + "; write large results to a file")
	// ErrInterrupted, as the cause of a context's end, makes the first signal SIGINT, not SIGTERM.
	ErrInterrupted = errors.New("interrupted")
)

// Command says what to run.
type Command struct {
	Path string   // the program; a name with no separator is looked up in braidrun's PATH
	Args []string // without the program's name
	Dir  string   // empty for the current directory
	Env  []string // the whole environment, with no name twice; nothing is inherited

	// Stdin is empty if nil. It is copied by a goroutine that ends when a Read or the pipe does.
	Stdin io.Reader
	// Stdout and Stderr get the bytes as they come, one Write at a time and none after Run has
	// returned. A Write that fails stops the command. With no Stdout, Run returns the output;
	// with no Stderr, that stream is dropped.
	Stdout, Stderr io.Writer
	// Watch, if set, gets a copy of stdout as it comes.
	Watch io.Writer

	// Fork, if set, is asked to start the command. If it does not, the command starts as usual.
	Fork *Fork

	extra []uintptr // descriptors from 3 on
}

// Fork is a request that a Forker start a command, which must have no Stdin.
type Fork struct {
	Forker  *Forker
	Message string // tells it what to become, in place of Path, Args, Dir and Env
}

// ExitError is the end of a command that did not exit with 0.
type ExitError struct {
	Code   int    // 128+n after signal n
	Signal string // such as "SIGKILL"; empty if the command exited by itself
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "killed by " + e.Signal
	}
	return fmt.Sprintf("exit code %d", e.Code)
}

// Run runs a command to its end and returns what it printed, also when it failed. The error is an
// *ExitError, ErrOutputLimit, the cause of the context's end, or says why nothing could be started.
// After an error, no process of the command is left.
//
// To talk to a server, call Run in a goroutine with pipes for Stdin and Stdout, and cancel the
// context to stop it.
func (s *Supervisor) Run(ctx context.Context, cmd Command) (string, error) {
	var output capture
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if cmd.Watch != nil {
		cmd.Stdout = io.MultiWriter(cmd.Stdout, cmd.Watch)
	}
	if cmd.Stderr == nil {
		cmd.Stderr = io.Discard
	}
	select {
	case s.room <- struct{}{}:
		defer func() { <-s.room }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	c, err := s.start(ctx, &cmd)
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopped := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		s.stop(c, errors.Is(context.Cause(ctx), ErrInterrupted))
		close(stopped)
	})
	err = c.wait(&sink{cmd.Stdout, cancel}, &sink{cmd.Stderr, cancel})
	switch {
	case !keep():
		c.drain()
		<-stopped
		err = context.Cause(ctx)
	case !c.lingers():
	case err == nil:
		s.adopt(c)
		return output.String(), nil
	default:
		c.drain()
		s.stop(c, false)
	}
	c.release()
	return output.String(), err
}

// sink goes on taking bytes after its writer has failed, so that the command can tidy up
// without blocking on a full pipe.
type sink struct {
	to   io.Writer
	fail func(error)
}

func (s *sink) Write(p []byte) (int, error) {
	if _, err := s.to.Write(p); err != nil {
		s.to = io.Discard
		s.fail(err)
	}
	return len(p), nil
}

type capture struct{ text strings.Builder }

func (c *capture) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > limit.Text {
		c.text.Reset()
		return 0, ErrOutputLimit
	}
	c.text.Grow(len(p)) // doubles, where Write alone would copy a large output many more times
	return c.text.Write(p)
}

func (c *capture) String() string { return c.text.String() }

// Setenv returns environ with name set to value, once.
func Setenv(environ []string, name, value string) []string {
	environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(environ, name+"="+value)
}

// Locate anchors a program's relative path at dir, and leaves a bare name to be found on PATH.
func Locate(dir, path string) string {
	switch {
	case path == "" || filepath.Base(path) == path:
		return path
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
