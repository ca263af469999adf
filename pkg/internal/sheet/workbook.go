package sheet

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

const (
	mostRows       = excelize.TotalRows - 1 // below the header
	mostCharacters = excelize.TotalCellChars
	widest         = 60 // characters
)

var errTooManyRows = errors.New("a sheet holds at most 1,048,575 rows; write .csv")

// column is what a first reading tells of a table's column.
type column struct {
	width int  // of its longest text, in characters
	parts int  // the cells that its longest text needs
	text  bool // some cell is no plain number, so all stay text: postcodes must not be of two types
}

func (c *column) measure(cell string) {
	c.width = max(c.width, utf8.RuneCountInString(cell))
	c.parts = max(c.parts, len(pieces(cell)))
}

// plainNumber returns the number that a spreadsheet shows as exactly this text. It would round
// a longer one, and drop the zeros of 007 and 1.10.
func plainNumber(cell string) (float64, bool) {
	longest := 11 // a longer whole number is an id
	if strings.Contains(cell, ".") {
		longest = 16
	}
	if len(cell) > longest || cell == "-0" || strings.Trim(cell, "-.0123456789") != "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(cell, 64)
	return number, err == nil && strconv.FormatFloat(number, 'f', -1, 64) == cell
}

// pieces cuts a text into those that a cell can hold. The limit counts UTF-16 units.
func pieces(text string) (all []string) {
	from, units := 0, 0
	if len(text) > mostCharacters {
		for at, r := range text {
			units += utf16.RuneLen(r)
			if units > mostCharacters {
				all, from, units = append(all, text[from:at]), at, utf16.RuneLen(r)
			}
		}
	}
	return append(all, text[from:])
}

// isControl reports a character that XML cannot hold.
func isControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

func measure(table Table) (columns []column, notes []string, err error) {
	columns = make([]column, len(table.Header))
	for i, name := range table.Header {
		columns[i].measure(name)
	}
	rows, controls := 0, 0
	err = table.Rows(func(cells []string) error {
		for i, cell := range cells {
			columns[i].measure(cell)
			if _, ok := plainNumber(cell); !ok && cell != "" {
				columns[i].text = true
			}
			if strings.ContainsFunc(cell, isControl) {
				controls++
			}
		}
		rows++
		if rows > mostRows {
			return errTooManyRows
		}
		return nil
	})
	for i, c := range columns {
		if c.parts > 1 {
			notes = append(notes, fmt.Sprintf("a cell holds %d characters, so longer texts of the column %.80q go on in the columns after it", mostCharacters, table.Header[i]))
		}
	}
	if controls > 0 {
		notes = append(notes, fmt.Sprintf("control characters, which a cell cannot hold, are shown as \ufffd (in %d of the cells)", controls))
	}
	return columns, notes, err
}

// workbook writes one sheet, row by row.
type workbook struct {
	file    *excelize.File
	stream  *excelize.StreamWriter
	columns []column
	rows    int
	styles  map[string]int // by number format
}

func encodeWorkbook(w io.Writer, table Table) ([]string, error) {
	columns, notes, err := measure(table)
	if err != nil {
		return nil, err
	}
	b := &workbook{file: excelize.NewFile(), columns: columns, styles: map[string]int{}}
	defer b.file.Close()
	if err := b.begin(table.Header); err != nil {
		return nil, err
	}
	if err := table.Rows(b.row); err != nil {
		return nil, err
	}
	if err := b.stream.Flush(); err != nil {
		return nil, err
	}
	return notes, b.file.Write(w)
}

// begin sets the columns' widths, and writes a bold header that stays in view.
func (b *workbook) begin(header []string) (err error) {
	if b.stream, err = b.file.NewStreamWriter(b.file.GetSheetName(0)); err != nil {
		return err
	}
	bold, err := b.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return err
	}
	var names []any
	for i, c := range b.columns {
		for part := range c.parts {
			name := header[i]
			if part > 0 {
				name = fmt.Sprintf("%s (part %d)", name, part+1)
			}
			names = append(names, excelize.Cell{StyleID: bold, Value: name})
			if err := b.stream.SetColWidth(len(names), len(names), float64(min(max(c.width, 8), widest)+2)); err != nil {
				return err
			}
		}
	}
	if err := b.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	return b.add(names)
}

func (b *workbook) add(values []any) error {
	b.rows++
	return b.stream.SetRow("A"+strconv.Itoa(b.rows), values)
}

func (b *workbook) row(cells []string) error {
	values := make([]any, 0, len(cells))
	for i, cell := range cells {
		end := len(values) + b.columns[i].parts
		for _, piece := range pieces(cell) {
			value, err := b.value(piece, b.columns[i].text)
			if err != nil {
				return err
			}
			values = append(values, value)
		}
		values = append(values, make([]any, end-len(values))...)
	}
	return b.add(values)
}

// value gives a cell the format that shows it as it is. Text stays text even when someone edits it.
func (b *workbook) value(cell string, text bool) (any, error) {
	if cell == "" {
		return nil, nil
	}
	result, format := excelize.Cell{Value: cell}, "@"
	if !text {
		result.Value, _ = plainNumber(cell)
		_, decimals, _ := strings.Cut(cell, ".")
		format = strings.TrimSuffix("0."+strings.Repeat("0", len(decimals)), ".")
	} else if len(cell) > 255 {
		return cell, nil // older versions of Excel show a longer text in the text format as ###
	}
	if b.styles[format] == 0 {
		style, err := b.file.NewStyle(&excelize.Style{CustomNumFmt: &format})
		if err != nil {
			return nil, err
		}
		b.styles[format] = style
	}
	result.StyleID = b.styles[format]
	return result, nil
}
