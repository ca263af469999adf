package tools

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/internal/sheet"
)

type spreadsheetArgs struct {
	Path    string     `json:"path" jsonschema:"Ends in .xlsx, .csv or .tsv"`
	Columns []string   `json:"columns" jsonschema:"The headings"`
	Rows    [][]string `json:"rows" jsonschema:"Each row has one cell for each column. Write numbers plainly, as 1234.5"`
}

func (w *workspace) writeSpreadsheet(ctx context.Context, args spreadsheetArgs) (string, error) {
	for i, row := range args.Rows {
		if len(row) != len(args.Columns) {
			return "", fmt.Errorf("row %d has %d cells, but there are %d columns", i+1, len(row), len(args.Columns))
		}
	}
	var content bytes.Buffer
	notes, err := sheet.Encode(&content, args.Path, sheet.Of(args.Columns, args.Rows))
	if err == nil {
		err = w.change(ctx, args.Path, func(s *spot) error { return s.replace(&content, 0o666) })
	}
	if slices.ContainsFunc(slices.Concat(args.Rows...), func(cell string) bool { return strings.HasPrefix(cell, "=") }) {
		notes = append(notes, "cells that start with = are text, and calculate nothing: if you meant formulas, write the file again with their values")
	}
	return done(err, "%s", strings.Join(append([]string{fmt.Sprintf("wrote %d rows to %s", len(args.Rows), args.Path)}, notes...), "; "))
}
