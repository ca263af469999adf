// Package sheet reads the rows of an .xlsx workbook as its cells show them, and writes a table as .xlsx,
// .csv or .tsv so that a spreadsheet shows the same values.
//
// Begin at Open or at Write. Neither holds a sheet's rows in memory.
package sheet

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/xuri/excelize/v2"
)

// compoundFile starts an .xls file, and an .xlsx file that has a password.
const compoundFile = "\xd0\xcf\x11\xe0"

// Book is an open workbook.
type Book struct {
	file    *excelize.File
	parts   *zip.Reader
	numbers *numbers
}

// Open reads the bytes of a workbook, unless they unpack to more than limit. Its error does not name the file.
func Open(data []byte, limit int64) (*Book, error) {
	if bytes.HasPrefix(data, []byte(compoundFile)) {
		return nil, errors.New("it has a password, or is in the old .xls format: save it as .xlsx with no password")
	}
	parts, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	left := uint64(limit)
	for _, part := range parts.File {
		if part.UncompressedSize64 > left {
			return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", limit>>20)
		}
		left -= part.UncompressedSize64
	}
	// The standard date formats follow the reader's country, which the file does not know. Year first is never misread.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipXMLSizeLimit: 4 << 20,
		CultureInfo: excelize.CultureNameEnUS, ShortDatePattern: "yyyy-mm-dd"})
	if err == nil && len(file.GetSheetList()) == 0 {
		err = errors.New("it has no sheets")
	}
	if err != nil {
		if file != nil {
			_ = file.Close() // only temporary files are at stake
		}
		return nil, damaged(err)
	}
	return &Book{file, parts, newNumbers(file)}, nil
}

func damaged(err error) error {
	return fmt.Errorf("it is damaged, or is not an .xlsx workbook (%w)", err)
}

// Close deletes the temporary files of a large workbook.
func (b *Book) Close() { _ = b.file.Close() }

// Sheet is one tab of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
}

// Sheets returns the tabs in their order.
func (b *Book) Sheets() (sheets []Sheet) {
	for _, name := range b.file.GetSheetList() {
		visible, _ := b.file.GetSheetVisible(name) // the name is the book's own
		sheets = append(sheets, Sheet{name, !visible})
	}
	return sheets
}

// Row is a row that is not empty.
type Row struct {
	Number int      // from 1, as the spreadsheet shows it
	Cells  []string // from column A to the last one that holds something
	// Repeated are the texts of the merged cells that began in a row above.
	Repeated []string
	// Unsaved lists the cells, from 0, whose formula was saved with no value, as some programs do. Each holds
	// its formula, and Err says so.
	Unsaved []int
	Err     error
}

// Rows yields a sheet's rows that are not empty, hidden ones included. A merged cell is repeated down its first
// column. An error is the last thing yielded.
func (b *Book) Rows(name string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := b.eachRow(name, func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, damaged(err))
		}
	}
}

func (b *Book) eachRow(name string, visit func(Row) bool) error {
	layout, err := b.layout(name)
	if err != nil {
		return err
	}
	rows, err := b.file.Rows(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	for number := 1; rows.Next(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		row := Row{Number: number}
		for _, c := range layout.mended[number] {
			cells = widen(cells, c.column)
			cells[c.column-1] = c.text
		}
		for _, f := range layout.unsaved[number] {
			cells = widen(cells, f.column)
			cells[f.column-1], row.Unsaved = "="+f.text, append(row.Unsaved, f.column-1)
			row.Err = NoValue(f.column-1, number)
		}
		empty := !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
		row.Cells, row.Repeated = layout.fill(number, cells)
		if !empty && !visit(row) {
			return nil
		}
	}
	return rows.Error()
}

// NoValue is the fault of a cell that is among a row's Unsaved.
func NoValue(column, row int) error {
	return fmt.Errorf("the cell %s%d is a formula with no saved value: open the file in a spreadsheet, recalculate it, and save it", ColumnName(column), row)
}

// ColumnName returns the letters of a column, counted from 0.
func ColumnName(column int) (name string) {
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		name = string(rune('A'+(n-1)%26)) + name
	}
	return name
}
