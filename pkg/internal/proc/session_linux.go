package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func pipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}

// namelessFile returns a file that goes when it is closed. One in memory is the quickest to make and to write.
func namelessFile(dir string) (*os.File, error) {
	fd, err := unix.MemfdCreate("braidrun", unix.MFD_CLOEXEC)
	if err != nil {
		return unlinkedFile(dir)
	}
	return os.NewFile(uintptr(fd), "braidrun"), nil
}

func forkExec(path string, argv []string, attr *syscall.ProcAttr) (leader, error) {
	attr.Sys = &syscall.SysProcAttr{Setsid: true}
	pid, err := syscall.ForkExec(path, argv, attr)
	if err != nil {
		return leader{}, err
	}
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		return leader{pid, fd, func() syscall.WaitStatus { return reap(pid) }}, nil
	}
	ends, err := pipe() // kernels before 5.3, and some sandboxes
	if err != nil {
		_ = unix.Kill(-pid, unix.SIGKILL)
		reap(pid)
		return leader{}, &lostError{err}
	}
	return awaited(pid, ends), nil
}

// lostError hides a cause that would have the start retried, as the command may have done something.
type lostError struct{ cause error }

func (e *lostError) Error() string { return e.cause.Error() }

type member struct {
	pid, group int
	deaf       bool // it ignores SIGINT
}

// members lists the live processes of a session. Unlike a signal to the group, this finds those
// that made a group of their own, as timeout(1) does, and leaves out zombies that nobody reaps.
func members(session int) ([]member, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(-1)
	_ = dir.Close()
	var found []member
	for _, name := range names {
		pid, notPID := strconv.Atoi(name)
		if notPID != nil {
			continue
		}
		if sid, _ := unix.Getsid(pid); sid != session {
			continue
		}
		stat, err := os.ReadFile("/proc/" + name + "/stat")
		if exhausted(err) {
			return nil, err
		}
		// Counted from the state, which follows the name: see proc_pid_stat(5).
		const state, group, threads, ignored = 0, 2, 17, 30
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= ignored || fields[state] == "Z" && fields[threads] == "1" {
			continue
		}
		pgid, _ := strconv.Atoi(fields[group])
		mask, _ := strconv.ParseUint(fields[ignored], 10, 64)
		if pgid > 0 {
			found = append(found, member{pid, pgid, mask&(1<<(unix.SIGINT-1)) != 0})
		}
	}
	return found, err
}

func sessionAlive(session int) bool {
	found, err := members(session)
	return len(found) > 0 || err != nil && unix.Kill(-session, 0) == nil
}

func signalSession(session int, signal syscall.Signal) {
	found, _ := members(session)
	_ = unix.Kill(-session, signal)
	signalled := map[int]bool{session: true}
	for _, m := range found {
		if !signalled[m.group] {
			signalled[m.group] = true
			_ = unix.Kill(-m.group, signal)
		}
		// A shell starts `job &` with SIGINT ignored; it would sit out the whole grace period.
		if signal == unix.SIGINT && m.deaf && m.pid != session {
			_ = unix.Kill(m.pid, unix.SIGTERM)
		}
	}
}
