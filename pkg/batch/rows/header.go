package rows

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// sampled is how many rows are looked at to find the header.
const sampled = 40

// candidate is a row that may be the header, under one separator.
type candidate struct {
	separator string
	record
	ahead int // lines before it
	title int // lines down to the last with text before it
	score []int
}

func (r *Reader) readHeader() error {
	separators := []string{",", ";", "\t", "|"}
	// Excel's own way to name the separator.
	first, _ := r.lines.peek(0)
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `"`)), "sep="); ok && len(named) == 1 {
		separators = []string{named}
		r.lines.drop(1)
	}
	if c, ok := r.plainHeader(separators); ok {
		return r.adopt(&c)
	}
	var best *candidate
	for _, separator := range separators {
		found, err := r.candidates(separator)
		if err != nil {
			return r.fault(r.lines.number+len(r.lines.ahead), err)
		}
		for i := range found {
			r.judge(found, i)
			if best == nil || slices.Compare(found[i].score, best.score) > 0 {
				best = &found[i]
			}
		}
	}
	if best == nil {
		return r.fault(r.lines.number, errors.New("no header: the first row must name the columns"))
	}
	return r.adopt(best)
}

// plainHeader returns the first line if it is beyond doubt, so that a slow stream's rows are not held
// up by a sample: each of its cells is a variable to the letter, or each variable is one of its cells.
func (r *Reader) plainHeader(separators []string) (candidate, bool) {
	line, _ := r.lines.peek(0)
	for _, separator := range separators {
		cells, named := strings.Split(line, separator), map[string]bool{}
		for _, cell := range cells {
			if r.known.exact[cell] != "" {
				named[cell] = true
			}
		}
		if len(named) > 0 && !strings.Contains(line, `"`) && (len(named) == len(cells) || len(named) == len(r.known.exact)) {
			return candidate{separator: separator, record: record{cells: cells, lines: 1}}, true
		}
	}
	return candidate{}, false
}

func (r *Reader) candidates(separator string) (found []candidate, err error) {
	t, title := table{separator: separator}, 0
	for ahead := 0; len(found) < sampled && ahead < 100*sampled; {
		rec, err := t.record(r.lines, ahead)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if extent(rec.cells) > 0 {
			found = append(found, candidate{separator: separator, record: rec, ahead: ahead, title: title})
			title = r.lines.number + ahead + rec.lines - 1
		}
		ahead += rec.lines
	}
	return found, nil
}

// judge scores found[i] as the header. Of equal scores the first wins, so a row is passed over as
// a title only for a later one that names more variables, or that is wider like the rows below it.
func (r *Reader) judge(found []candidate, i int) {
	c := &found[i]
	variables := map[string]bool{}
	for _, cell := range c.cells {
		if name := r.known.find(cell); name != "" {
			variables[name] = true
		}
	}
	// A title is one cell, or as wide as the table only by its empty cells.
	tabular := 0
	if below := found[i+1:]; extent(c.cells) > 1 {
		alike := 0
		for _, row := range below {
			if len(row.cells) >= extent(c.cells) && extent(row.cells) <= len(c.cells) {
				alike++
			}
		}
		// With no variable to go by, a row far down that happens to fit is no header.
		if 2*alike >= len(below) && (len(variables) > 0 || i < 5 && alike > 0 || i == 0) {
			tabular = 1
		}
	}
	// Two rows that name a variable: the first is a title only if it is a lone cell.
	if tabular == 1 && slices.ContainsFunc(found[:i], func(above candidate) bool {
		return extent(above.cells) > 1 && above.score[0] > 0 && above.score[0] >= len(variables)
	}) {
		tabular = 0
	}
	c.score = []int{len(variables), tabular, -c.ahead, len(c.cells)}
}

func (r *Reader) adopt(c *candidate) (err error) {
	line := r.lines.number + c.ahead
	if !utf8.ValidString(strings.Join(c.cells, "")) {
		return r.fault(line, errEncoding)
	}
	r.table = &table{separator: c.separator, needed: extent(c.cells), padded: len(c.cells) > 1}
	for i := 1; i < r.table.needed; i++ {
		r.table.padded = r.table.padded && (strings.HasPrefix(c.cells[i], " ") || strings.HasSuffix(c.cells[i-1], " "))
	}
	header, err := r.table.record(r.lines, c.ahead)
	if err != nil {
		return r.fault(line, err)
	}
	r.table.header = header.cells
	if len(header.cells) == 1 {
		r.table.separator = "\n" // a spreadsheet does not quote the separators of other countries
	}
	r.table.padded = r.table.padded && r.table.needed > 1
	r.lines.drop(c.ahead + c.lines)
	r.Title = c.title
	if r.Columns, err = r.known.variables(header.cells[:r.table.needed]); err != nil {
		return r.fault(line, err)
	}
	return nil
}
