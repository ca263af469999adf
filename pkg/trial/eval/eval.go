// Package eval scores workflows and models on labelled rows.
//
// Begin at Evaluation.Run. Each variant, each repeat and each judging is an ordinary batch, and the scores
// are read from their records. The batches run one after another, so that none slows another down.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/trial/outcome"
	"braidrun/pkg/workflow"
)

// Variant is a workflow with a model.
type Variant struct {
	Workflow *runner.Workflow
	Model    string // empty for the workflow's own
	Replies  string // see runner.Settings
}

// Evaluation is the variants, the rows and the criteria. Run it once.
type Evaluation struct {
	Runner   *runner.Runner
	Settings runner.Settings // of every batch
	Variants []Variant
	Criteria
	JudgeModel string
	Repeat     int
	// ID starts the id of each batch. With Resume, the batches that have a record go on from it.
	ID     string
	Resume bool
	// Execute runs a batch to its end, and shows it under a title.
	Execute func(title string, run *runner.Run) error

	scorers []*scorer
	spent   map[string]event.Usage // by batch
	stopped bool                   // a cap is reached or a batch is cancelled, so no other starts
	paused  bool                   // some batch waits for money or an approval
	rows    []row
}

// row is one row of the input.
type row struct {
	line     int
	cells    []batch.Cell // that the workflow is given
	expected []string     // one for each of Criteria.expects
	labelled bool
}

// Check reports all that would keep a batch from starting, before anything is paid for.
func (e *Evaluation) Check() error {
	_, missing := os.Stat(e.Settings.Each)
	if e.Settings.Each == batch.Stdin || missing == nil && !(batch.Input{Name: e.Settings.Each}).Rereadable() {
		return errors.New("--each: an evaluation reads its rows more than once, so save them in a file")
	}
	e.Settings.Hidden, e.Settings.Withhold = e.columns(), true
	for _, v := range e.Variants {
		rehearsal, err := e.Runner.Rehearse(e.request(v, 0))
		if err == nil {
			err = rehearsal.Fault
		}
		if err != nil {
			return err
		}
		if survey := rehearsal.Rows; survey.Rows == 0 {
			return fmt.Errorf("%s has no rows to score", e.Settings.Each)
		} else if survey.Unlabelled == survey.Rows {
			return fmt.Errorf("--expect: no row of %s has text in %s", e.Settings.Each, strings.Join(e.columns(), " and "))
		}
		s, err := e.bind(v.Workflow, rehearsal.Given)
		if err != nil {
			return err
		}
		e.scorers = append(e.scorers, s)
	}
	return cmp.Or(e.checkJudge(), e.findEarlier())
}

func (e *Evaluation) request(v Variant, repeat int) runner.Request {
	settings := e.Settings
	settings.Model, settings.Replies, settings.Repeat = v.Model, v.Replies, repeat
	return runner.Request{Workflow: v.Workflow, Settings: settings}
}

// findEarlier notes what the batches of a resumed evaluation have spent, which counts against its caps.
func (e *Evaluation) findEarlier() error {
	e.spent = map[string]event.Usage{}
	if !e.Resume {
		return nil
	}
	all, err := store.List(e.Runner.StateDir)
	for _, s := range all {
		if strings.HasPrefix(s.ID, e.ID+"-") {
			e.spent[s.ID] = s.Usage
		}
	}
	if err == nil && len(e.spent) == 0 {
		err = fmt.Errorf("--resume: no evaluation %q is recorded in %s; its id is that of its runs, up to the hyphen", e.ID, e.Runner.StateDir)
	}
	return err
}

// Run runs the batches, until ctx ends or a cap is reached, and scores them. Call Check first.
func (e *Evaluation) Run(ctx context.Context) (*Report, error) {
	trials := make([]*trial, len(e.Variants))
	for i, v := range e.Variants {
		t := &trial{Variant: v, name: letter(i), scorer: e.scorers[i]}
		trials[i] = t
		for repeat := 0; repeat < e.Repeat && !e.stopped && ctx.Err() == nil; repeat++ {
			if err := e.runOnce(ctx, t, repeat); err != nil {
				return nil, err
			}
		}
	}
	return e.report(trials), nil
}

// trial is what has become of one variant.
type trial struct {
	Variant
	*scorer
	name    string
	batches []ledger // one for each repeat
	judges  []ledger
	repeats [][]attempt // by repeat, then by row
}

// ledger is what is kept of a batch once its rows are scored.
type ledger struct {
	id string
	outcome.Totals
}

// letter names a variant: A to Z, and then by number.
func letter(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return "V" + strconv.Itoa(i+1)
}

