package diff

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/trial/outcome"
)

// Rows is how the rows of two batches compare. They are matched by their values, so their order does not count.
type Rows struct {
	Same int `json:"same"`
	// Unfinished counts the pairs of which a row has no result. Cut says that a record lacks some of its input.
	Unfinished int   `json:"unfinished"`
	Cut        bool  `json:"cut,omitempty"`
	Changed    []Row `json:"changed"`
	Removed    []Row `json:"removed"`
	Added      []Row `json:"added"`
}

// Row is a row that differs. A line is 0 in the batch that lacks the row.
type Row struct {
	LineBefore int               `json:"line_before,omitempty"`
	LineAfter  int               `json:"line_after,omitempty"`
	Values     map[string]string `json:"values"`
	Path       []Change          `json:"path,omitempty"`
	Result     []Change          `json:"result,omitempty"`

	label string
}

type row struct {
	number  string // as in its paths and its folder
	line    int
	cells   []batch.Cell
	pass    *outcome.Pass
	matched bool
}

// rows returns a batch's rows and the names of its columns, without those that its workflow was not given.
func (s *Side) rows() (all []*row, columns map[string]bool, whole bool, err error) {
	columns = map[string]bool{}
	var ended int64
	s.add(&outcome.Pass{})
	whole, err = s.read.Rows(func(result *batch.Result, pass *outcome.Pass) error {
		r := &row{number: strings.Trim(cmp.Or(result.Path, event.Item("", result.Index)), "[]"), line: result.Line, cells: result.Without(s.setup.Hidden), pass: pass}
		for _, cell := range r.cells {
			columns[columnName(cell)] = true
		}
		if pass.Ended() {
			ended++
			s.add(pass)
		}
		all = append(all, r)
		return nil
	})
	s.TimeMS /= max(ended, 1)
	return all, columns, whole, err
}

func columnName(cell batch.Cell) string { return strings.ToLower(cell.Variable) }

// key is the same for rows that agree in some columns.
func (r *row) key(columns map[string]bool) string {
	var parts []string
	for _, cell := range r.cells {
		if name := columnName(cell); columns == nil || columns[name] {
			parts = append(parts, strconv.Quote(name)+strconv.Quote(cell.Text))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}

func (r *row) describe() Row {
	described := Row{Values: map[string]string{}}
	var texts []string
	for _, cell := range r.cells {
		described.Values[cell.Variable], texts = cell.Text, append(texts, cell.Text)
	}
	described.label = strings.Join(texts, ", ")
	return described
}

func (d *Diff) compareRows() error {
	earlier, shared, wholeBefore, err := d.Before.rows()
	if err != nil {
		return err
	}
	later, columns, wholeAfter, err := d.After.rows()
	if err != nil {
		return err
	}
	// A column that only one batch has would keep every row from matching.
	maps.DeleteFunc(shared, func(name string, _ bool) bool { return !columns[name] })
	if len(shared) == 0 {
		shared = nil
	}
	waiting := map[string][]*row{} // rows with the same values are paired in their order
	for _, r := range earlier {
		key := r.key(shared)
		waiting[key] = append(waiting[key], r)
	}
	rows := &Rows{Cut: !wholeBefore || !wholeAfter, Changed: []Row{}, Removed: []Row{}, Added: []Row{}}
	d.Rows = rows
	for _, after := range later {
		key := after.key(shared)
		if alike := waiting[key]; len(alike) > 0 {
			alike[0].matched, waiting[key] = true, alike[1:]
			if err := d.comparePair(alike[0], after); err != nil {
				return err
			}
			continue
		}
		added := after.describe()
		added.LineAfter = after.line
		rows.Added = append(rows.Added, added)
	}
	for _, before := range earlier {
		if !before.matched {
			removed := before.describe()
			removed.LineBefore = before.line
			rows.Removed = append(rows.Removed, removed)
		}
	}
	d.Same = !rows.Cut && rows.Unfinished+len(rows.Changed)+len(rows.Removed)+len(rows.Added) == 0
	return nil
}

func (d *Diff) comparePair(before, after *row) error {
	result, err := d.compareResults(nil, before, after)
	switch {
	case !before.pass.Ended() || !after.pass.Ended():
		d.Rows.Unfinished++
	case len(result) == 0:
		d.Rows.Same++
	default:
		r := after.describe()
		r.LineBefore, r.LineAfter, r.Result = before.line, after.line, result
		for _, step := range after.pass.Steps {
			if was := before.pass.Step(step.Name).Status; was != event.Pending { // a new step is in the files' changes
				r.Path = changed(r.Path, step.Name, string(was), string(step.Status))
			}
		}
		slices.SortFunc(r.Path, func(a, b Change) int { return strings.Compare(a.Name, b.Name) })
		d.Rows.Changed = append(d.Rows.Changed, r)
	}
	return err
}
