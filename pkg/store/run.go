package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"braidrun/pkg/event"
)

const (
	// syncDelay bounds the work that a power cut can lose. A crash of the process loses none.
	syncDelay = time.Second
	// lockPatience outlasts a reader, which holds the lock for an instant to see if the run is live.
	lockPatience = 500 * time.Millisecond
)

// Run is a record that is open for writing. It holds the run's lock until Close or the end of the
// process, and is safe for concurrent use.
type Run struct {
	Record

	mu      sync.Mutex
	file    *os.File
	size    int64 // of the whole lines in file
	buffer  bytes.Buffer
	summary Summary
	changed bool // a line was added since the last summary
	closed  bool
	broken  error // once set, nothing more can be written soundly
	logs    logLimit
	values  map[string]bool
	watch   *time.Timer

	syncing         sync.Mutex // held through a sync, and taken before mu
	syncTimer       *time.Timer
	syncedSize      int64
	unsyncedFiles   []string
	unsyncedFolders []string
}

// Create starts the record of a new run. An empty id makes one.
func Create(stateDir, id string) (*Run, error) {
	if id != "" {
		if err := CheckID(id); err != nil {
			return nil, err
		}
	}
	runs, err := runsIn(stateDir)
	if err != nil {
		return nil, cannotCreate(err)
	}
	record, err := claim(runs, id)
	if err != nil {
		return nil, err
	}
	r, err := record.open(os.O_CREATE)
	if errors.Is(err, ErrLive) {
		return nil, record.taken()
	} else if err != nil {
		_ = os.Remove(record.Dir) // only if it is empty
		return nil, cannotCreate(err)
	}
	if info, err := r.file.Stat(); err != nil || info.Size() > 0 {
		// Another process may have had the id since the claim.
		if !record.blank() || r.file.Truncate(0) != nil {
			return nil, errors.Join(record.taken(), r.release())
		}
	}
	r.summary = Summary{Status: event.Pending, Started: time.Now().UTC()}
	r.unsyncedFolders = []string{r.Dir, runs}
	if err := r.write(entry{Version: Version}); err != nil {
		return nil, cannotCreate(errors.Join(err, r.Discard()))
	}
	return r, nil
}

// Open takes over a record, to add to it. If another writer has it, the error is ErrLive.
func (r Record) Open() (*Run, error) {
	run, err := r.open(0)
	if err != nil {
		return nil, err
	}
	if err := run.repair(); err != nil {
		return nil, errors.Join(err, run.release())
	}
	return run, nil
}

