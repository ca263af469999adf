package batch

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
)

// spoolFile keeps a batch's input in its record, so that a resume needs neither stdin nor the file.
const spoolFile = "rows.jsonl"

// inputRow is a line of the spool: a row, masked, or the mark that the input was read to its end.
type inputRow struct {
	// ID is the row's number in paths. It is its first position, and stays when an edit moves the row.
	ID   int `json:"row"`
	Line int `json:"line,omitempty"`
	// Columns are written only if they differ from those of the row before.
	Columns []rows.Column     `json:"columns,omitempty"`
	Vars    map[string]string `json:"variables,omitempty"`
	Error   string            `json:"error,omitempty"`
	Secrets []event.Secrets   `json:"secrets,omitempty"`
	End     bool              `json:"end,omitempty"`

	size int // of its line
}

func newInputRow(row rows.Row) inputRow {
	in := inputRow{Line: row.Line, Columns: row.Columns, Vars: row.Vars}
	if row.Err != nil {
		in.Error = row.Err.Error()
	}
	return in
}

func maskedRow(id int, row rows.Row, secrets *secret.Set) inputRow {
	in := newInputRow(row)
	e := event.Event{Vars: in.Vars, Error: in.Error}
	e.Mask(secrets)
	e.Seal(secrets)
	in.ID, in.Vars, in.Error, in.Secrets = id, e.Vars, e.Error, e.Secrets
	return in
}

// spoolWriter adds to a spool. Its first error sticks.
type spoolWriter struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *json.Encoder
	rows    int
	size    int64
	columns []rows.Column // the last that were written
}

func createSpool(path string) (*spoolWriter, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, cannotKeep(err)
	}
	w := &spoolWriter{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}
	w.encoder = json.NewEncoder(w)
	w.encoder.SetEscapeHTML(false)
	return w, nil
}

func cannotKeep(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot record the rows: %w", err)
}

// Write counts what the encoder writes.
func (w *spoolWriter) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	return w.buffer.Write(p)
}

func (w *spoolWriter) add(row inputRow) error {
	if len(row.Columns) == 0 || slices.Equal(row.Columns, w.columns) {
		row.Columns = nil
	} else {
		w.columns = row.Columns
	}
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
	var columns []rows.Column
	for number := 1; more == nil || more(); number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		row := inputRow{size: len(line)}
		err = cmp.Or(err, json.Unmarshal(line, &row))
		if err == nil && (row.ID < 0 || row.ID >= maxRows) {
			err = errors.New("the row's number is out of range")
		}
		if err != nil {
			return false, fmt.Errorf("%s:%d: the recorded rows are damaged: %w; give them again with --each", path, number, err)
		} else if row.End {
			return true, nil
		}
		if row.Columns != nil {
			columns = row.Columns
		}
		row.Columns = columnsOf(row.Vars, columns)
		if err := visit(row); err != nil {
			return false, err
		}
	}
	return false, nil
}

// columnsOf returns the columns of a row, given the last that the spool named. Earlier releases named none.
func columnsOf(vars map[string]string, last []rows.Column) (columns []rows.Column) {
	if last != nil && len(vars) > 0 {
		return last
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		columns = append(columns, rows.Column{Name: name, Variable: name})
	}
	return columns
}
