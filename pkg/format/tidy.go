package format

import (
	"slices"
	"strings"
)

// tidy leaves comments and blank lines exactly where reading the printed text would find them.
func tidy(d *document) {
	t := tidier{tight: true}
	root := d.root
	if len(root.entries) > 0 && properties(root) == "" {
		first := root.entries[0]
		opening := t.remarks(slices.Concat(d.head, first.above))
		length := headLength(opening)
		d.head, first.above = opening[:length], opening[length:]
	} else {
		d.head = t.remarks(d.head)
	}
	t.tight = len(d.head) == 0 && len(root.entries) > 0 && properties(root) == ""
	t.block(root)
}

// headLength counts the opening lines that are about the file. Only comments that a blank line
// parts from earlier ones are about the first key.
func headLength(lines []string) int {
	first := slices.IndexFunc(lines, func(line string) bool { return line != "" })
	for i := len(lines) - 1; i >= first && first >= 0; i-- {
		if !strings.HasPrefix(lines[i], "#") && (i > first || lines[i] != "---") {
			return i + 1
		}
	}
	return len(lines)
}

// tidier visits entries in the order of the text.
type tidier struct {
	tight bool // no blank line can come next: a block has just opened, or a |+ scalar would take it in
}

func (t *tidier) remarks(lines []string) []string {
	lines = slices.CompactFunc(lines, func(a, b string) bool { return a == "" && b == "" })
	if t.tight {
		lines = withoutOpeningBlank(lines)
	}
	t.tight = t.tight && len(lines) == 0
	return lines
}

func withoutOpeningBlank(lines []string) []string {
	for len(lines) > 0 && lines[0] == "" {
		lines = lines[1:]
	}
	return lines
}

func (t *tidier) block(n *node) {
	for _, e := range n.entries {
		lift(e)
		e.above = t.remarks(e.above)
		if v := e.value; opensBlock(v) {
			t.tight = true
			t.block(v)
			continue
		}
		for _, name := range e.value.entries {
			name.above = nil
		}
		e.value.below, t.tight = nil, keepsBlanks(e.value.typed)
	}
	for len(n.below) > 0 && n.below[len(n.below)-1] == "" {
		n.below = n.below[:len(n.below)-1]
	}
	n.below = t.remarks(n.below)
}

// lift moves above an item's dash the comments that would otherwise come between the dash and what shares its line.
func lift(item *entry) {
	for e := item; sharesLine(e); {
		if e.after != "" {
			item.above, e.after = append(slices.Clip(item.above), e.after), ""
		}
		e = e.value.entries[0]
		if len(e.above) > 0 {
			item.above, e.above = slices.Concat(item.above, withoutOpeningBlank(e.above)), nil
		}
	}
}
