package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"braidrun/pkg/internal/proc"
)

// interrupts turns the first signal into the end of a context, and the second into hurry.
type interrupts struct {
	ctx    context.Context
	hurry  chan struct{}
	signal atomic.Int32 // the first
	stop   func()
}

func watchSignals() *interrupts {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals, pipes, done := make(chan os.Signal, 2), make(chan os.Signal, 1), make(chan struct{})
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // nohup means what it says
			signal.Notify(signals, s)
		}
	}
	// Caught, a closed stdout is an error to handle and not the death of the process. To ignore it
	// would pass that on to every script.
	signal.Notify(pipes, syscall.SIGPIPE)
	in := &interrupts{ctx: ctx, hurry: make(chan struct{})}
	// The signals stay caught: the process is about to end, and to give each back takes a thread's wake-up.
	in.stop = func() {
		close(done)
		cancel(nil)
	}
	go func() {
		select {
		case s := <-signals:
			in.signal.Store(int32(s.(syscall.Signal)))
			cancel(causeOf(s))
		case <-done:
			return
		}
		select {
		case <-signals:
			close(in.hurry)
		case <-done:
		}
	}()
	return in
}

// exit returns the exit of the first signal, or nil if there has been none.
func (in *interrupts) exit(err error) error {
	if signal := int(in.signal.Load()); signal != 0 {
		return &exit{exitSignal + signal, err}
	}
	return nil
}

func causeOf(s os.Signal) error {
	switch s {
	case os.Interrupt:
		return proc.ErrInterrupted
	case syscall.SIGTERM:
		return errors.New("terminated")
	}
	return fmt.Errorf("stopped by a signal: %v", s)
}
