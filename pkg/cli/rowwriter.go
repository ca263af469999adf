package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/internal/sheet"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/internal/wording"
)

// rowWriter writes a batch's results to one place: a line each, or with json, as the first member of one
// object, or as a table. Lines go out as they come, unless a file holds something that they would replace.
type rowWriter struct {
	resultFile
	stdout func(text string) error

	file  *os.File
	draft *ordered.Scratch // takes the lines until it is clear that nothing is lost
	table *batch.Table
	ended []bool // by row
}

func (r *rowWriter) isTable() bool { return sheet.Writes(r.path) && !r.json }

func (r *rowWriter) replaces() bool {
	info, err := os.Stat(r.path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && textfile.Rereadable(r.path)
}

// open makes what takes the rows, at the first of them.
func (r *rowWriter) open() (err error) {
	switch {
	case r.path == "" || r.file != nil || r.table != nil:
	case r.isTable():
		r.table, err = batch.NewTable()
	case r.replaces():
		r.draft, err = ordered.NewScratch(filepath.Dir(r.path))
		if err == nil {
			r.file = r.draft.File
		}
	default:
		r.file, err = os.Create(r.path)
	}
	return err
}

func (r *rowWriter) write(text string) error {
	if r.path == "" {
		return r.stdout(text)
	}
	_, err := r.file.WriteString(text)
	return err
}

// row writes whole lines only, as the live view needs, so a comma opens a line and does not end one.
func (r *rowWriter) row(result *batch.Result) error {
	if err := r.open(); err != nil {
		return err
	}
	r.ended = append(r.ended, result.Ended())
	if r.table != nil {
		return r.table.Add(result)
	}
	line, err := result.JSON()
	if err != nil {
		return err
	}
	if r.json && len(r.ended) == 1 {
		line = "{\"rows\":[\n" + line
	} else if r.json {
		line = "," + line
	}
	return r.write(line + "\n")
}

// endJSON adds the run's own members.
func (r *rowWriter) endJSON(state *event.State) error {
	text, err := jsontext.Marshal(state.Result())
	if err = errors.Join(err, r.open()); err != nil {
		return err
	}
	text = "]," + strings.TrimPrefix(text, "{") + "\n"
	if len(r.ended) == 0 {
		text = `{"rows":[` + text
	}
	return r.write(text)
}

// objection says what replacing the file would lose, or is empty. whole says that no row of the input is missing.
func (r *rowWriter) objection(whole bool) string {
	if r.draft == nil && r.table == nil || !r.replaces() || whole && !slices.Contains(r.ended, false) {
		return ""
	}
	lost, err := batch.Lost(r.path, func(index int) bool {
		if index < len(r.ended) {
			return r.ended[index]
		}
		return whole
	})
	switch {
	case err != nil:
		return fmt.Sprintf("it may hold results that this run lacks (%v)", err)
	case lost > 0:
		return fmt.Sprintf("it holds the results of %s that this run has not finished", wording.Plural(lost, "row"))
	}
	return ""
}

// save puts what has waited into the file at path. Each note tells of something that a table could not hold.
func (r *rowWriter) save(path string) (notes []string, err error) {
	switch {
	case r.table != nil:
		return r.table.Write(path)
	case r.draft != nil:
		return nil, textfile.Fill(path, func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(r.draft, 0, math.MaxInt64))
			return err
		})
	case r.file != nil:
		return nil, r.file.Close()
	}
	return nil, nil
}

func (r *rowWriter) close() {
	r.draft.Discard()
	if r.table != nil {
		r.table.Close()
	}
}
