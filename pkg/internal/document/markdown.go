package document

import (
	"bytes"
	"slices"
	"strings"
)

// blocks is a text of paragraphs, tables and lists, with an empty line between them.
type blocks struct {
	strings.Builder
	inList bool
}

func (b *blocks) add(text string) { b.write(strings.TrimSpace(text), false) }

// item adds an item of a list, at a depth from 0.
func (b *blocks) item(depth int, marker, text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		b.write(strings.Repeat("  ", min(max(depth, 0), 8))+marker+" "+text, true)
	}
}

func (b *blocks) write(text string, item bool) {
	switch {
	case text == "":
		return
	case item && b.inList:
		b.WriteString("\n")
	case b.Len() > 0:
		b.WriteString("\n\n")
	}
	b.WriteString(text)
	b.inList = item
}

func heading(level int, text string) string {
	if oneLine(text) == "" {
		return ""
	}
	return strings.Repeat("#", min(level, 6)) + " " + oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// link keeps an address that its text does not show.
func link(text, address string) string {
	if address == "" || strings.TrimSpace(text) == "" || strings.Contains(text, strings.TrimSuffix(strings.TrimPrefix(address, "mailto:"), "/")) {
		return text
	}
	return "[" + text + "](" + address + ")"
}

// picture stands for an image that has a description.
func picture(description string) string {
	if oneLine(description) == "" {
		return ""
	}
	return "[Image: " + oneLine(description) + "]"
}

// maxSpan is the most columns that one cell may cover. A file can claim any number.
const maxSpan = 64

// table writes a row a line, and leaves out rows that are empty.
func table(rows [][]string) string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	var text strings.Builder
	for _, row := range rows {
		if !slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			continue
		}
		first := text.Len() == 0
		for _, cell := range row {
			text.WriteString("| " + cellText(cell) + " ")
		}
		// Markdown fills up every short row but the first.
		if first {
			text.WriteString(strings.Repeat("|  ", width-len(row)) + "|\n" + strings.Repeat("| --- ", width))
		}
		text.WriteString("|\n")
	}
	return text.String()
}

func cellText(cell string) string {
	if !strings.ContainsAny(cell, "|\r\n") {
		return strings.TrimSpace(cell)
	}
	lines := strings.FieldsFunc(strings.TrimSpace(cell), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.ReplaceAll(strings.Join(lines, "<br>"), "|", `\|`)
}

// repeated is what the later rows of a merged cell show. A label is said again, so that each row
// can be read by itself. A long text is not, or a small file could give a huge one.
func repeated(cell string) string {
	const longestLabel = 200 // bytes
	if len(cell) > longestLabel {
		return "(as above)"
	}
	return cell
}

// raised marks a number in superscript, or 10 to the 6th would read as 106.
func raised(text string, superscript bool) string {
	if superscript && text != "" && strings.Trim(text, "0123456789+-−") == "" {
		return "^" + text
	}
	return text
}

// struck marks text that is crossed out, or an old price would read as one that holds.
func struck(text string, crossed bool) string {
	if crossed && strings.TrimSpace(text) != "" {
		return "~~" + text + "~~"
	}
	return text
}

// addRun adds a run of text to a line. Editors split a phrase into runs anywhere, so crossed-out neighbours are joined.
func addRun(line *bytes.Buffer, run string) {
	if rest, ok := strings.CutPrefix(run, "~~"); ok && bytes.HasSuffix(line.Bytes(), []byte("~~")) {
		line.Truncate(line.Len() - len("~~"))
		run = rest
	}
	line.WriteString(run)
}
