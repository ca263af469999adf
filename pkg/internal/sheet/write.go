package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"braidrun/pkg/internal/textfile"
)

// Table is a header and its rows.
type Table struct {
	Header []string
	// Rows hands over each row, no longer than the header, and stops at visit's first error. It may be called twice.
	Rows func(visit func(cells []string) error) error
}

// Of returns a table of rows that are in memory.
func Of(header []string, rows [][]string) Table {
	return Table{Header: header, Rows: func(visit func([]string) error) error {
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	}}
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Writes reports whether a file's name asks for a format that Write knows.
func Writes(path string) bool {
	return slices.Contains([]string{".xlsx", ".csv", ".tsv"}, extension(path))
}

// Check refuses a table of so many rows that the file cannot hold it, and the name of a spreadsheet
// format that Write does not know.
func Check(path string, rows int) error {
	switch ext := extension(path); {
	case slices.Contains([]string{".xls", ".xlsm", ".xlsb", ".ods", ".numbers"}, ext):
		return fmt.Errorf("cannot write %s: a table is written as .xlsx, .csv or .tsv, not %s", path, ext)
	case ext == ".xlsx" && rows > mostRows:
		return fmt.Errorf("cannot write %s: %w", path, errTooManyRows)
	}
	return nil
}

// Write replaces a file with a table in one move. Each note tells of something that the format could not hold as it was.
func Write(path string, table Table) (notes []string, err error) {
	err = textfile.Fill(path, func(w io.Writer) (err error) {
		notes, err = Encode(w, path, table)
		return err
	})
	return notes, err
}

// Encode is Write to a stream. The name's extension gives the format.
func Encode(w io.Writer, name string, table Table) (notes []string, err error) {
	switch extension(name) {
	case ".xlsx":
		return encodeWorkbook(w, table)
	case ".csv":
		return encodeText(w, ',', table)
	case ".tsv":
		return encodeText(w, '\t', table)
	}
	return nil, fmt.Errorf("the name %q must end in .xlsx, .csv or .tsv", filepath.Base(name))
}

func encodeText(w io.Writer, separator rune, table Table) (notes []string, err error) {
	// Without a byte order mark, Excel reads the file in the computer's own encoding.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return nil, err
	}
	out, guarded, long := csv.NewWriter(w), 0, 0
	out.Comma = separator
	write := func(cells []string) error {
		line := make([]string, len(table.Header))
		for i, cell := range cells {
			line[i] = cell
			if startsFormula(cell) {
				line[i] = "'" + cell
				guarded++
			}
			if len(pieces(cell)) > 1 {
				long++
			}
		}
		return out.Write(line)
	}
	if err := write(table.Header); err != nil {
		return nil, err
	}
	if err := table.Rows(write); err != nil {
		return nil, err
	}
	out.Flush()
	if guarded > 0 {
		notes = append(notes, fmt.Sprintf("a ' is put before each text that a spreadsheet would run as a formula (%d in all); an .xlsx file needs none", guarded))
	}
	if long > 0 {
		notes = append(notes, fmt.Sprintf("texts of more than %d characters (%d in all) are whole in the file, but Excel cannot show them; write .xlsx for that", mostCharacters, long))
	}
	return notes, out.Error()
}

// startsFormula reports whether a spreadsheet would calculate a text that it reads from CSV. A signed amount is safe.
func startsFormula(cell string) bool {
	cell = strings.TrimSpace(cell)
	if len(cell) < 2 || !strings.Contains("=+-@", cell[:1]) {
		return false
	}
	amount := strings.TrimFunc(cell[1:], func(r rune) bool { return r == '%' || unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) })
	_, err := strconv.ParseFloat(strings.NewReplacer(",", "", ".", "").Replace(amount), 64)
	return err != nil || cell[0] == '=' || cell[0] == '@' || amount[0] > '9'
}
