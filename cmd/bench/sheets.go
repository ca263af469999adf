//go:build unix

package main

import (
	"fmt"
	"path/filepath"

	"github.com/xuri/excelize/v2"
)

// sheets labels a workbook's rows with a mocked model and writes another workbook, at two sizes.
func sheets(b *bench) error {
	const flow = agents + `variables: {text: }
workflow:
  - step: label
    agent: a
    input: 'Label this: {{var:text}}'
    structured_output: {schema: {type: object, properties: {team: {type: string}, urgent: {type: boolean}}, required: [team, urgent]}}
`
	if err := b.write("flow.yaml", flow); err != nil {
		return err
	}
	header("Rows, .xlsx to .xlsx", "`run --each`", "`show -o`")
	for _, rows := range []int{10000, 100000} {
		if err := writeTickets(filepath.Join(b.dir, "in.xlsx"), rows); err != nil {
			return err
		}
		ran, err := b.once(b.braidrun, "run", "flow.yaml", "--mock", "--each", "in.xlsx", "-o", "out.xlsx")
		if err != nil {
			return err
		}
		shown, err := b.once(b.braidrun, "show", "-o", "again.xlsx")
		if err != nil {
			return err
		}
		row(fmt.Sprint(rows), ran.String(), shown.String())
	}
	return nil
}

// writeTickets keeps its texts in the table of shared strings, as spreadsheets do.
func writeTickets(path string, rows int) error {
	file := excelize.NewFile()
	defer file.Close()
	cells := []any{"id", "customer", "amount", "text"}
	for i := range rows + 1 {
		if err := file.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &cells); err != nil {
			return err
		}
		cells = []any{fmt.Sprintf("%08d", i), fmt.Sprint("Zoë ", i%5000), float64(i) / 4,
			fmt.Sprintf("Order %d came late, and the box was open. Please send another one, or pay the money back.", i)}
	}
	return file.SaveAs(path)
}
