package runner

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

// source is where a batch's rows come from.
type source struct {
	Survey
	name    string // in messages
	path    string
	known   []string // the workflow's variables
	columns []string // the variables that rows give
	fixed   bool     // no row gives any other
	csv     bool

	// A stream can be read only once, so it stays open between its header and its rows.
	stream *rows.Reader
	pipe   *io.PipeReader
	// idle, if set, is called before each read that may have to wait.
	idle func()
}

// Read implements io.Reader for a stream.
func (s *source) Read(p []byte) (int, error) {
	if s.idle != nil {
		s.idle()
	}
	return s.pipe.Read(p)
}

// openSource reads a file through, or a stream as far as its header.
func (r *Runner) openSource(req *Request) (*source, error) {
	names := req.Workflow.Plan.Names
	s := &source{name: req.Each, path: req.home.path(req.Each)}
	s.known = slices.DeleteFunc(names.All(), func(name string) bool {
		return strings.HasPrefix(name, template.VariablePrefix) || slices.Contains(workflow.Builtins(), name)
	})
	if s.columns = s.known; req.Each == "-" {
		s.name = "stdin"
	}
	if req.keptRows {
		return s, nil
	}
	if req.Each != "-" {
		if info, err := os.Stat(s.path); err != nil {
			return nil, s.unreadable(err)
		} else if info.IsDir() {
			return nil, s.unreadable(errors.New("it is a folder"))
		}
	}
	var err error
	if req.Each != "-" && onDisk(s.path) {
		err = s.survey()
	} else {
		err = s.openStream(r, req.Each == "-")
	}
	if err == nil && s.fixed {
		s.judgeColumns(names, req.Variables)
	}
	return s, err
}

func (s *source) unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("--each: cannot read %s: %w", s.name, err)
}

// openStream reads through a pipe of its own, which unlike a read of stdin can be broken off.
func (s *source) openStream(r *Runner, stdin bool) error {
	var feed *io.PipeWriter
	s.pipe, feed = io.Pipe()
	go func() {
		in := r.Stdin
		if !stdin {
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
	return s.await(r, func() (err error) {
		if s.stream, err = rows.Open(s, s.name, s.known); err == nil {
			s.header(s.stream)
		}
		return err
	})
}

// await reads from a stream before the run has started, until the runner is interrupted.
func (s *source) await(r *Runner, read func() error) error {
	ctx := cmp.Or(r.Interrupt, context.Background())
	defer context.AfterFunc(ctx, s.close)()
	if err := read(); ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("%w while reading %s", context.Cause(ctx), s.name)
}

func (s *source) close() {
	if s.pipe != nil {
		_ = s.pipe.Close() // it never fails
	}
}

func (s *source) header(reader *rows.Reader) {
	if s.csv = reader.Columns != nil; s.csv {
		s.columns, s.fixed = slices.DeleteFunc(slices.Clone(reader.Columns), func(name string) bool { return name == "" }), true
	}
	if reader.Title > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: the text down to line %d is taken as a title, and left out; the columns are %s",
			s.name, reader.Title, s.listColumns()))
	}
}

// each hands over every row. Its error is one that ends the input early, or visit's.
func (s *source) each(header func(*rows.Reader), visit func(rows.Row) error) error {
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
func (s *source) survey() error {
	const mostColumns = 1000 // besides the workflow's variables: keys may be ids
	keys := map[string]bool{}
	err := s.each(s.header, func(row rows.Row) error {
		if s.Rows++; row.Err != nil {
			if s.Malformed++; s.Malformed <= listedFaults {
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
func (s *source) judgeColumns(names *plan.Names, given map[string]string) {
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

func (s *source) listColumns() string {
	const listed = 12
	if len(s.columns) > listed {
		return fmt.Sprintf("%.400q and %d more", s.columns[:listed], len(s.columns)-listed)
	}
	return fmt.Sprintf("%.400q", s.columns)
}

// lack says what to do about a variable that no row gives.
func (s *source) lack(name string) string {
	return fmt.Sprintf("give it a column in %s, which has %s, or use --var %s=VALUE", s.name, s.listColumns(), name)
}
