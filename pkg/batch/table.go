package batch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/sheet"
)

const (
	mostFields       = 500 // past it, the results' keys are data and not the names of fields
	mostTableColumns = 16000

	outputColumn = "output"
	statusColumn = "status"
	costColumn   = "cost_usd"
)

// Table gathers results on disk, since its columns are known only after the last one. They are those of the
// input, the fields of results that are JSON objects, `output` for other results, and the row's own three.
type Table struct {
	rows   *tape[tableRow]
	input  columnSet
	fields columnSet
	plain  bool // some output is no JSON object
}

type tableRow struct {
	Input                       []string // by position in Table.input
	Output, Status, Error, Cost string
}

// columnSet numbers columns as they are first met.
type columnSet struct {
	names []string
	at    map[string]int
}

func (c *columnSet) add(key, name string) int {
	at, known := c.at[key]
	if !known {
		at, c.at[key], c.names = len(c.names), len(c.names), append(c.names, name)
	}
	return at
}

// NewTable returns an empty table. Close it when done.
func NewTable() (*Table, error) {
	rows, err := newTape[tableRow]()
	return &Table{rows: rows, input: columnSet{at: map[string]int{}}, fields: columnSet{at: map[string]int{}}}, err
}

// Close deletes the rows.
func (t *Table) Close() { t.rows.file.Discard() }

// Add takes the next row.
func (t *Table) Add(r *Result) error {
	row := tableRow{Output: r.Output, Status: string(r.Status), Error: r.Error}
	for _, cell := range r.Input {
		at := t.input.add(cell.Variable, cell.Name)
		row.Input = append(row.Input, make([]string, max(at+1-len(row.Input), 0))...)
		row.Input[at] = cell.Text
	}
	if len(t.input.names) > mostTableColumns {
		return errors.New("the rows have more than 16,000 different columns; write JSON Lines")
	}
	switch {
	case r.Spend == nil && r.Ended():
		row.Cost = "0"
	case r.Spend != nil && r.CostUSD != nil:
		row.Cost = strconv.FormatFloat(*r.CostUSD, 'f', -1, 64)
	}
	t.noteFields(r.Output)
	return t.rows.add(row)
}

func (t *Table) noteFields(output string) {
	names, _ := fieldsOf(output)
	t.plain = t.plain || names == nil && output != ""
	for _, name := range names {
		if len(t.fields.names) <= mostFields {
			t.fields.add(name, name)
		}
	}
}

// fieldsOf returns the members of a JSON object, which may be in a code fence. A nested value stays JSON, and null is empty.
func fieldsOf(output string) (names, values []string) {
	text := jsontext.Unfence(output)
	if !strings.HasPrefix(text, "{") || !jsontext.Valid(text) {
		return nil, nil
	}
	if _, repeats := jsontext.RepeatedKey(text); repeats {
		return nil, nil // one cell could not hold both
	}
	for key, value := range gjson.Parse(text).ForEach {
		names, values = append(names, key.Str), append(values, "")
		if value.Type != gjson.Null {
			values[len(values)-1] = jsontext.Text(value.Raw)
		}
	}
	return names, values
}

// Write replaces a file with the table. See sheet.Write.
func (t *Table) Write(path string) (notes []string, err error) {
	return t.write(path, []string{statusColumn, "error", costColumn})
}

func (t *Table) write(path string, own []string) ([]string, error) {
	fields, plain := t.fields.names, t.plain
	if len(fields) == 0 || len(fields) > mostFields {
		fields, plain = nil, true
	}
	results := slices.Clone(fields)
	if plain {
		results = append(results, outputColumn)
	}
	// The input keeps its names, and a field gives way to the row's own columns.
	taken := map[string]bool{}
	for _, name := range t.input.names {
		taken[strings.ToLower(strings.TrimSpace(name))] = true
	}
	own = distinct(own, taken)
	header := slices.Concat(t.input.names, distinct(results, taken), own)
	first := len(t.input.names)
	return sheet.Write(path, sheet.Table{Header: header, Rows: func(visit func([]string) error) error {
		return t.rows.each(func(row tableRow) error {
			cells := make([]string, len(header))
			copy(cells, row.Input)
			if names, values := fieldsOf(row.Output); names != nil && fields != nil {
				for i, name := range names {
					cells[first+t.fields.at[name]] = values[i]
				}
			} else if plain {
				cells[first+len(fields)] = row.Output
			}
			copy(cells[first+len(results):], []string{row.Status, row.Error, row.Cost})
			return visit(cells)
		})
	}})
}

// distinct numbers the names that are taken, and takes the others.
func distinct(names []string, taken map[string]bool) []string {
	free := slices.Clone(names)
	for i, name := range names {
		for number := 2; taken[strings.ToLower(free[i])]; number++ {
			free[i] = fmt.Sprintf("%s_%d", name, number)
		}
		taken[strings.ToLower(free[i])] = true
	}
	return free
}

// WriteOutput writes the result of a run that is no batch as a table: a row for each element of a JSON array, or else one row.
func WriteOutput(path, output string) (notes []string, err error) {
	t, err := NewTable()
	if err != nil {
		return nil, err
	}
	defer t.Close()
	items, ok := jsontext.Items(output)
	if !ok {
		items = []string{output}
	}
	for _, item := range items {
		if err := t.Add(&Result{Output: item}); err != nil {
			return nil, err
		}
	}
	return t.write(path, nil)
}
