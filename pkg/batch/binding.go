package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// mostColumns is how many columns are noted besides those that the workflow knows. JSON may use a new key in every line.
const mostColumns = 1000

// binding is how the input's columns meet the workflow's variables.
type binding struct {
	plan      *plan.Plan
	given     map[string]string
	options   rows.Options
	hidden    []string        // see Input
	concealed map[string]bool // the variables of those columns
	declared  []string        // the variables that the workflow's file lists
	read      map[string]bool // those whose start value a step may read

	columns  []rows.Column
	gives    map[string]bool // the variables that any row gives
	required []string        // those among them that a row may not lack
	table    bool            // every row has every column
	label    string          // which sheet is read
}

func newBinding(in Input) (*binding, error) {
	p := in.Plan
	b := &binding{plan: p, given: in.Given, hidden: in.Hidden, concealed: map[string]bool{}, read: map[string]bool{}, gives: map[string]bool{},
		options: rows.Options{Mentions: p.Names.Mentions, Sheet: in.Sheet, Encoding: in.Encoding, Map: map[string]string{}}}
	b.options.Known = slices.DeleteFunc(p.Names.All(), func(name string) bool {
		return strings.HasPrefix(name, template.VariablePrefix) || slices.Contains(workflow.Builtins(), name)
	})
	for _, v := range p.Workflow.Variables {
		b.declared = append(b.declared, v.Key.Text)
	}
	b.findReads()
	for _, pair := range in.Map {
		variable, column, _ := strings.Cut(pair, "=")
		switch {
		case variable == "" || column == "":
			return nil, fmt.Errorf("--map %s: write VARIABLE=COLUMN", pair)
		case b.options.Map[variable] != "":
			return nil, fmt.Errorf("--map names the variable %q twice", variable)
		case !p.Names.Mentions(variable):
			return nil, fmt.Errorf("--map %s: the workflow has no variable %q; write VARIABLE=COLUMN, with one of %s", pair, variable, list(b.options.Known))
		}
		b.options.Map[variable] = column
	}
	return b, nil
}

func (b *binding) findReads() {
	for _, n := range b.plan.Nodes {
		for _, read := range n.Reads {
			if read.From == nil || slices.Contains(b.declared, read.Name) {
				b.read[read.Name] = true
			}
		}
	}
	scripts := false
	b.plan.Walk(func(n *plan.Node) { scripts = scripts || n.Step.Code != nil })
	for _, name := range b.declared {
		b.read[name] = b.read[name] || scripts // a script may hand its environment to a program that reads it
	}
	for _, t := range b.plan.Workflow.VariableTypes {
		name := t.Key.Text
		b.read[name] = b.read[name] || b.read[name+workflow.ContentSuffix] || scripts
	}
}

// reads reports whether the workflow reads a variable that it starts with.
func (b *binding) reads(name string) bool {
	return b.read[name] || b.plan.Names.Mentions(name) && !b.plan.Names.Known(name)
}

// bindFile has a file's row fill the one file variable that nothing else does.
func (b *binding) bindFile() error {
	var free []string
	for _, t := range b.plan.Workflow.VariableTypes {
		name := t.Key.Text
		_, isGiven := b.given[name]
		if name == rows.PathColumn && workflow.IsFile(t.Value.Text) || b.options.Map[name] == rows.PathColumn {
			return nil
		} else if workflow.IsFile(t.Value.Text) && !isGiven && b.options.Map[name] == "" {
			free = append(free, name)
		}
	}
	if len(free) == 1 {
		b.options.Map[free[0]] = rows.PathColumn
	} else if len(free) > 1 && !b.reads(rows.PathColumn) {
		return fmt.Errorf("the workflow has the file variables %s; say which one a row fills, as in --map %s=path", list(free), free[0])
	}
	return nil
}

// note takes in what one row gives.
func (b *binding) note(columns []rows.Column, vars map[string]string) {
	for _, c := range columns {
		if b.concealed[c.Variable] {
			continue
		} else if !b.gives[c.Variable] && hides(b.hidden, c) {
			b.columns, b.concealed[c.Variable] = append(b.columns, c), true
		} else if !b.gives[c.Variable] && (len(b.columns) < mostColumns || b.plan.Names.Mentions(c.Variable)) {
			b.columns = append(b.columns, c)
			b.give(c.Variable)
		}
	}
	for name := range b.options.Map {
		if _, ok := vars[name]; ok && !b.gives[name] {
			b.give(name)
		}
	}
}

func (b *binding) give(name string) {
	b.gives[name] = true
	if b.needs(name) {
		b.required = append(b.required, name)
	}
}

// needs reports whether a row that lacks a variable would run with a value which was not meant for it.
func (b *binding) needs(name string) bool {
	_, isGiven := b.given[name]
	return !isGiven && (b.reads(name) || slices.Contains(b.declared, name))
}

// complete refuses a row that lacks what others give.
func (b *binding) complete(vars map[string]string) error {
	for _, name := range b.required {
		if _, ok := vars[name]; !ok {
			return fmt.Errorf("the row has no %q, which other rows have; --var %s=VALUE gives a value for such rows", name, name)
		}
	}
	return nil
}

