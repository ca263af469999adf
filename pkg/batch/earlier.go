package batch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/sheet"
)

// Lost counts the rows that have succeeded in a file of results, and for which ended, given their
// position, reports no new result. A file that holds something else has none.
func Lost(path string, ended func(index int) bool) (lost int, err error) {
	index := 0
	count := func(status string) {
		if status == string(event.Succeeded) && !ended(index) {
			lost++
		}
		index++
	}
	if sheet.Writes(path) {
		err = tableStatuses(path, count)
	}
	// Earlier releases wrote JSON Lines under any name.
	if index == 0 && !rows.IsWorkbook(path) {
		err = lineStatuses(path, count)
	}
	return lost, err
}

func lineStatuses(path string, visit func(string)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		line = bytes.TrimPrefix(line, []byte(",")) // as --json writes them
		if gjson.GetBytes(line, "index").Exists() {
			visit(gjson.GetBytes(line, "status").Str)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func tableStatuses(path string, visit func(string)) error {
	reader, err := rows.OpenFile(path, path, rows.Options{})
	if err != nil {
		return err
	}
	status := "" // the last such column: the input may have one too
	for _, c := range reader.Columns {
		if strings.HasPrefix(c.Name, statusColumn) {
			status = c.Variable
		}
	}
	if status == "" {
		reader.Close()
		return nil
	}
	return readRows(reader, func(row rows.Row) error {
		visit(row.Vars[status])
		return nil
	})
}
