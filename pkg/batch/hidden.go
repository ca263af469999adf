package batch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
)

// hides reports whether a column is one of Input.Hidden. Every column of a like name is, so that none
// gives an answer away.
func hides(hidden []string, column rows.Column) bool {
	return slices.ContainsFunc(hidden, func(name string) bool { return rows.Find([]rows.Column{column}, name) == 0 })
}

// visible returns a row's cells as its workflow is given them, still masked.
func (b *binding) visible(row inputRow) event.Event {
	cells := event.Event{Vars: row.Vars, Secrets: slices.Clip(row.Secrets)}
	if len(b.hidden) == 0 {
		return cells
	}
	cells.Vars, cells.Secrets = maps.Clone(row.Vars), slices.Clone(row.Secrets)
	for _, column := range row.Columns {
		if hides(b.hidden, column) {
			delete(cells.Vars, column.Variable)
			cells.Secrets = slices.DeleteFunc(cells.Secrets, func(s event.Secrets) bool { return s.Field == "variables."+column.Variable })
		}
	}
	return cells
}

// checkHidden reports a hidden column that is missing or ambiguous, or that --map would show.
func (s *Source) checkHidden() (faults []error) {
	for _, name := range s.hidden {
		like := slices.DeleteFunc(slices.Clone(s.columns), func(c rows.Column) bool { return !hides([]string{name}, c) })
		switch {
		case len(like) == 0:
			faults = append(faults, fmt.Errorf("--expect: %s%s has no column %q; it has %s", s.name, s.label, name, s.listColumns()))
		case len(like) > 1 && s.table:
			faults = append(faults, fmt.Errorf("--expect: %s%s has the columns %q and %q; rename one", s.name, s.label, like[0].Name, like[1].Name))
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(s.options.Map)) {
		if at := rows.Find(s.columns, s.options.Map[variable]); at >= 0 && hides(s.hidden, s.columns[at]) {
			faults = append(faults, fmt.Errorf("--map %s=%s would show the workflow a column of --expect", variable, s.options.Map[variable]))
		}
	}
	return faults
}

// labelled reports whether a row has text in every hidden column.
func (b *binding) labelled(row rows.Row) bool {
	return !slices.ContainsFunc(b.hidden, func(name string) bool {
		at := rows.Find(row.Columns, name)
		return at < 0 || strings.TrimSpace(row.Vars[row.Columns[at].Variable]) == ""
	})
}

// Cell returns the text in the column that has a name, or one like it.
func (r *Result) Cell(name string) string {
	columns := make([]rows.Column, len(r.Input))
	for i, cell := range r.Input {
		columns[i] = cell.Column
	}
	if at := rows.Find(columns, name); at >= 0 {
		return r.Input[at].Text
	}
	return ""
}

// Without returns the cells that are not in hidden columns.
func (r *Result) Without(hidden []string) []Cell {
	return slices.DeleteFunc(slices.Clone(r.Input), func(c Cell) bool { return hides(hidden, c.Column) })
}
