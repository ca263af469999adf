package document

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A PDF holds only characters and their places. This file finds its headings, paragraphs and tables.

// word is a piece of text on a page. Lengths are in points, and count up from the bottom left.
type word struct {
	text                     string
	left, right, top, bottom float64
	size                     float64 // the height of its font; 0 if that is not known
	endsRaised               bool    // it ends in a superscript
}

// goesOnFrom reports whether a word is on the line of a superscript before it, which PDFium takes for the line's end.
func (w word) goesOnFrom(before word) bool {
	return (before.endsRaised || before.size < 0.85*w.size && before.size > 0) && w.left > before.right-w.size/4 && w.top > before.bottom && w.bottom < before.bottom+w.size/4
}

// isBelow reports whether a word starts a new line, which PDFium misses on pages with little text.
func (w word) isBelow(before word) bool {
	return w.size > 0 && before.size > 0 && w.top < before.bottom+w.size/4 && w.right < before.left
}

// line is words side by side, joined into cells wherever only a space parts them.
type line struct {
	cells             []word
	top, bottom, size float64
}

func newLine(words []word) line {
	const columnGap = 0.9 // of the font's height
	l := line{top: words[0].top, bottom: words[len(words)-1].bottom}
	sizes := make([]float64, len(words))
	var texts []string
	for i, w := range words {
		sizes[i] = w.size
		if i == 0 || w.left-words[i-1].right > columnGap*w.size && (i > 1 || !isMarker(words[0].text)) {
			l.cells, texts = append(l.cells, w), texts[:0]
		}
		if len(texts) > 0 && words[i-1].endsRaised && w.left-words[i-1].right < w.size/10 {
			texts[len(texts)-1] += w.text
		} else {
			texts = append(texts, w.text)
		}
		cell := &l.cells[len(l.cells)-1]
		cell.right = max(cell.right, w.right)
		if i+1 == len(words) || words[i+1].left-w.right > columnGap*words[i+1].size {
			cell.text = strings.Join(texts, " ")
		}
	}
	slices.Sort(sizes)
	l.size = sizes[(len(sizes)-1)/2]
	return l
}

// isMarker reports whether a word is the bullet or the number of an item.
func isMarker(text string) bool {
	first, size := utf8.DecodeRuneInString(text)
	if size == len(text) {
		return !unicode.IsLetter(first) && !unicode.IsDigit(first) && first != '#'
	}
	return len(text) <= 5 && (strings.HasSuffix(text, ")") || strings.HasSuffix(text, ".") && !unicode.IsUpper(first))
}

func (l line) text() string {
	texts := make([]string, len(l.cells))
	for i, cell := range l.cells {
		texts[i] = cell.text
	}
	return strings.Join(texts, " ")
}

// letters returns the size of some lines' text, in bytes.
func letters(lines ...line) (size int) {
	for _, l := range lines {
		for _, cell := range l.cells {
			size += len(cell.text)
		}
	}
	return size
}

// bodySize returns the height of the font that most of the text has.
func bodySize(pages []pdfPage) float64 {
	amounts := map[float64]int{}
	for _, page := range pages {
		for _, l := range page.lines {
			amounts[math.Round(l.size*2)/2] += letters(l)
		}
	}
	best := 0.0
	for _, size := range slices.Sorted(maps.Keys(amounts)) {
		if amounts[size] >= amounts[best] {
			best = size
		}
	}
	return best
}

// headingLevel is 0 for a line that is no heading.
func (l line) headingLevel(body float64) int {
	const longest = 120 // bytes
	switch {
	case body == 0 || l.size < 1.15*body || len(l.cells) > 2 || letters(l) > longest || !strings.ContainsFunc(l.text(), unicode.IsLetter):
		return 0
	case l.size < 1.45*body:
		return 2
	}
	return 1
}

// follows reports whether a line goes on from the one before, with no empty space between them.
func (l line) follows(before line) bool {
	return l.top < before.top && before.bottom-l.top < 0.6*l.size
}

func layOut(lines []line, body float64) string {
	var text blocks
	for lines = reunited(lines); len(lines) > 0; {
		rows, used := tableAt(lines)
		if used > 0 {
			text.add(rows)
			lines = lines[used:]
			continue
		}
		level := lines[0].headingLevel(body)
		paragraph := []string{lines[0].text()}
		for used = 1; used < len(lines) && lines[used].follows(lines[used-1]) && lines[used].headingLevel(body) == level; used++ {
			if _, inTable := tableAt(lines[used:]); inTable > 0 {
				break
			}
			paragraph = append(paragraph, lines[used].text())
		}
		const longestHeading = 3 // lines
		if level > 0 && used <= longestHeading {
			text.add(heading(level, strings.Join(paragraph, " ")))
		} else {
			text.add(strings.Join(paragraph, "\n"))
		}
		lines = lines[used:]
	}
	return text.String()
}

