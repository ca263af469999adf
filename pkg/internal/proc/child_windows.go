package proc

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// child is a started command in a job object, which the system ends when braidrun does.
type child struct {
	cmd     *exec.Cmd
	job     windows.Handle
	streams [2]io.ReadCloser

	mu    sync.Mutex
	muted bool
}

// guard has nothing to do here: job objects do its work.
type guard struct{}

func startGuard(string) (*guard, error) { return &guard{}, nil }

func (*guard) mind(string) {}

func (*guard) dismiss() {}

func spawn(_ context.Context, path string, cmd *Command, _ *guard) (_ *child, err error) {
	c := &child{cmd: exec.Command(path, cmd.Args...)}
	c.cmd.Dir, c.cmd.Env = cmd.Dir, append([]string{}, cmd.Env...)
	c.cmd.SysProcAttr = ownGroup()
	if c.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.release()
		}
	}()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err = windows.SetInformationJobObject(c.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, err
	}
	if c.streams[0], err = c.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if c.streams[1], err = c.cmd.StderrPipe(); err != nil {
		return nil, err
	}
	var feed io.WriteCloser
	if cmd.Stdin != nil {
		if feed, err = c.cmd.StdinPipe(); err != nil {
			return nil, err
		}
	}
	if err = c.cmd.Start(); err != nil {
		return nil, err
	}
	var joined error
	err = c.cmd.Process.WithHandle(func(h uintptr) { joined = windows.AssignProcessToJobObject(c.job, windows.Handle(h)) })
	if err = errors.Join(err, joined); err != nil {
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
		return nil, err
	}
	if feed != nil {
		go func() {
			_, _ = io.Copy(feed, cmd.Stdin) // a command need not read its input
			_ = feed.Close()
		}()
	}
	return c, nil
}

// wait copies the streams until the first process has ended and they are closed or have lingered.
func (c *child) wait(stdout, stderr io.Writer) error {
	ended := make(chan struct{}, len(c.streams))
	for i, to := range []io.Writer{stdout, stderr} {
		go func() {
			_, _ = io.Copy(gate{c, to}, c.streams[i])
			ended <- struct{}{}
		}()
	}
	state, err := c.cmd.Process.Wait()
	for range c.streams {
		for open := true; open; {
			select {
			case <-ended:
				open = false
			case <-time.After(linger):
				open = !c.alive() // with nothing left to hold it, the stream is sure to end
			}
		}
	}
	c.drain()
	if err == nil && !state.Success() {
		return &ExitError{Code: state.ExitCode()}
	}
	return err
}

// gate passes one write at a time, until the child is muted.
type gate struct {
	c  *child
	to io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.c.mu.Lock()
	defer g.c.mu.Unlock()
	if g.c.muted {
		return len(p), nil
	}
	return g.to.Write(p)
}

func (c *child) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.muted = true
}

func (c *child) lingers() bool { return c.alive() }

func (c *child) alive() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_            [4]int64
		_, _, active uint32
		_            uint32
	}
	err := windows.QueryInformationJobObject(c.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.active > 0
}

func (c *child) signal(bool) {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(c.cmd.Process.Pid)) != nil {
		c.kill() // with no console there is no gentler way
	}
}

func (c *child) kill() { _ = windows.TerminateJobObject(c.job, 1) }

func (c *child) release() {
	_ = windows.CloseHandle(c.job)
	for _, stream := range c.streams {
		if stream != nil {
			_ = stream.Close()
		}
	}
}

// Capacity is how many commands or calls can be under way.
func Capacity() int { return 1 << 16 }

func exhausted(error) bool { return false }

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}
