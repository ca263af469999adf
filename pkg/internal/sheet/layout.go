package sheet

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// layout is what excelize's row iterator does not tell. Its other calls would load the whole sheet.
type layout struct {
	merges  []merge        // those that are yet to start, by their top row
	open    []merge        // those that the current row is in
	unsaved map[int][]cell // by row: the formulas that have no value
	mended  map[int][]cell // by row: the numbers that excelize shows wrongly, as they should be
}

// cell is a text in a row. Its column is counted from 1.
type cell struct {
	column int
	text   string
}

func widen(cells []string, columns int) []string {
	return append(cells, make([]string, max(columns-len(cells), 0))...)
}

// merge is the first column of a merged range. All are counted from 1.
type merge struct {
	column, top, bottom int
	text                string
}

// fill repeats merged cells. Call it with each row in turn.
func (l *layout) fill(row int, cells []string) (filled, repeated []string) {
	for ; len(l.merges) > 0 && l.merges[0].top <= row; l.merges = l.merges[1:] {
		if m := l.merges[0]; m.column <= len(cells) {
			m.text = cells[m.column-1]
			l.open = append(l.open, m)
		}
	}
	l.open = slices.DeleteFunc(l.open, func(m merge) bool { return m.bottom < row })
	for _, m := range l.open {
		cells = widen(cells, m.column)
		cells[m.column-1] = m.text
		if m.top < row {
			repeated = append(repeated, m.text)
		}
	}
	return cells, repeated
}

// layout reads a sheet through. That also finds broken XML, which the iterator takes for the last row.
func (b *Book) layout(name string) (*layout, error) {
	part, err := b.sheetPart(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	l := &layout{unsaved: map[int][]cell{}, mended: map[int][]cell{}}
	zeros, calculated := map[int][]cell{}, false // the formulas whose value is 0, and whether any has another
	err = l.scan(part, b.file.CharsetReader, func(c *savedCell) {
		switch {
		case c.isFormula && !c.hasValue:
			l.unsaved[c.row] = append(l.unsaved[c.row], cell{c.column, c.formula})
		case c.isFormula && c.value == "0" && b.awaitsCalculation():
			zeros[c.row] = append(zeros[c.row], cell{c.column, c.formula})
		default:
			calculated = calculated || c.isFormula
			if text, ok := b.numbers.mend(c); ok {
				l.mended[c.row] = append(l.mended[c.row], cell{c.column, text})
			}
		}
	})
	if !calculated {
		for row, cells := range zeros {
			l.unsaved[row] = append(l.unsaved[row], cells...)
		}
	}
	slices.SortFunc(l.merges, func(a, b merge) int { return a.top - b.top })
	return l, err
}

// awaitsCalculation reports a workbook that asks to be calculated when it is opened. XlsxWriter, which pandas
// uses, saves such files with 0 in place of each formula's value.
func (b *Book) awaitsCalculation() bool {
	settings := b.file.WorkBook.CalcPr
	return settings != nil && settings.FullCalcOnLoad != nil && *settings.FullCalcOnLoad
}

// savedCell is a cell as the file holds it. Its row and column are counted from 1.
type savedCell struct {
	row, column, style   int
	kind, formula, value string
	isFormula, hasValue  bool
}

// scan notes the merged ranges of a sheet's XML, and hands over each cell.
func (l *layout) scan(part io.Reader, charsets func(string, io.Reader) (io.Reader, error), visit func(*savedCell)) error {
	decoder := xml.NewDecoder(bufio.NewReaderSize(part, 64<<10))
	decoder.CharsetReader = charsets
	var c savedCell
	var inside string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			inside = t.Name.Local
			switch inside {
			case "row":
				number, _ := strconv.Atoi(attribute(t, "r"))
				c = savedCell{row: cmp.Or(number, c.row+1)}
			case "c":
				column, _, _ := excelize.CellNameToCoordinates(attribute(t, "r"))
				if column < 1 { // a cell need not give its name
					column = c.column + 1
				}
				style, _ := strconv.Atoi(cmp.Or(attribute(t, "s"), "0"))
				c = savedCell{row: c.row, column: column, style: style, kind: attribute(t, "t")}
			case "f":
				c.isFormula = true
			case "v":
				c.hasValue = c.kind == "str" // a formula may give an empty text
			case "mergeCell":
				l.addMerge(attribute(t, "ref"))
			}
		case xml.CharData:
			switch inside {
			case "f":
				c.formula += string(t)
			case "v":
				c.value, c.hasValue = c.value+string(t), true
			case "t":
				c.hasValue = true
			}
		case xml.EndElement:
			inside = ""
			if t.Name.Local == "c" {
				visit(&c)
			}
		}
	}
}

func (l *layout) addMerge(ref string) {
	from, to, _ := strings.Cut(ref, ":")
	column, top, err := excelize.CellNameToCoordinates(from)
	_, bottom, _ := excelize.CellNameToCoordinates(to)
	if err == nil && bottom > top {
		l.merges = append(l.merges, merge{column: column, top: top, bottom: bottom})
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// sheetPart opens a sheet's XML, which the workbook names through its list of relationships.
func (b *Book) sheetPart(name string) (io.ReadCloser, error) {
	id := ""
	for _, s := range b.file.WorkBook.Sheets.Sheet {
		if s.Name == name {
			id = s.ID
		}
	}
	list, err := b.parts.Open("xl/_rels/workbook.xml.rels")
	if err != nil {
		return nil, err
	}
	defer list.Close()
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	if err := xml.NewDecoder(list).Decode(&links); err != nil {
		return nil, err
	}
	for _, link := range links.Relationship {
		if link.ID != id {
			continue
		}
		if fromRoot, ok := strings.CutPrefix(link.Target, "/"); ok {
			return b.parts.Open(fromRoot)
		}
		return b.parts.Open(path.Join("xl", link.Target))
	}
	return nil, fmt.Errorf("the sheet %q is missing", name)
}