// foreseen refuses a stream's row that gives what the first rows lacked, as those have run without it.
func (b *binding) foreseen(vars map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if len(b.gives) > 0 && !b.gives[name] && b.needs(name) {
			return fmt.Errorf("the row has %q, which the first rows lacked, so they ran without it; --var %s=VALUE gives a value for such rows", name, name)
		}
	}
	return nil
}

func (s *Source) takeHeader(reader *rows.Reader) {
	s.table = reader.Columns != nil
	if len(s.columns) == 0 {
		mapped := maps.Clone(s.options.Map)
		maps.DeleteFunc(mapped, func(_, column string) bool { return rows.Find(reader.Columns, column) < 0 })
		s.note(reader.Columns, mapped)
	}
	if reader.Sheet != "" {
		s.label = fmt.Sprintf(" (sheet %q)", reader.Sheet)
	}
	if len(reader.Others) > 0 {
		s.Warnings = []string{fmt.Sprintf("%s: only the sheet %q is read, not %s; --sheet names the one to read", s.name, reader.Sheet, list(reader.Others))}
	}
	if reader.Title > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: the text down to line %d is taken as a title, and left out; the columns are %s",
			s.name, reader.Title, s.listColumns()))
	}
}

// Columns returns the variables that rows give. If no row has been seen, that may be any.
func (s *Source) Columns() []string {
	if len(s.gives) == 0 || s.recorded {
		return s.options.Known
	}
	return slices.Collect(maps.Keys(s.gives))
}

// judge refuses columns that would make every row the same, and sums up the others.
func (s *Source) judge() error {
	if len(s.columns) == 0 {
		return nil
	}
	feeds := map[string]bool{} // the columns that are read under another name
	faults := s.checkHidden()
	for _, variable := range slices.Sorted(maps.Keys(s.options.Map)) {
		if at := rows.Find(s.columns, s.options.Map[variable]); at < 0 {
			faults = append(faults, fmt.Errorf("--map %s=%s: %s%s has no such column; it has %s", variable, s.options.Map[variable], s.name, s.label, s.listColumns()))
		} else if s.reads(variable) {
			feeds[s.columns[at].Variable] = true
		}
	}
	var used, kept, unused []string
	for _, name := range slices.Sorted(maps.Keys(s.gives)) {
		if s.reads(name) {
			used = append(used, name)
		}
	}
	for _, name := range s.declared {
		if _, isGiven := s.given[name]; s.reads(name) && !s.gives[name] && !isGiven {
			kept = append(kept, name)
		}
	}
	for _, c := range s.columns {
		if c.Name != "" && !s.reads(c.Variable) && !feeds[c.Variable] && !s.concealed[c.Variable] {
			unused = append(unused, c.Name)
		}
	}
	if len(faults) == 0 && len(used) == 0 {
		faults = append(faults, s.noneRead())
	}
	s.Summary = s.name + s.label + ": " + wording.Join("; ", listed("from columns: ", used), listed("as in the workflow's file: ", kept), listed("unused columns: ", unused))
	s.doubtColumns()
	return errors.Join(faults...)
}

func (s *Source) noneRead() error {
	wanted := slices.DeleteFunc(slices.Clone(s.options.Known), func(name string) bool { return !s.reads(name) })
	remedy := "read one in a step, as {{var:NAME}}"
	if len(wanted) > 0 {
		remedy = fmt.Sprintf("it reads %s: give a column that name, or bind one with --map %s=COLUMN", list(wanted), wanted[0])
	}
	return fmt.Errorf("the workflow reads none of the columns of %s%s, so every row would be the same; they are %s; %s", s.name, s.label, s.listColumns(), remedy)
}

// doubtColumns warns of what looks like a mistake. A column that the workflow does not use is none:
// it goes through to the output.
func (s *Source) doubtColumns() {
	warn := func(format string, args ...any) { s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...)) }
	unset := slices.DeleteFunc(slices.Clone(s.options.Known), func(name string) bool {
		_, ok := s.given[name]
		return ok || s.gives[name]
	})
	for _, name := range slices.Sorted(maps.Keys(s.gives)) {
		if _, ok := s.given[name]; ok && s.table {
			warn("the column %q of %s takes the place of --var %s in every row", name, s.name, name)
		} else if near := diag.Nearest(name, unset); near != "" && !s.files && !s.plan.Names.Mentions(name) {
			warn("the workflow does not use the column %q of %s; did you mean %q?", name, s.name, near)
		}
	}
}

func (b *binding) listColumns() string {
	names := make([]string, len(b.columns))
	for i, c := range b.columns {
		names[i] = c.Name
	}
	return list(names)
}

// list quotes the first names.
func list(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%.400q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.400q", names)
}

func listed(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return label + list(names)
}

// Remedy says what to do about a variable that no row gives.
func (s *Source) Remedy(name string) string {
	if s.concealed[name] {
		return "--expect names its column, which the workflow must not see"
	}
	return fmt.Sprintf("give it a column in %s, which has %s, or use --map %s=COLUMN or --var %[3]s=VALUE", s.name, s.listColumns(), name)
}
