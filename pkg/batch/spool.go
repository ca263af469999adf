package batch

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/internal/wording"
)

// spoolFile keeps a batch's input in its record, so that a resume needs neither stdin nor the file.
const spoolFile = "rows.jsonl"

// inputRow is a line of the spool: a row, masked, or the mark that the input was read to its end.
type inputRow struct {
	// ID is the row's number in paths. It is its first position, and stays when an edit moves the row.
	ID      int               `json:"row"`
	Line    int               `json:"line,omitempty"`
	Vars    map[string]string `json:"variables,omitempty"`
	Error   string            `json:"error,omitempty"`
	Secrets []event.Secrets   `json:"secrets,omitempty"`
	End     bool              `json:"end,omitempty"`
}

func maskedRow(id int, row rows.Row, secrets *secret.Set) inputRow {
	e := event.Event{Vars: row.Vars}
	if row.Err != nil {
		e.Error = row.Err.Error()
	}
	e.Mask(secrets)
	e.Seal(secrets)
	return inputRow{ID: id, Line: row.Line, Vars: e.Vars, Error: e.Error, Secrets: e.Secrets}
}

// spoolWriter adds to a spool. Its first error sticks.
type spoolWriter struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *json.Encoder
	rows    int
}

func createSpool(path string) (*spoolWriter, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, cannotKeep(err)
	}
	w := &spoolWriter{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}
	w.encoder = json.NewEncoder(w.buffer)
	w.encoder.SetEscapeHTML(false)
	return w, nil
}

func cannotKeep(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot record the rows: %w", err)
}

func (w *spoolWriter) add(row inputRow) error {
	w.rows++
	return cannotKeep(w.encoder.Encode(row))
}

// close puts the spool on disk. whole says that no row is missing.
func (w *spoolWriter) close(whole bool) (err error) {
	if whole {
		err = w.encoder.Encode(inputRow{ID: w.rows, End: true})
	}
	return cannotKeep(cmp.Or(err, w.buffer.Flush(), w.file.Sync(), w.file.Close()))
}

// readSpool hands over each whole line of a spool, as long as more, if set, says that there is one.
// A spool that is not there is empty. whole reports the end mark.
func readSpool(path string, more func() bool, visit func(inputRow) error) (whole bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for number := 1; more == nil || more(); number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		var row inputRow
		err = cmp.Or(err, json.Unmarshal(line, &row))
		if err == nil && (row.ID < 0 || row.ID >= maxRows) {
			err = errors.New("the row's number is out of range")
		}
		if err != nil {
			return false, fmt.Errorf("%s:%d: the recorded rows are damaged: %w; give them again with --each", path, number, err)
		} else if row.End {
			return true, nil
		}
		if err := visit(row); err != nil {
			return false, err
		}
	}
	return false, nil
}

// supply counts the rows in a spool that may still be growing.
type supply struct {
	mu      sync.Mutex
	changed *sync.Cond
	rows    int
	total   int // 0 until it is known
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
	stop := context.AfterFunc(ctx, b.Source.close)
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

func (b *Batch) spool() string { return filepath.Join(b.Dir, spoolFile) }

func (b *Batch) countKept() error {
	count := 0
	whole, err := readSpool(b.spool(), nil, func(inputRow) error {
		count++
		return nil
	})
	b.supply.grow(count)
	if err != nil || whole {
		return err
	}
	return fmt.Errorf("the run stopped before %s was read to its end, so the record holds only its first %s; "+
		"give the whole input again with `braidrun resume %s --each FILE` (- is stdin)", b.Source.name, wording.Plural(count, "row"), b.RunID)
}

func (b *Batch) takeIn(ctx context.Context, w *spoolWriter) error {
	publish := func() {
		if w.buffer.Flush() == nil { // the next add, or close, reports a failure
			b.supply.grow(w.rows)
		}
	}
	b.Source.idle = publish
	err := b.copyRows(ctx, func(row rows.Row) error {
		if w.rows%256 == 255 {
			publish()
		}
		return w.add(maskedRow(w.rows, row, b.Events.Secrets))
	})
	publish()
	return cmp.Or(err, w.close(err == nil))
}