func (r Record) open(flags int) (*Run, error) {
	file, err := os.OpenFile(r.journal(), os.O_RDWR|flags, privateFile)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(5 * time.Millisecond) {
		locked, err := tryLock(file, true)
		if locked {
			return &Run{Record: r, file: file, values: map[string]bool{}}, nil
		}
		if err == nil && time.Now().After(deadline) {
			err = fmt.Errorf("run %s %w: wait for it, or stop it with `braidrun cancel %s`", r.ID, ErrLive, r.ID)
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
}

// repair drops what the last writer left unfinished: a torn line, and a request to cancel it.
func (r *Run) repair() (err error) {
	if r.summary, r.size, err = r.summarize(r.file); err != nil {
		return err
	}
	if err := errors.Join(r.file.Truncate(r.size), r.withdrawCancel()); err != nil {
		return err
	}
	r.syncedSize = r.size
	if r.size == 0 {
		return r.write(entry{Version: Version})
	}
	return nil
}

// Append records e. It is an event.Sink. When it returns, e survives the death of the process; a
// decision survives a power cut too, and anything else does so within about a second.
func (r *Run) Append(e *event.Event) error {
	if e.Type == event.Delta {
		return nil
	}
	if err := r.append(e); err != nil {
		return r.cannotWrite(err)
	}
	// No person has to decide again if that of a flag is lost, so a batch need not wait for the disk at every row.
	if e.Type == event.ApprovalDecided && e.Decision.By != event.ByFlag {
		return r.Sync()
	}
	return nil
}

func (r *Run) append(e *event.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return os.ErrClosed
	}
	e = r.logs.admit(e)
	if e == nil {
		return nil
	}
	line, err := r.pack(e)
	if err != nil {
		return err
	}
	if err := r.write(line); err != nil {
		return err
	}
	r.summary.apply(e)
	r.changed = true
	if r.syncTimer == nil {
		r.syncTimer = time.AfterFunc(syncDelay, func() { _ = r.Sync() }) // the next Append or Close reports a failure
	}
	return nil
}

// write adds one line, or leaves the journal as it was.
func (r *Run) write(line entry) error {
	if r.broken != nil {
		return r.broken
	}
	r.buffer.Reset()
	encoder := json.NewEncoder(&r.buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(line); err != nil {
		return err
	}
	if _, err := r.file.WriteAt(r.buffer.Bytes(), r.size); err != nil {
		if r.file.Truncate(r.size) != nil {
			r.broken = err
		}
		return err
	}
	r.size += int64(r.buffer.Len())
	return nil
}

func (r *Run) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot record the run: %w; what is recorded is kept, so put that right and run `braidrun resume %s`", err, r.ID)
}

// Sync returns once all that was appended is on disk. Append goes on meanwhile.
func (r *Run) Sync() error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	r.mu.Lock()
	files, folders, due := r.unsyncedFiles, r.unsyncedFolders, r.size != r.syncedSize
	r.unsyncedFiles, r.unsyncedFolders, r.syncedSize = nil, nil, r.size
	if r.syncTimer != nil {
		r.syncTimer.Stop()
		r.syncTimer = nil
	}
	r.mu.Unlock()

	var err error
	for _, path := range files {
		err = cmp.Or(err, syncPath(path, os.O_WRONLY))
	}
	if files != nil {
		folders = append(folders, filepath.Join(r.Dir, valuesFolder), r.Dir)
	}
	if due {
		err = cmp.Or(err, r.file.Sync())
	}
	for _, path := range folders {
		_ = syncPath(path, os.O_RDONLY) // Windows and some file systems cannot sync a folder, and need not
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = cmp.Or(r.broken, err)
	return r.cannotWrite(r.broken)
}

func syncPath(path string, flags int) error {
	file, err := os.OpenFile(path, flags, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Close puts the record on disk and gives up the lock. A second call does nothing.
func (r *Run) Close() error {
	r.mu.Lock()
	first := r.stop()
	if first && r.changed {
		// The summary only spares readers a scan, so a disk too full for it fails nothing.
		_ = r.write(entry{Version: Version, Summary: &r.summary})
	}
	r.mu.Unlock()
	if !first {
		return nil
	}
	return errors.Join(r.Sync(), r.cannotWrite(r.release()))
}

// Discard deletes the record, in place of Close.
func (r *Run) Discard() error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stop() {
		return nil
	}
	r.unsyncedFiles, r.unsyncedFolders, r.syncedSize = nil, nil, r.size
	// Emptied under the lock, so that no one resumes a record whose files are going.
	return errors.Join(r.file.Truncate(0), r.release(), os.RemoveAll(r.Dir))
}

// Remove deletes a record, unless its run is live.
func (r Record) Remove() error {
	run, err := r.open(0)
	if err != nil {
		return err
	}
	return run.Discard()
}

// stop ends all background work, and reports whether the record was still open.
func (r *Run) stop() bool {
	for _, timer := range []*time.Timer{r.watch, r.syncTimer} {
		if timer != nil {
			timer.Stop()
		}
	}
	open := !r.closed
	r.closed = true
	return open
}

// release unlocks before it closes: a child between fork and exec shares the open file, and would
// keep the lock for that moment.
func (r *Run) release() error { return errors.Join(unlock(r.file), r.file.Close()) }
