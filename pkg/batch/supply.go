package batch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/internal/wording"
)

// readAhead is how many bytes of a stream's rows may wait in the spool, so that an endless one cannot fill the disk.
const readAhead = 64 << 20

// supply counts the rows in a spool that may still be growing.
type supply struct {
	mu      sync.Mutex
	changed *sync.Cond
	rows    int
	total   int   // 0 until it is known
	taken   int64 // bytes of the rows that have had their turn
	stalled bool  // no more rows will start
	closed  bool
	err     error // why the input ended early
}

func (s *supply) grow(rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = rows
	s.changed.Broadcast()
}

func (s *supply) close(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.total, s.err = true, s.rows, err
	s.changed.Broadcast()
}

func (s *supply) take(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stalled {
		s.taken += int64(bytes)
		s.changed.Broadcast()
	}
}

func (s *supply) stall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalled = true
	s.changed.Broadcast()
}

// admits waits until a spool of that size may grow, and reports whether it ever will. It calls publish before it waits.
func (s *supply) admits(size int64, publish func()) bool {
	full := func() bool { return size-s.taken > readAhead }
	s.mu.Lock()
	defer s.mu.Unlock()
	if !full() {
		return true
	}
	s.mu.Unlock()
	publish()
	s.mu.Lock()
	// Waiting for more room than one row's lets the next be written in bulk.
	for size-s.taken > readAhead-readAhead/64 && !s.stalled {
		s.changed.Wait()
	}
	return !full()
}

// has waits until there are that many rows, or no more to come.
func (s *supply) has(rows int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.rows < rows && !s.closed {
		s.changed.Wait()
	}
	return s.rows >= rows
}

func (s *supply) state() (total int, closed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total, s.closed, s.err
}

// stock fills the spool. The rows of a new batch are copied in the background, while the first ones
// already run; call wait before the run ends.
func (b *Batch) stock(ctx context.Context) (wait func()) {
	b.supply.changed, b.supply.total = sync.NewCond(&b.supply.mu), b.Source.Rows
	stop := context.AfterFunc(ctx, func() {
		if b.Source.stream != nil {
			b.Source.stream.stop()
		}
	})
	var intake sync.WaitGroup
	switch {
	case b.Source.recorded:
		b.supply.close(b.countKept())
	case b.Resume != nil:
		b.supply.close(b.replaceRows(ctx))
	default:
		if w, err := createSpool(b.spool()); err != nil {
			b.supply.close(err)
		} else {
			intake.Go(func() { b.supply.close(b.takeIn(ctx, w)) })
		}
	}
	return func() {
		intake.Wait()
		stop()
	}
}

func (b *Batch) spool() string { return spoolIn(b.Dir) }

func spoolIn(dir string) string { return filepath.Join(dir, spoolFile) }

func (b *Batch) countKept() error {
	count := 0
	whole, err := readSpool(b.spool(), nil, func(row inputRow) error {
		count++
		if row.Error == "" {
			b.Source.note(row.Columns, row.Vars)
		}
		return nil
	})
	b.supply.grow(count)
	if err != nil || whole {
		return err
	}
	return fmt.Errorf("the run stopped before %s was read to its end, so the record holds only its first %s; "+
		"give the whole input again with `braidrun resume %s --each FILE` (- is stdin)", b.Source.name, wording.Plural(count, "row"), b.RunID)
}

func (b *Batch) overflow() error {
	return fmt.Errorf("more than %d MiB of rows from %s are waiting, so the rest is not read; save all the rows in a file, "+
		"and go on with `braidrun resume %s --each FILE`", readAhead>>20, b.Source.name, b.RunID)
}

func (b *Batch) takeIn(ctx context.Context, w *spoolWriter) error {
	publish := func() {
		if w.buffer.Flush() == nil { // the next add, or close, reports a failure
			b.supply.grow(w.rows)
		}
	}
	if b.Source.stream != nil {
		b.Source.stream.idle = publish
	}
	err := b.copyRows(ctx, func(row rows.Row) error {
		if w.rows%256 == 255 {
			publish()
		}
		if b.Source.stream != nil && !b.supply.admits(w.size, publish) {
			return b.overflow()
		}
		return w.add(maskedRow(w.rows, row, b.Events.Secrets))
	})
	publish()
	return cmp.Or(err, w.close(err == nil))
}