// reunited mends rows that were drawn a column at a time, as a form's labels and then its values
// may be. Only runs of short lines move, so that columns of prose stay apart.
func reunited(lines []line) (kept []line) {
	const longestLabel = 40       // bytes
	atHeight := map[float64]int{} // the place in kept of the last line there
	partner := func(l line) *line {
		at, ok := atHeight[math.Round(l.bottom/2)]
		if !ok || len(withColumns(kept[at].cells, l.cells)) < len(kept[at].cells)+len(l.cells) ||
			slices.ContainsFunc(slices.Concat(kept[at].cells, l.cells), func(cell word) bool { return len(cell.text) > longestLabel }) {
			return nil
		}
		return &kept[at]
	}
	for moving := false; len(lines) > 0; {
		if _, used := tableAt(lines); used > 0 {
			kept, lines, moving = append(kept, lines[:used]...), lines[used:], false
			continue
		}
		row := partner(lines[0])
		moving = row != nil && (moving || len(lines) > 1 && partner(lines[1]) != nil)
		if moving {
			row.cells = withColumns(row.cells, lines[0].cells)
		} else {
			atHeight[math.Round(lines[0].bottom/2)] = len(kept)
			kept = append(kept, lines[0])
		}
		lines = lines[1:]
	}
	return kept
}

// tableAt returns the table that starts at the first line, if there is one, and how many lines it takes.
func tableAt(lines []line) (text string, used int) {
	var found [][]word
	var columns []word
	for used < len(lines) {
		row, length := rowAt(lines[used:])
		wider := withColumns(columns, row)
		if len(row) < 2 || len(wider) < max(len(columns), len(row)) || used > 0 && lines[used-1].bottom-lines[used].top > 4*lines[used].size {
			break
		}
		found, columns, used = append(found, row), wider, used+length
	}
	if len(found) < 2 {
		return "", 0
	}
	var rows [][]string
	var plain []string
	for _, row := range found {
		cells := make([]string, len(columns))
		for _, cell := range row {
			i := max(slices.IndexFunc(columns, func(column word) bool { return cell.left <= column.right }), 0)
			cells[i] = strings.TrimSpace(cells[i] + " " + cell.text)
		}
		rows, plain = append(rows, cells), append(plain, line{cells: row}.text())
	}
	// If no row fills the columns, they may be wrong, and a value must not stand under another's heading.
	if !slices.ContainsFunc(rows, func(cells []string) bool { return !slices.Contains(cells, "") }) {
		return strings.Join(plain, "\n"), used
	}
	return table(rows), used
}

// rowAt returns the cells of the row that starts at the first line, and how many lines it takes.
// A cell that wraps is drawn whole before the next, so its lines come in the middle of the row.
func rowAt(lines []line) (row []word, used int) {
	const tallest = 12 // lines
	row = slices.Clone(lines[0].cells)
	sure, used := slices.Clone(row), 1
	for i := 1; i < min(len(lines), tallest); i++ {
		l, last := lines[i], &row[len(row)-1]
		next := l.cells[0]
		switch {
		case next.left > last.right && l.top > lines[i-1].bottom && l.top <= lines[0].top+2*l.size && l.bottom >= lines[i-1].bottom-l.size:
			row = append(row, l.cells...)
		case l.follows(lines[i-1]) && next.left < last.right && next.right > last.left && (len(row) > 1 && next.left > row[len(row)-2].right || len(row) == 1 && len(l.cells) == 1):
			last.text += " " + next.text
			last.left, last.right = min(last.left, next.left), max(last.right, next.right)
			row = append(row, l.cells[1:]...)
		default:
			return sure, used
		}
		if len(row) > 1 {
			sure, used = slices.Clone(row), i+1
		}
	}
	return sure, used
}

// withColumns returns the stretches of the page's width that some columns and a row's cells cover together.
func withColumns(columns, row []word) (merged []word) {
	all := slices.Concat(columns, row)
	slices.SortFunc(all, func(a, b word) int { return cmp.Compare(a.left, b.left) })
	for _, w := range all {
		if last := len(merged) - 1; last >= 0 && w.left <= merged[last].right {
			merged[last].right = max(merged[last].right, w.right)
		} else {
			merged = append(merged, w)
		}
	}
	return merged
}
