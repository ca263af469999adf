package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/internal/fileset"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/plan"
)

const listedFaults = 20

// Survey is what is known of a batch's input before the first row runs. Of a stream, that is its start.
type Survey struct {
	Rows, Malformed int
	Unlabelled      int     // rows with no text in a hidden column
	Faults          []error // of the first malformed rows
	Warnings        []string
	// Summary says where each of the workflow's variables comes from, and which columns it does not use.
	Summary string
}

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Input says where a batch's rows are.
type Input struct {
	Name string // as the user gave it, or Stdin
	Dir  string // where a relative name starts; empty for the current folder
	// Recorded says that the rows come from the run's record, so the input is not opened.
	Recorded bool
	Stdin    io.Reader
	// Interrupt, which may be nil, ends the wait for a stream.
	Interrupt context.Context

	Sheet, Encoding string
	Map             []string // each is VARIABLE=COLUMN
	Hidden          []string // columns that are recorded, and not given to the workflow
	// Own reports a file that the run itself writes, which is no row of a folder.
	Own func(path string) bool

	Plan  *plan.Plan
	Given map[string]string // the variables that every row is given
}

// Rereadable reports whether the input can be opened again.
func (in Input) Rereadable() bool {
	return in.Name != Stdin && (textfile.Rereadable(in.path()) || fileset.Many(in.Dir, in.Name))
}

func (in Input) path() string { return fileset.Resolve(in.Dir, in.Name) }

// Source is where a batch's rows come from.
type Source struct {
	Survey
	*binding
	name     string // in messages
	recorded bool   // see Input
	files    bool   // each row is a file

	open   func() (*rows.Reader, error) // starts a reading
	stream *stream                      // nil if the input can be read twice
	copy   *rowCopy                     // of a workbook, which is slow to read twice
}

// Open reads a file through, or the start of a stream, and checks its columns against the workflow.
func Open(in Input) (*Source, error) {
	s := &Source{name: in.Name, recorded: in.Recorded}
	if in.Name == Stdin {
		s.name = "stdin"
	}
	var err error
	s.binding, err = newBinding(in)
	if err != nil || in.Recorded {
		return s, err
	}
	if err := s.choose(in); err != nil {
		return nil, err
	}
	if s.stream == nil {
		err = s.survey(s.open)
	} else {
		err = s.surveyStart()
	}
	if err == nil {
		err = s.judge()
	}
	return s, err
}

// choose finds out what kind of input there is.
func (s *Source) choose(in Input) error {
	s.files = in.Name != Stdin && fileset.Many(in.Dir, in.Name)
	workbook := !s.files && rows.IsWorkbook(in.Name)
	_, err := os.Stat(in.path())
	switch {
	case err != nil && !s.files && in.Name != Stdin:
		return s.unreadable(err)
	case in.Sheet != "" && !workbook:
		return fmt.Errorf("--sheet picks a sheet of an .xlsx file, and %s is none", s.name)
	case in.Encoding != "" && (workbook || s.files):
		return fmt.Errorf("--encoding is for rows of CSV or JSON, not for %s", s.name)
	case s.files:
		return s.chooseFiles(in)
	case workbook || in.Rereadable():
		s.open = func() (*rows.Reader, error) { return rows.OpenFile(in.path(), s.name, s.options) }
		if workbook {
			s.copy, err = newRowCopy()
		}
		return err
	default:
		s.stream, s.options.Stream = newStream(in), true
	}
	return nil
}

func (s *Source) chooseFiles(in Input) error {
	paths, err := fileset.List(in.Dir, in.Name)
	if err != nil {
		return fmt.Errorf("--each: %w", err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return in.Own(fileset.Resolve(in.Dir, path)) })
	s.open = func() (*rows.Reader, error) { return rows.OpenFiles(paths, s.name, s.options) }
	return s.bindFile()
}

func (s *Source) unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("--each: cannot read %s: %w", s.name, err)
}

// SurveyAll reads a stream to its end, so that the Survey covers every row. No batch can follow.
func (s *Source) SurveyAll() error {
	if s.stream == nil {
		return nil
	}
	return s.stream.await(s.name, func() error { return s.survey(s.open) })
}

// survey counts the rows and finds their columns. Text in another encoding is refused whole: in the rows
// that happen to pass for UTF-8, it may be misread too.
func (s *Source) survey(open func() (*rows.Reader, error)) error {
	reader, err := open()
	if err != nil {
		return err
	}
	s.takeHeader(reader)
	return readRows(reader, func(row rows.Row) error {
		if errors.Is(row.Err, rows.ErrEncoding) {
			return row.Err
		}
		s.Rows++
		if row.Err == nil {
			s.note(row.Columns, row.Vars)
			if !s.labelled(row) {
				s.Unlabelled++
			}
		} else {
			s.Malformed++
			if s.Malformed <= listedFaults {
				s.Faults = append(s.Faults, row.Err)
			}
		}
		return s.copy.add(row)
	})
}

// each hands over every row. Its error is one that ends the input early, or visit's.
func (s *Source) each(visit func(rows.Row) error) error {
	if s.copy != nil {
		return s.copy.drain(visit)
	}
	reader, err := s.open()
	if err != nil {
		return err
	}
	return readRows(reader, visit)
}

// readRows reads to the end, and closes the reader.
func readRows(reader *rows.Reader, visit func(rows.Row) error) error {
	defer reader.Close()
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
}
