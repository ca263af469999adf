package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

const listedFaults = 20

// Survey is what is known of a batch's input before the first row runs. Of a stream, that is its header.
type Survey struct {
	Rows, Malformed int
	Faults          []error // of the first malformed rows
	Warnings        []string
}

// Source is where a batch's rows come from.
type Source struct {
	Survey
	name     string // in messages
	path     string
	known    []string // the workflow's variables
	columns  []string // the variables that rows give
	fixed    bool     // no row gives any other
	csv      bool
	names    *plan.Names
	recorded bool // see Input

	// A stream can be read only once, so it stays open between its header and its rows.
	stream    *rows.Reader
	pipe      *io.PipeReader
	interrupt context.Context
	// idle, if set, is called before each read that may have to wait.
	idle func()
}

// Read implements io.Reader for a stream.
func (s *Source) Read(p []byte) (int, error) {
	if s.idle != nil {
		s.idle()
	}
	return s.pipe.Read(p)
}

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Input says where a batch's rows are.
type Input struct {
	Name string // as the user gave it, or Stdin
	Path string // for this process to open
	// Recorded says that the rows come from the run's record, so the input is not opened.
	Recorded bool
	Stdin    io.Reader
	// Interrupt, which may be nil, ends the wait for a stream.
	Interrupt context.Context

	Names *plan.Names       // the workflow's
	Given map[string]string // the variables that every row is given
}

// Open reads a file through, or a stream as far as its header.
func Open(in Input) (*Source, error) {
	s := &Source{name: in.Name, path: in.Path, recorded: in.Recorded, names: in.Names, interrupt: cmp.Or(in.Interrupt, context.Background())}
	s.known = slices.DeleteFunc(in.Names.All(), func(name string) bool {
		return strings.HasPrefix(name, template.VariablePrefix) || slices.Contains(workflow.Builtins(), name)
	})
	s.columns = s.known
	if in.Name == Stdin {
		s.name = "stdin"
	}
	if in.Recorded {
		return s, nil
	}
	var err error
	if in.Name == Stdin {
		err = s.openStream(in.Stdin)
	} else {
		err = s.openFile()
	}
	if err == nil && s.fixed {
		s.judgeColumns(in.Names, in.Given)
	}
	return s, err
}

func (s *Source) openFile() error {
	info, err := os.Stat(s.path)
	switch {
	case err != nil:
		return s.unreadable(err)
	case info.IsDir():
		return s.unreadable(errors.New("it is a folder"))
	case textfile.Rereadable(s.path):
		return s.survey()
	}
	return s.openStream(nil)
}

// Columns returns the variables that rows give.
func (s *Source) Columns() []string { return s.columns }

// SurveyAll reads a stream to its end, so that the Survey covers every row. No batch can follow.
func (s *Source) SurveyAll() error {
	if s.stream == nil {
		return nil
	}
	return s.await(s.survey)
}

func (s *Source) unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("--each: cannot read %s: %w", s.name, err)
}

// openStream reads from in, or with nil from the path. It reads through a pipe of its own, because
// a read of stdin cannot be interrupted and a read of the pipe can.
func (s *Source) openStream(in io.Reader) error {
	var feed *io.PipeWriter
	s.pipe, feed = io.Pipe()
	go func() {
		if in == nil {
			file, err := os.Open(s.path) // a named pipe waits here for its writer
			if err != nil {
				feed.CloseWithError(err)
				return
			}
			defer file.Close()
			in = file
		}
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	return s.await(func() (err error) {
		s.stream, err = rows.Open(s, s.name, s.known)
		if err == nil {
			s.header(s.stream)
		}
		return err
	})
}

// await reads from a stream before the run has started, until it is interrupted.
func (s *Source) await(read func() error) error {
	ctx := s.interrupt
	defer context.AfterFunc(ctx, s.close)()
	if err := read(); ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("%w while reading %s", context.Cause(ctx), s.name)
}

func (s *Source) close() {
	if s.pipe != nil {
		_ = s.pipe.Close() // it never fails
	}
}

func (s *Source) header(reader *rows.Reader) {
	s.csv = reader.Columns != nil
	if s.csv {
		s.columns, s.fixed = slices.DeleteFunc(slices.Clone(reader.Columns), func(name string) bool { return name == "" }), true
	}
	if reader.Title > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: the text down to line %d is taken as a title, and left out; the columns are %s",
			s.name, reader.Title, s.listColumns()))
	}
}

// each hands over every row. Its error is one that ends the input early, or visit's.
func (s *Source) each(header func(*rows.Reader), visit func(rows.Row) error) error {
	reader := s.stream
	if reader == nil {
		file, err := os.Open(s.path)
		if err != nil {
			return s.unreadable(err)
		}
		defer file.Close()
		if reader, err = rows.Open(file, s.name, s.known); err != nil {
			return err
		}
		if header != nil {
			header(reader)
		}
	}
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

// survey counts the rows, and finds the columns of JSON Lines.
func (s *Source) survey() error {
	const mostColumns = 1000 // besides the workflow's variables; a file may use a new key in every line
	keys := map[string]bool{}
	err := s.each(s.header, func(row rows.Row) error {
		s.Rows++
		if row.Err != nil {
			s.Malformed++
			if s.Malformed <= listedFaults {
				s.Faults = append(s.Faults, row.Err)
			}
		}
		for name := range row.Vars {
			if !keys[name] && (len(keys) < mostColumns || slices.Contains(s.known, name)) {
				keys[name] = true
			}
		}
		return nil
	})
	if !s.csv && s.Rows > s.Malformed {
		s.columns, s.fixed = slices.Sorted(maps.Keys(keys)), true
	}
	return err
}

// judgeColumns warns of what looks like a mistake. A column that the workflow does not use is none:
// it goes through to the output.
func (s *Source) judgeColumns(names *plan.Names, given map[string]string) {
	warn := func(format string, args ...any) { s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...)) }
	unset := slices.DeleteFunc(slices.Clone(s.known), func(name string) bool {
		_, ok := given[name]
		return ok || slices.Contains(s.columns, name)
	})
	for _, column := range s.columns {
		if _, ok := given[column]; ok && s.csv {
			warn("the column %q of %s takes the place of --var %s in every row", column, s.name, column)
		} else if near := diag.Nearest(column, unset); near != "" && !names.Mentions(column) {
			warn("the workflow does not use the column %q of %s; did you mean %q?", column, s.name, near)
		}
	}
	if !slices.ContainsFunc(s.columns, names.Mentions) {
		warn("the workflow mentions none of the columns of %s: %s", s.name, s.listColumns())
	}
}

func (s *Source) listColumns() string {
	const listed = 12
	if len(s.columns) > listed {
		return fmt.Sprintf("%.400q and %d more", s.columns[:listed], len(s.columns)-listed)
	}
	return fmt.Sprintf("%.400q", s.columns)
}

// Remedy says what to do about a variable that no row gives.
func (s *Source) Remedy(name string) string {
	return fmt.Sprintf("give it a column in %s, which has %s, or use --var %s=VALUE", s.name, s.listColumns(), name)
}
