//go:build !linux

package proc

import (
	"io"
	"os"
)

// Eager returns the pipe. Only on Linux does it wait for quick answers without sleeping.
func Eager(pipe *os.File) io.Reader { return pipe }

// AnswerPipe returns a pipe to read with Eager.
func AnswerPipe() (r, w *os.File, err error) { return os.Pipe() }
