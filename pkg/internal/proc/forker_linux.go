package proc

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Forker is a warm process that starts commands by forking itself.
//
// It finds a packet socket at descriptor 3. Each packet holds a Fork's message and three
// descriptors: stdout, stderr and a line for answers. The fork makes a session of its own, writes
// its pid on the line before it does anything for the command, and closes it. The forker adds the
// fork's wait status. An answer is a tag and four bytes, low byte first. When the socket ends, the
// forker waits for its forks and exits.
type Forker struct {
	mu     sync.Mutex
	socket int // -1 once retired
}

// The tags of answers.
const (
	started  = 'P'
	declined = 'D' // this command must start as usual
	ended    = 'S'
	// Any other first answer means that the forker is out of date or broken.
)

// StartForker starts a forker, which lives until it is retired or the supervisor is closed.
func (s *Supervisor) StartForker(ctx context.Context, cmd Command) (*Forker, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer closeFD(ends[1])
	f := &Forker{socket: ends[0]}
	cmd.extra = []uintptr{uintptr(ends[1])}
	c, err := s.start(ctx, &cmd)
	if err != nil {
		f.retire()
		return nil, err
	}
	gone := make(chan struct{})
	s.adopted.Go(func() {
		_ = c.wait(io.Discard, io.Discard)
		close(gone)
	})
	s.adopted.Go(func() {
		select {
		case <-gone:
		case <-s.closing:
			c.kill()
			<-gone
		}
		f.retire()
		c.release()
	})
	return f, nil
}

// Retired reports whether the forker takes no more commands.
func (f *Forker) Retired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.socket < 0
}

func (f *Forker) retire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.socket >= 0 {
		closeFD(f.socket)
		f.socket = -1
	}
}

func (f *Forker) send(message string, fds ...int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return unix.Sendmsg(f.socket, []byte(message), unix.UnixRights(fds...), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// start returns the zero leader if nothing of the command has run.
func (f *Fork) start(ctx context.Context, stdout, stderr int) leader {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return leader{}
	}
	line := ends[0]
	err = f.Forker.send(f.Message, stdout, stderr, ends[1])
	closeFD(ends[1])
	if err != nil {
		closeFD(line)
		return leader{}
	}
	for fds := []unix.PollFd{{Fd: int32(line), Events: unix.POLLIN}}; fds[0].Revents == 0; {
		if ctx.Err() != nil {
			// Either the pid is here already, or the fork will fail to write it and give up.
			_ = unix.Shutdown(line, unix.SHUT_RD)
		}
		_, _ = unix.Poll(fds, 50)
	}
	tag, pid := answer(line)
	if tag != started {
		closeFD(line)
		if tag != declined && ctx.Err() == nil {
			f.Forker.retire()
		}
		return leader{}
	}
	return leader{pid, line, func() syscall.WaitStatus {
		if tag, status := answer(line); tag == ended {
			return syscall.WaitStatus(status)
		}
		// With its parent gone, nobody can learn how the fork ends.
		signalSession(pid, unix.SIGKILL)
		return syscall.WaitStatus(unix.SIGKILL)
	}}
}

// answer returns the tag 0 at the end of the line.
func answer(line int) (tag byte, number int) {
	var record [5]byte
	for {
		if _, err := unix.Read(line, record[:]); err != unix.EINTR {
			return record[0], int(binary.LittleEndian.Uint32(record[1:]))
		}
	}
}
