//go:build unix

package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// child is a started command. It works on bare descriptors from one goroutine: os/exec's three
// goroutines and their wake-ups would cost a tenth of what a short script does.
type child struct {
	leader
	streams [2]int // the read ends of stdout and stderr; -1 once at their end
	guard   *guard
	slot    int

	files   []*os.File // closed on release
	readers sync.WaitGroup
}

// leader is the first process of a group.
type leader struct {
	pid    int
	exited int                       // a descriptor that becomes readable when the process ends
	reap   func() syscall.WaitStatus // called once it has
}

func spawn(ctx context.Context, path string, cmd *Command, g *guard) (_ *child, err error) {
	c := &child{streams: [2]int{-1, -1}, guard: g, slot: -1}
	defer func() {
		if err != nil {
			c.release()
		}
	}()
	stdio := []uintptr{g.null, 0, 0}
	for i := range c.streams {
		ends, err := pipe()
		if err != nil {
			return nil, err
		}
		defer closeFD(ends[1])
		c.streams[i], stdio[i+1] = ends[0], uintptr(ends[1])
	}
	var feed *os.File
	if cmd.Stdin != nil {
		ends, err := pipe()
		if err != nil {
			return nil, err
		}
		defer closeFD(ends[0])
		stdio[0], feed = uintptr(ends[0]), c.own(ends[1])
	}
	if cmd.Fork != nil {
		c.leader = cmd.Fork.start(ctx, int(stdio[1]), int(stdio[2]))
	}
	if c.pid == 0 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		attr := &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: append(stdio, cmd.extra...)}
		if c.leader, err = forkExec(path, append([]string{cmd.Path}, cmd.Args...), attr); err != nil {
			return nil, err
		}
	}
	c.slot = g.watch(c.pid)
	if feed != nil {
		go func() {
			_, _ = io.Copy(feed, cmd.Stdin) // a command need not read its input
			_ = feed.Close()
		}()
	}
	return c, nil
}

// own turns a descriptor into a file whose reads and writes end on release.
func (c *child) own(fd int) *os.File {
	_ = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "pipe")
	c.files = append(c.files, file)
	return file
}

// wait copies the streams until the leader has ended and all that it wrote is taken.
func (c *child) wait(stdout, stderr io.Writer) error {
	// Most commands print little, so the buffer grows only once it has been filled.
	buffer := make([]byte, 512)
	to := [2]io.Writer{stdout, stderr}
	take := func(i int) int {
		n, err := unix.Read(c.streams[i], buffer)
		if n > 0 {
			_, _ = to[i].Write(buffer[:n])
			if n == len(buffer) && n < 64<<10 {
				buffer = make([]byte, 2*n)
			}
		} else if err != unix.EINTR {
			closeFD(c.streams[i])
			c.streams[i] = -1
		}
		return max(n, 0)
	}
	var status syscall.WaitStatus
	var deadline time.Time
	owed := [2]int{pipeSize, pipeSize} // the most that the leader can have left unread at its end
	for c.exited >= 0 || c.holdsStreams() {
		timeout, late := -1, false
		if c.exited < 0 {
			timeout = max(0, int(time.Until(deadline).Milliseconds()))
			late = timeout == 0
		}
		fds := [3]unix.PollFd{{Fd: int32(c.streams[0])}, {Fd: int32(c.streams[1])}, {Fd: int32(c.exited)}}
		for i := range fds {
			fds[i].Events = unix.POLLIN
		}
		if _, err := unix.Poll(fds[:], timeout); err != nil {
			continue // interrupted by a signal
		}
		took := false
		for i := range c.streams {
			if fds[i].Revents != 0 && (!late || owed[i] > 0) {
				if n := take(i); c.exited < 0 {
					owed[i] -= n
				}
				took = true
			}
		}
		if late && !took {
			break
		}
		if fds[2].Revents != 0 {
			status, deadline = c.reap(), time.Now().Add(linger)
			closeFD(c.exited)
			c.exited = -1
		}
	}
	switch {
	case status.Signaled():
		return &ExitError{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus()}
	}
	return nil
}

// pipeSize is the most that a pipe can be made to hold.
const pipeSize = 1 << 20

func (c *child) holdsStreams() bool { return c.streams[0] >= 0 || c.streams[1] >= 0 }

// lingers is a quick test, after wait, of whether the command may have left a process.
func (c *child) lingers() bool { return c.holdsStreams() || unix.Kill(-c.pid, 0) == nil }

// drain drops what is written from now on, which spares a background process a broken pipe.
func (c *child) drain() {
	for i, fd := range c.streams {
		if fd >= 0 {
			file := c.own(fd)
			c.streams[i] = -1
			c.readers.Go(func() { _, _ = io.Copy(io.Discard, file) })
		}
	}
}

func (c *child) release() {
	for _, fd := range c.streams {
		if fd >= 0 {
			closeFD(fd)
		}
	}
	for _, file := range c.files {
		_ = file.Close()
	}
	c.readers.Wait()
	if c.slot >= 0 {
		c.guard.forget(c.slot)
	}
}

func (c *child) kill() { signalSession(c.pid, unix.SIGKILL) }

func (c *child) signal(interrupt bool) {
	if interrupt {
		signalSession(c.pid, unix.SIGINT)
	} else {
		signalSession(c.pid, unix.SIGTERM)
	}
}

func (c *child) alive() bool { return sessionAlive(c.pid) }

func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != syscall.EINTR {
			return status
		}
	}
}

// awaited makes a leader of a child where the system has no descriptor for a process. It takes
// over the pipe.
func awaited(pid int, ends [2]int) leader {
	status := make(chan syscall.WaitStatus, 1)
	go func() {
		status <- reap(pid)
		closeFD(ends[1])
	}()
	return leader{pid, ends[0], func() syscall.WaitStatus { return <-status }}
}

func closeFD(fd int) { _ = unix.Close(fd) }

// Capacity is how many commands or calls fit in the limit on open files, with room left for all else.
func Capacity() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 1
	}
	return max(1, int(min(limit.Cur, 1<<16))/6)
}

func exhausted(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.EAGAIN)
}

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