func (e *Evaluation) runOnce(ctx context.Context, t *trial, repeat int) error {
	req := e.request(t.Variant, repeat)
	req.RunID = e.ID + "-" + strings.ToLower(t.name) + strconv.Itoa(repeat+1)
	req.Conversation = req.RunID // or an agent's session would remember another variant's answers
	title := t.name + ": " + t.Workflow.Bundle.Name
	if t.Model != "" {
		title += " with " + t.Model
	}
	if e.Repeat > 1 {
		title += fmt.Sprintf(", repeat %d of %d", repeat+1, e.Repeat)
	}
	run, err := e.batch(title, req, t.readsStep)
	if err != nil {
		return err
	}
	attempts, err := e.score(t, run)
	if err != nil {
		return err
	}
	t.batches, t.repeats = append(t.batches, ledger{run.ID, run.Totals}), append(t.repeats, attempts)
	return e.judge(ctx, t, title, req, attempts)
}

// batch runs or resumes a batch under the evaluation's caps, and reads its record.
func (e *Evaluation) batch(title string, req runner.Request, wanted func(step string) bool) (*outcome.Run, error) {
	for _, id := range slices.Sorted(maps.Keys(e.spent)) {
		if id != req.RunID {
			req.SpentElsewhere.Add(e.spent[id])
		}
	}
	run, err := e.open(req)
	if err != nil {
		return nil, err
	}
	if err := e.Execute(title, run); err != nil {
		return nil, err
	}
	record, err := store.Get(e.Runner.StateDir, req.RunID)
	if err != nil {
		return nil, err
	}
	read, err := outcome.Read(record, wanted)
	if err != nil {
		return nil, err
	}
	e.spent[req.RunID] = read.Spent
	end := read.Whole()
	reason := ""
	if end.Paused != nil {
		reason = end.Paused.Reason
	}
	e.paused = e.paused || reason != "" && reason != event.ForSample
	e.stopped = reason == event.ForBudget || end.Status == event.Cancelled
	return read, nil
}

func (e *Evaluation) open(req runner.Request) (*runner.Run, error) {
	if _, recorded := e.spent[req.RunID]; !recorded {
		return e.Runner.Prepare(req)
	}
	record, err := store.Get(e.Runner.StateDir, req.RunID)
	if err != nil {
		return nil, err
	}
	setup, err := runner.RecordedSetup(record)
	if err != nil {
		return nil, err
	}
	// Its finished rows would count for another workflow, or may have seen what is now an expected column.
	if setup.Root != req.Workflow.Bundle.Root || !slices.Equal(setup.Hidden, req.Hidden) {
		return nil, fmt.Errorf("--resume: run %s was made with another workflow or other columns of --expect; give the same in the same order, or leave out --resume", req.RunID)
	}
	return e.Runner.Resume(runner.Resumption{Record: record, Change: func(s *runner.Settings) { *s = req.Settings }})
}

// score grades the rows of a batch. The first batch tells what the rows are, and the others must agree.
func (e *Evaluation) score(t *trial, run *outcome.Run) (attempts []attempt, err error) {
	first, start := e.rows == nil, startValues(t.Workflow.Plan.Workflow, e.Settings.Variables)
	changed := fmt.Errorf("%s changed while the evaluation ran, so its runs cannot be compared; run it again", e.Settings.Each)
	whole, err := run.Rows(func(result *batch.Result, pass *outcome.Pass) error {
		if e.Settings.Sample > 0 && result.Index >= e.Settings.Sample {
			return nil
		}
		r := e.newRow(result)
		if first {
			e.rows = append(e.rows, r)
		} else if result.Index >= len(e.rows) || !r.same(e.rows[result.Index]) {
			return changed
		}
		attempts = append(attempts, t.score(result, values{pass, r.variables(result, start)}))
		return nil
	})
	switch {
	case err != nil:
	case !whole && !e.stopped:
		err = fmt.Errorf("run %s did not get to the end of %s, so there is no score", run.ID, e.Settings.Each)
	case whole && len(attempts) != len(e.rows):
		err = changed
	}
	if !whole {
		attempts = nil
	}
	return attempts, err
}

func startValues(w *workflow.Workflow, given map[string]string) map[string]string {
	start := map[string]string{}
	for _, v := range w.Variables {
		if v.Value.Form != workflow.Null {
			start[v.Key.Text] = v.Value.String()
		}
	}
	maps.Copy(start, given)
	return start
}

// newRow takes a row that could not be read for labelled, so that it counts as an error.
func (e *Evaluation) newRow(result *batch.Result) row {
	r := row{line: result.Line, cells: result.Without(e.Settings.Hidden), labelled: true}
	for _, column := range e.Settings.Hidden {
		text := strings.TrimSpace(result.Cell(column))
		r.expected = append(r.expected, text)
		r.labelled = r.labelled && (text != "" || result.Input == nil)
	}
	return r
}

// variables returns those that the row began with, which leaves out the expected columns.
func (r row) variables(result *batch.Result, start map[string]string) map[string]string {
	for _, cell := range result.Input {
		if !slices.Contains(r.cells, cell) {
			delete(result.Variables, cell.Variable)
		}
	}
	all := maps.Clone(start)
	maps.Copy(all, result.Variables)
	return all
}

func (r row) same(other row) bool {
	return slices.Equal(r.expected, other.expected) && slices.EqualFunc(r.cells, other.cells, func(a, b batch.Cell) bool { return a.Text == b.Text })
}
