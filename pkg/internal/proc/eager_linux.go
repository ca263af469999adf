package proc

import (
	"io"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// eagerWait is how long a reader looks for an answer before it sleeps.
const eagerWait = 200 * time.Microsecond

// Eager returns a reader for a pipe on which two processes take quick turns. To fall asleep and be
// woken takes longer than such a turn, so while answers come quickly it waits for them awake.
func Eager(pipe *os.File) io.Reader {
	if runtime.GOMAXPROCS(0) == 1 {
		return pipe
	}
	return &eager{pipe: pipe, fd: int32(pipe.Fd())}
}

type eager struct {
	pipe  *os.File
	fd    int32
	quick bool // the last answer came soon
}

func (e *eager) Read(p []byte) (int, error) {
	began := time.Now()
	for e.quick && !e.ready() && time.Since(began) < eagerWait {
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // the other process may need this core
	}
	n, err := e.pipe.Read(p)
	e.quick = time.Since(began) < eagerWait
	return n, err
}

// ready does not block, so it makes a raw call, which the Go scheduler need not hear of.
func (e *eager) ready() bool {
	wanted, noWait := unix.PollFd{Fd: e.fd, Events: unix.POLLIN}, unix.Timespec{}
	n, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&wanted)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	return n != 0
}

// AnswerPipe returns a pipe to read with Eager. Unlike one from os.Pipe, Go does not watch it, so a
// write to it wakes no thread.
func AnswerPipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}
