// Package rows streams a batch's input: CSV as spreadsheets save it, or JSON Lines.
//
// Values stay as typed. A fault in one row is that row's alone; a fault that leaves the whole
// file in doubt is an error of Open or Next.
package rows

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// Row is one row of input.
type Row struct {
	Line int               // where it starts, counted from 1
	Vars map[string]string // by variable name; nil if Err is set
	Err  error             // why the row cannot be used; it names the file and line
}

// Reader reads rows one at a time.
type Reader struct {
	// Columns are the variables that a CSV's header gives. JSON Lines has none.
	Columns []string
	// Title is the number of lines down to the last one with text above a CSV's header.
	Title int

	name  string
	lines *lines
	known names
	table *table // nil for JSON Lines
}

// Open reads as far as the first row. name is used in messages, and its extension helps to tell the
// format. A column stands for the variable among known that it spells in any case, and that is
// also how the header is told from a title above it.
func Open(in io.Reader, name string, known []string) (*Reader, error) {
	r := &Reader{name: name, lines: newLines(in), known: newNames(known)}
	first, err := r.lines.skipBlank()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty", name)
	} else if err != nil {
		return nil, r.fault(r.lines.number, err)
	}
	first = strings.TrimSpace(first)
	switch {
	case strings.HasPrefix(first, "PK\x03\x04") || strings.ContainsRune(first, 0):
		return nil, fmt.Errorf("%s is not UTF-8 text: in a spreadsheet, save it as CSV UTF-8", name)
	case first == "[" || strings.HasPrefix(strings.ReplaceAll(first, " ", ""), "[{"):
		return nil, fmt.Errorf("%s is one JSON array, not one object a line: convert it with `jq -c '.[]'`", name)
	case first == "{":
		return nil, fmt.Errorf("%s has JSON objects that span lines: put each on one line with `jq -c .`", name)
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".jsonl", ".ndjson", ".json":
	default:
		if first[0] != '{' {
			return r, r.readHeader()
		}
	}
	return r, nil
}

// Next returns the next row that is not empty, or io.EOF.
func (r *Reader) Next() (row Row, err error) {
	if r.table != nil {
		row, err = r.nextRecord()
	} else {
		row, err = r.nextObject()
	}
	if row.Err != nil {
		row.Vars, row.Err = nil, r.fault(row.Line, row.Err)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.fault(r.lines.number, err)
	}
	return row, err
}

func (r *Reader) fault(line int, err error) error { return fmt.Errorf("%s:%d: %w", r.name, line, err) }

var errEncoding = errors.New("the text is not UTF-8: save the file as UTF-8 (in a spreadsheet, CSV UTF-8)")

func (r *Reader) nextObject() (Row, error) {
	text, err := r.lines.skipBlank()
	if err != nil {
		return Row{}, err
	}
	row := Row{Line: r.lines.number, Vars: map[string]string{}}
	r.lines.drop(1)
	object := gjson.Parse(text)
	switch {
	case !utf8.ValidString(text):
		row.Err = errEncoding
	case !jsontext.Valid(text):
		row.Err = errors.New("the line is not valid JSON")
	case !object.IsObject():
		row.Err = errors.New(`the line is not a JSON object, such as {"name": "value"}`)
	default:
		var keys, values []string
		for key, value := range object.ForEach {
			keys, values = append(keys, key.Str), append(values, "")
			if value.Type != gjson.Null {
				values[len(values)-1] = jsontext.Text(value.Raw)
			}
		}
		keys, row.Err = r.known.variables(keys)
		if row.Err == nil {
			row.Vars = pair(keys, values)
		}
	}
	return row, nil
}

func pair(columns, values []string) map[string]string {
	vars := make(map[string]string, len(columns))
	for i, column := range columns {
		if column != "" {
			vars[column] = values[i]
		}
	}
	return vars
}

// names finds the variable that a column means.
type names struct{ exact, folded map[string]string }

func newNames(known []string) names {
	n := names{map[string]string{}, map[string]string{}}
	for _, name := range known {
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

// find returns the variable, or "".
func (n names) find(column string) string {
	if name := n.exact[strings.TrimSpace(column)]; name != "" {
		return name
	}
	return n.folded[fold(column)]
}

// variables names each column. One that spells a variable exactly wins over one that is only alike.
func (n names) variables(columns []string) ([]string, error) {
	written := make(map[string]bool, len(columns))
	for _, column := range columns {
		written[strings.TrimSpace(column)] = true
	}
	result, taken := make([]string, len(columns)), make(map[string]int, len(columns))
	for i, column := range columns {
		name := strings.TrimSpace(column)
		if variable := n.find(name); variable != "" && !written[variable] {
			name = variable
		}
		taken[name]++
		switch {
		case taken[name] > 1 && n.exact[name] != "":
			return nil, fmt.Errorf("two columns give the variable %q: rename one", name)
		case taken[name] > 1 && name != "":
			name = fmt.Sprintf("%s_%d", name, taken[name])
		}
		result[i] = name
	}
	return result, nil
}
