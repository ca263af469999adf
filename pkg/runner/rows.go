package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/internal/sheet"
)

// openRows looks at the rows of a request. It returns nil if the request is no batch, or its
// workflow cannot run.
func (r *Runner) openRows(req Request, from origin) (*batch.Source, error) {
	switch {
	case req.Each == "" && req.Sample > 0:
		return nil, errors.New("--sample tries a batch on its first rows, so it needs --each")
	case req.Each == "" && (req.Sheet != "" || len(req.Map) > 0 || req.Encoding != ""):
		return nil, errors.New("--sheet, --map and --encoding say how to read a batch's rows, so they need --each")
	case req.Each == "" || req.Workflow.Plan == nil || req.Workflow.Faults.Fatal():
		return nil, nil
	case req.Sample > 0 && req.NoRecord:
		return nil, errors.New("--sample cannot go with --no-record: the batch could not go on from its sample")
	case req.Each != batch.Stdin && req.Output != "" && sameFile(from.home.path(req.Each), from.home.path(req.Output)):
		return nil, fmt.Errorf("-o %s would write over the rows of --each; name another file", req.Output)
	}
	in := batch.Input{Name: req.Each, Dir: from.home.path("."), Recorded: from.recordedRows, Stdin: r.Stdin, Interrupt: r.Interrupt,
		Sheet: req.Sheet, Encoding: req.Encoding, Map: req.Map, Hidden: req.Hidden, Plan: req.Workflow.Plan, Given: req.Variables}
	in.Own = func(path string) bool {
		return strings.HasPrefix(r.absolute(path), r.absolute(r.StateDir)+string(filepath.Separator)) ||
			slices.ContainsFunc([]string{req.Output, req.Record}, func(own string) bool { return own != "" && sameFile(path, from.home.path(own)) })
	}
	rows, err := batch.Open(in)
	if err != nil {
		return nil, err
	}
	return rows, sheet.Check(req.Output, rows.Rows)
}

// Survey returns what is known of the rows of a run that has Each.
func (run *Run) Survey() batch.Survey { return run.rows.Survey }

// withColumns returns the variables that a run is given. Those that a batch's rows give are empty.
func withColumns(variables map[string]string, rows *batch.Source) map[string]string {
	if rows == nil {
		return variables
	}
	given := map[string]string{}
	maps.Copy(given, variables)
	for _, name := range rows.Columns() {
		given[name] = ""
	}
	return given
}

// recallBatch gives a resumed request the rows and the sample of its run, unless it names its own.
func (r *Runner) recallBatch(req *Request, from *origin, state *resumed) error {
	was := state.past.saved.Settings
	switch {
	case was.Each == "" && (req.Each != "" || req.Sample > 0):
		return fmt.Errorf("run %s is not a batch, so --each and --sample do not apply; start one with `braidrun run FILE --each ROWS`", state.past.record.ID)
	case was.Each == "":
		return nil
	case req.Each == "":
		req.Each = was.Each
		from.recordedRows = state.keep || !batch.Input{Name: was.Each, Dir: from.home.path(".")}.Rereadable()
		if from.recordedRows && (req.Sheet != was.Sheet || req.Encoding != was.Encoding || !slices.Equal(req.Map, was.Map)) {
			return errors.New("the rows come from the record, as they were read; to change --sheet, --map or --encoding, give them again with --each")
		}
	case req.Each != batch.Stdin && from.home.away:
		req.Each = r.absolute(req.Each)
	}
	// The other rows start only on a resume of a sample that ran to its end.
	if req.Sample == 0 && (state.keep || !state.past.sampled) {
		req.Sample = was.Sample
	}
	return nil
}

// newBatch returns the batch of a run that has rows.
func (run *Run) newBatch() *batch.Batch {
	rows := &rowRunner{run: run, key: run.executor.Keys.Workflow(run.Workflow.Plan)}
	c := batch.Config{Source: run.rows, Runner: rows, Printer: run.Printer, Events: run.executor.Events, Unmask: run.env.unmask,
		RunID: run.ID, Dir: run.dir, Jobs: cmp.Or(run.Jobs, DefaultJobs), Sample: run.Sample, FailFast: run.FailFast}
	if state := run.resumed; state != nil {
		c.Resume = &batch.Resume{UsedIDs: state.past.rows.len()}
		if state.verdict != nil {
			c.Resume.Answered = state.verdict.path
		}
		if state.abandon {
			c.Resume.Cancelled = ErrCancelled
			run.executor.Abandon = rows.abandon
		}
	}
	return &batch.Batch{Config: c}
}
