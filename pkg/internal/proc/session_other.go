//go:build unix && !linux

package proc

import (
	"context"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func pipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err = unix.Pipe(ends[:])
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

func namelessFile(dir string) (*os.File, error) { return unlinkedFile(dir) }

func forkExec(path string, argv []string, attr *syscall.ProcAttr) (leader, error) {
	ends, err := pipe()
	if err != nil {
		return leader{}, err
	}
	attr.Sys = &syscall.SysProcAttr{Setsid: true}
	pid, err := syscall.ForkExec(path, argv, attr)
	if err != nil {
		closeFD(ends[0])
		closeFD(ends[1])
		return leader{}, err
	}
	return awaited(pid, ends), nil
}

func (*Fork) start(context.Context, int, int) leader { return leader{} }

func sessionAlive(session int) bool { return unix.Kill(-session, 0) == nil }

func signalSession(session int, signal syscall.Signal) { _ = unix.Kill(-session, signal) }
