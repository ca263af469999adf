package report

import (
	"bufio"
	"strings"
)

// Table aligns cells under a heading, as text that is safe for a terminal. It leaves out the columns that have no text.
func Table(heading []string, rows [][]string) string {
	var text strings.Builder
	p := printer{bufio.NewWriter(&text)}
	p.table(heading, rows)
	_ = p.Flush() // a Builder takes every write
	return text.String()
}
