package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/internal/textfile"
)

// table is the layout of a CSV file.
type table struct {
	separator string // "\n", which no line holds, for a file of one column
	header    []string
	needed    int  // cells up to the last named column
	padded    bool // the header has spaces around its separators, so the rows' are not data
}

// record is a row's cells as written.
type record struct {
	cells []string
	lines int
	err   error
}

var errQuote = errors.New(`a quote is not closed, or text follows it: write a quote inside a quoted cell as ""`)

// record parses the row that starts some lines ahead. encoding/csv would let a quote that is never
// closed swallow the rows after it; here such a row is one line long.
func (t *table) record(l *lines, ahead int) (record, error) {
	rest, err := l.peek(ahead)
	if err != nil {
		return record{}, err
	}
	r := record{lines: 1}
	for more := true; more; {
		var cell string
		if quoted, ok := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); ok {
			cell, rest, err = r.unquote(l, ahead, quoted)
			if err == nil {
				rest, more = strings.CutPrefix(strings.TrimLeft(rest, " "), t.separator)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, errQuote) || err == nil && !more && rest != "" {
				return record{lines: 1, err: errQuote}, nil
			} else if err != nil {
				return r, err
			}
		} else if cell, rest, more = strings.Cut(rest, t.separator); t.padded {
			cell = strings.Trim(cell, " ")
		}
		r.cells = append(r.cells, cell)
	}
	return r, nil
}

// unquote reads a cell from after its opening quote, and returns what follows the closing one.
func (r *record) unquote(l *lines, ahead int, text string) (cell, rest string, err error) {
	var b strings.Builder
	for b.Len() <= textfile.MaxSize {
		before, after, found := strings.Cut(text, `"`)
		b.WriteString(before)
		switch {
		case !found:
			if text, err = l.peek(ahead + r.lines); err != nil {
				return "", "", err
			}
			r.lines++
			b.WriteByte('\n')
		case strings.HasPrefix(after, `"`):
			text = after[1:]
			b.WriteByte('"')
		default:
			return b.String(), after, nil
		}
	}
	return "", "", errQuote
}

// extent returns the number of cells up to the last one with text.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

func (r *Reader) nextRecord() (Row, error) {
	for t := r.table; ; {
		row := Row{Line: r.lines.number}
		rec, err := t.record(r.lines, 0)
		if err != nil {
			return row, err
		}
		r.lines.drop(rec.lines)
		switch filled := extent(rec.cells); {
		case rec.err != nil:
			row.Err = rec.err
		case filled == 0 || t.needed > 1 && slices.Equal(rec.cells, t.header):
			continue
		case filled > len(t.header):
			row.Err = fmt.Errorf("the row has %d cells and the header %d: put quotes around a cell that holds %q", filled, len(t.header), t.separator)
		case len(rec.cells) < t.needed:
			row.Err = fmt.Errorf("the row has only %d of the header's %d cells", len(rec.cells), t.needed)
		case slices.ContainsFunc(rec.cells, func(cell string) bool { return !utf8.ValidString(cell) }):
			row.Err = errEncoding
		default:
			row.Vars = pair(r.Columns, rec.cells)
		}
		return row, nil
	}
}
