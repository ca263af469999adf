package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A run is cancelled by a file in its folder. A signal could not pick one run out of a server's
// many, and a process id may have been reused, or belong to another machine or container.

const cancelPoll = 100 * time.Millisecond

// RequestCancel asks the run's writer to stop it.
func (r Record) RequestCancel() error {
	return os.WriteFile(filepath.Join(r.Dir, cancelFile), nil, privateFile)
}

func (r Record) withdrawCancel() error {
	if err := os.Remove(filepath.Join(r.Dir, cancelFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// OnCancel has cancel called, once, if someone calls RequestCancel before the record is closed.
func (r *Run) OnCancel(cancel func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watch = time.AfterFunc(cancelPoll, func() {
		r.mu.Lock()
		asked := !r.closed && os.Remove(filepath.Join(r.Dir, cancelFile)) == nil
		if !r.closed && !asked {
			r.watch.Reset(cancelPoll)
		}
		r.mu.Unlock()
		if asked {
			cancel()
		}
	})
}
