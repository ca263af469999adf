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
	merges  []merge           // those that are yet to start, by their top row
	open    []merge           // those that the current row is in
	unsaved map[int][]formula // by row: those that have no value
}

// formula is a cell's formula. Its column is counted from 1.
type formula struct {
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
func (l *layout) fill(row int, cells []string) []string {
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
	}
	return cells
}

// layout reads a sheet through. That also finds broken XML, which the iterator takes for the last row.
func (b *Book) layout(name string) (*layout, error) {
	part, err := b.sheetPart(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	l, decoder := &layout{unsaved: map[int][]formula{}}, xml.NewDecoder(bufio.NewReaderSize(part, 64<<10))
	decoder.CharsetReader = b.file.CharsetReader
	var row int
	var cell formula
	var cellType, inside string
	var awaited bool // the cell has a formula, and no value so far
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			slices.SortFunc(l.merges, func(a, b merge) int { return a.top - b.top })
			return l, nil
		} else if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			inside = t.Name.Local
			switch inside {
			case "row":
				number, _ := strconv.Atoi(attribute(t, "r"))
				row, cell.column = cmp.Or(number, row+1), 0
			case "c":
				column, _, _ := excelize.CellNameToCoordinates(attribute(t, "r"))
				if column < 1 { // a cell need not give its name
					column = cell.column + 1
				}
				cell, cellType = formula{column: column}, attribute(t, "t")
			case "f":
				awaited = true
			case "v":
				awaited = awaited && cellType != "str" // a formula may give an empty text
			case "mergeCell":
				l.addMerge(attribute(t, "ref"))
			}
		case xml.CharData:
			awaited = awaited && inside != "v" && inside != "t"
			if inside == "f" {
				cell.text += string(t)
			}
		case xml.EndElement:
			inside = ""
			if t.Name.Local == "c" && awaited {
				l.unsaved[row], awaited = append(l.unsaved[row], cell), false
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
