package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Column is one column of the input.
type Column struct {
	Name     string `json:"name"`     // as it is written; it may be empty or repeated
	Variable string `json:"variable"` // holds its cell; no two columns have the same
}

// names finds the variable that a column means.
type names struct {
	exact, folded map[string]string
	mentions      func(column string) bool
	mapped        map[string]string // see Options.Map
}

func newNames(o Options) names {
	n := names{map[string]string{}, map[string]string{}, o.Mentions, o.Map}
	for _, name := range o.Known {
		n.exact[name] = name
		if n.folded[fold(name)] == "" {
			n.folded[fold(name)] = name
		}
	}
	return n
}

// fold makes "Customer Name", "customerName" and "customer_name" alike.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '\ufeff' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// find returns the variable, or "". One that is mapped to a column is not found by its own name.
func (n names) find(column string) string {
	name := cmp.Or(n.exact[strings.TrimSpace(column)], n.folded[fold(column)])
	if from, ok := n.mapped[name]; ok && fold(from) != fold(name) {
		return ""
	}
	return name
}

// wanted counts the different cells that name something which the workflow looks for.
func (n names) wanted(cells []string) int {
	found := map[string]bool{}
	for _, cell := range cells {
		wanted := n.find(cell) != "" || n.mentions != nil && n.mentions(strings.TrimSpace(cell))
		for _, column := range n.mapped {
			wanted = wanted || fold(column) == fold(cell)
		}
		if wanted {
			found[fold(cell)] = true
		}
	}
	return len(found)
}

// Find returns the position of the column that has a name, or else one like it, or -1.
func Find(columns []Column, name string) int {
	if at := slices.IndexFunc(columns, func(c Column) bool { return strings.TrimSpace(c.Name) == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c Column) bool { return fold(c.Name) == fold(name) || c.Variable == name })
}

// header makes rows from cells.
type header struct {
	columns []Column
	mapped  map[string]int // the column of each mapped variable
	taken   map[string]bool
}

// header names each column. One that spells a variable exactly wins over one that is only alike.
func (n names) header(written []string) (header, error) {
	h := header{columns: make([]Column, len(written)), taken: make(map[string]bool, len(written))}
	spelled := make(map[string]bool, len(written))
	for i, column := range written {
		h.columns[i].Name, spelled[strings.TrimSpace(column)] = column, true
	}
	h.mapped = make(map[string]int, len(n.mapped))
	for variable, column := range n.mapped {
		at := Find(h.columns, column)
		if at >= 0 && len(slices.DeleteFunc(slices.Clone(written), func(name string) bool { return name != written[at] })) > 1 {
			return h, fmt.Errorf("two columns are named %q, so --map cannot tell which gives %q: rename one", column, variable)
		}
		h.mapped[variable], h.taken[variable] = at, true
	}
	for i, column := range written {
		name := strings.TrimSpace(column)
		if variable := n.find(name); variable != "" && !spelled[variable] {
			name = variable
		}
		at, isMapped := h.mapped[name]
		switch {
		case isMapped && at == i:
			h.columns[i].Variable = name
		case h.taken[name] && n.exact[name] != "" && !isMapped:
			return h, fmt.Errorf("two columns give the variable %q: rename one", name)
		default:
			h.columns[i].Variable = h.unused(name, i, spelled)
			h.taken[h.columns[i].Variable] = true
		}
	}
	return h, nil
}

// unused returns a variable for the column at a position: its name, with a number if that is taken or empty.
func (h header) unused(name string, at int, spelled map[string]bool) string {
	if name != "" && !h.taken[name] {
		return name
	}
	number := 2
	if name == "" {
		name, number = "column", at+1
	}
	for ; ; number++ {
		if free := fmt.Sprintf("%s_%d", name, number); !h.taken[free] && !spelled[free] {
			return free
		}
	}
}

// row drops no cell: those past the header get columns with no name.
func (h header) row(line int, cells []string) Row {
	row := Row{Line: line, Columns: slices.Clip(h.columns), Vars: make(map[string]string, len(h.columns)+len(h.mapped))}
	for at := len(h.columns); at < extent(cells); at++ {
		row.Columns = append(row.Columns, Column{Variable: h.unused("", at, nil)})
	}
	cells = append(cells, make([]string, max(len(h.columns)-len(cells), 0))...)
	for i, column := range row.Columns {
		if column.Name != "" || cells[i] != "" {
			row.Vars[column.Variable] = cells[i]
		}
	}
	for variable, at := range h.mapped {
		if at >= 0 {
			row.Vars[variable] = cells[at]
		}
	}
	return row
}

func blank(cell string) bool { return strings.TrimSpace(cell) == "" }

// extent returns the number of cells up to the last one with text.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && blank(cells[n-1]) {
		n--
	}
	return n
}
