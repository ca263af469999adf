package document

import (
	"context"

	"braidrun/pkg/internal/sheet"
	"braidrun/pkg/internal/textfile"
)

// readSheets gives each sheet of an XLSX as a table.
func readSheets(ctx context.Context, data []byte) (parts []Part, _ error) {
	book, err := sheet.Open(data, MaxSize)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	size := 0
	for _, tab := range book.Sheets() {
		var text blocks
		var rows [][]string
		for row, err := range book.Rows(tab.Name) {
			for _, cell := range row.Cells {
				size += len(cell) + len("|  ")
			}
			switch {
			case err != nil:
				return nil, err
			case row.Err != nil:
				return nil, row.Err
			case ctx.Err() != nil:
				return nil, context.Cause(ctx)
			case size > textfile.MaxSize:
				return nil, errTextTooLarge
			case len(rows) == 0 && len(row.Cells) == 1: // a title, which would pass for the header
				text.add(row.Cells[0])
			default:
				rows = append(rows, row.Cells)
			}
		}
		text.add(table(rows))
		whole := text.String()
		if whole != "" && tab.Hidden {
			whole = "(This sheet is hidden.)\n\n" + whole
		}
		parts = append(parts, Part{Place: Place{Sheet: tab.Name}, Text: whole})
	}
	return parts, nil
}
