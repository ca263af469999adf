package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"braidrun/pkg/internal/sheet"
)

// maxWorkbook is the most bytes that a workbook may unpack to.
const maxWorkbook = 1 << 30

// IsWorkbook reports whether a file's name is that of a spreadsheet's own format.
func IsWorkbook(name string) bool {
	return slices.Contains([]string{".xlsx", ".xlsm", ".xls"}, extension(name))
}

// openWorkbook reads an .xlsx file as far as the first row. Unless the options name a sheet, it takes the only
// visible one whose header names a variable, so a cover sheet is passed over.
func openWorkbook(path, name string, o Options) (*Reader, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	book, err := sheet.Open(data, maxWorkbook)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	r, err := pickSheet(book, name, o)
	if err != nil {
		book.Close()
		return nil, err
	}
	stop := r.close
	r.close = func() { stop(); book.Close() }
	return r, nil
}

func pickSheet(book *sheet.Book, name string, o Options) (*Reader, error) {
	var all, tried []string
	for _, s := range book.Sheets() {
		all = append(all, s.Name)
		if o.Sheet == "" && !s.Hidden || o.Sheet != "" && strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(o.Sheet)) {
			tried = append(tried, s.Name)
		}
	}
	if len(tried) == 0 {
		return nil, fmt.Errorf("--sheet %s: %s has no such sheet; it has %.400q", o.Sheet, name, all)
	}
	var best *Reader
	var bestFit fit
	var fitting []string
	var fault error
	for _, tab := range tried {
		r := &Reader{name: name, names: newNames(o), Sheet: tab}
		r.Others = slices.DeleteFunc(slices.Clone(tried), func(other string) bool { return other == tab })
		fit, err := r.trySheet(book.Rows(tab))
		if fit == fits {
			fitting, fault = append(fitting, tab), err
		}
		spare := r
		if fit > bestFit {
			best, bestFit, spare = r, fit, best
		}
		if spare != nil {
			spare.Close()
		}
	}
	if best == nil {
		return nil, fmt.Errorf("%s is empty", cmp.Or(o.Sheet, name))
	}
	if len(fitting) > 1 {
		fault = fmt.Errorf("%s: each of the sheets %.400q could hold the rows: name one with --sheet", name, fitting)
	}
	if fault != nil {
		best.Close()
		return nil, fault
	}
	return best, nil
}

// fit is how likely a sheet is to be the one that is meant.
type fit int

const (
	emptySheet fit = iota
	otherColumns
	headerOnly
	fits
)

// trySheet opens a sheet. One with a fault cannot be ruled out, so it fits.
func (r *Reader) trySheet(all iter.Seq2[sheet.Row, error]) (fit, error) {
	c, err := r.openSheet(all)
	switch {
	case err != nil:
		return fits, err
	case c == nil:
		return emptySheet, nil
	case c.wanted == 0:
		return otherColumns, nil
	case r.Peek().Line == 0:
		return headerOnly, nil
	}
	return fits, nil
}

// openSheet returns the header, or nil for an empty sheet.
func (r *Reader) openSheet(all iter.Seq2[sheet.Row, error]) (*candidate, error) {
	pull, stop := iter.Pull2(all)
	r.close = stop
	var ahead []sheet.Row
	width := 0
	for len(ahead) < sampled {
		row, err, ok := pull()
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", r.name, err)
		} else if !ok {
			break
		}
		if extent(row.Cells) > 0 {
			ahead, width = append(ahead, row), max(width, len(row.Cells))
		}
	}
	if len(ahead) == 0 {
		return nil, nil
	}
	ahead, err := r.joinHeader(ahead)
	if err != nil {
		return nil, err
	}
	list := make([]candidate, len(ahead))
	for i, row := range ahead {
		list[i] = candidate{cells: slices.Concat(row.Cells, make([]string, width-len(row.Cells))), line: row.Number, lines: 1}
	}
	c, err := r.chooseHeader(list)
	if err != nil {
		return nil, err
	}
	h, err := r.adopt(c)
	if err != nil {
		return nil, err
	}
	r.next = func() (Row, error) {
		for {
			var row sheet.Row
			if len(ahead) > 0 {
				row, ahead = ahead[0], ahead[1:]
			} else if next, err, ok := pull(); err != nil || !ok {
				return Row{}, cmp.Or(err, io.EOF)
			} else {
				row = next
			}
			if row.Number > c.line && extent(row.Cells) > 0 && !h.repeats(row.Cells) {
				return r.sheetRow(h, row), nil
			}
		}
	}
	return c, nil
}

// joinHeader makes one row of a header that merged cells spread over several. A lower heading takes the place
// of the one above it.
func (r *Reader) joinHeader(rows []sheet.Row) ([]sheet.Row, error) {
	top := slices.IndexFunc(rows, func(row sheet.Row) bool { return r.names.wanted(row.Cells) > 0 })
	for top >= 0 && top+1 < len(rows) && r.names.wanted(rows[top+1].Repeated) > 0 {
		upper, lower := rows[top].Cells, rows[top+1].Cells
		joined := slices.Concat(lower, make([]string, max(len(upper)-len(lower), 0)))
		for i, heading := range upper {
			joined[i] = cmp.Or(joined[i], heading)
		}
		if r.names.wanted(joined) < r.names.wanted(slices.Concat(upper, lower)) {
			return nil, r.fault(rows[top].Number, errors.New("the header takes two rows, and a variable's name stands above other headings: make it one row"))
		}
		rows[top+1].Cells = joined
		rows = slices.Delete(rows, top, top+1)
	}
	return rows, nil
}

// sheetRow fails a row for a formula with no value only if the workflow looks for that column.
func (r *Reader) sheetRow(h header, from sheet.Row) Row {
	row := h.row(from.Number, from.Cells)
	for _, at := range from.Unsaved {
		if c := row.Columns[at]; r.names.wanted([]string{c.Name, c.Variable}) > 0 {
			row.Err = sheet.NoValue(at, from.Number)
		}
	}
	return row
}
