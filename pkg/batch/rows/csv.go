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
	width     int    // of the header, with any empty cells at its end
	padded    bool   // the header has spaces around its separators, so the rows' are not data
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

func (r *Reader) openCSV(l *lines, stream bool) error {
	separators := []string{",", ";", "\t", "|"}
	// Excel's own way to name the separator.
	first, _ := l.peek(0)
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `"`)), "sep="); ok && len(named) == 1 {
		separators = []string{named}
		l.drop(1)
	}
	if c := r.plainHeader(l, separators); c != nil && stream {
		return r.startCSV(l, c)
	}
	var lists [][]candidate
	for _, separator := range separators {
		list, err := candidates(l, separator)
		if err != nil {
			return r.fault(l.number+len(l.ahead), err)
		}
		lists = append(lists, list)
	}
	c, err := r.chooseHeader(lists...)
	if err != nil {
		return err
	}
	return r.startCSV(l, c)
}

// plainHeader returns the first line if each of its cells is a variable to the letter, or each variable is one of its cells.
func (r *Reader) plainHeader(l *lines, separators []string) *candidate {
	line, _ := l.peek(0)
	for _, separator := range separators {
		cells, named := strings.Split(line, separator), map[string]bool{}
		for _, cell := range cells {
			if r.names.exact[cell] != "" {
				named[cell] = true
			}
		}
		if len(named) > 0 && !strings.Contains(line, `"`) && (len(named) == len(cells) || len(named) == len(r.names.exact)) {
			return &candidate{separator: separator, cells: cells, line: l.number, lines: 1}
		}
	}
	return nil
}

func candidates(l *lines, separator string) (found []candidate, err error) {
	t := table{separator: separator}
	for ahead := 0; len(found) < sampled && ahead < 100*sampled; {
		rec, err := t.record(l, ahead)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if extent(rec.cells) > 0 {
			found = append(found, candidate{separator: separator, cells: rec.cells, line: l.number + ahead, lines: rec.lines})
		}
		ahead += rec.lines
	}
	return found, nil
}

// startCSV reads up to the end of the header.
func (r *Reader) startCSV(l *lines, c *candidate) error {
	if !validText(c.cells) {
		return r.fault(c.line, ErrEncoding)
	}
	t := &table{separator: c.separator, width: len(c.cells), padded: extent(c.cells) > 1}
	for i := 1; i < extent(c.cells); i++ {
		t.padded = t.padded && (strings.HasPrefix(c.cells[i], " ") || strings.HasSuffix(c.cells[i-1], " "))
	}
	l.drop(c.line - l.number)
	trimmed, err := t.record(l, 0)
	if err != nil {
		return r.fault(c.line, err)
	}
	l.drop(c.lines)
	c.cells = trimmed.cells
	if t.width == 1 {
		t.separator = "\n" // a spreadsheet does not quote the separators of other countries
	}
	h, err := r.adopt(c)
	r.next = func() (Row, error) { return t.next(l, h) }
	return err
}

func validText(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) })
}

func (t *table) next(l *lines, h header) (Row, error) {
	for {
		line := l.number
		rec, err := t.record(l, 0)
		if err != nil {
			return Row{Line: line}, err
		} else if rec.err != nil {
			rec.cells = []string{l.ahead[0]}
		}
		l.drop(rec.lines)
		filled := extent(rec.cells)
		if filled == 0 || h.repeats(rec.cells) {
			continue
		}
		row := h.row(line, rec.cells)
		switch {
		case !validText(rec.cells):
			row.Err = ErrEncoding
		case rec.err != nil:
			row.Err = rec.err
		case filled > t.width:
			row.Err = fmt.Errorf("the row has %d cells and the header %d: put quotes around a cell that holds %q", filled, t.width, t.separator)
		case len(rec.cells) < len(h.columns):
			row.Err = fmt.Errorf("the row has only %d of the header's %d cells", len(rec.cells), len(h.columns))
		}
		return row, nil
	}
}
