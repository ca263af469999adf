package format

import (
	"slices"
	"strings"
)

const (
	// maxInline is the most names that a list holds on one line. It is a count and not a width, so
	// that changing a name never changes the lines around it.
	maxInline = 8
	// maxKey is the longest key, in bytes, that is sure to fit before a colon.
	maxKey = 1000
)

// printer writes a tidy document.
type printer struct {
	strings.Builder
	dashes int // of the list items that start on the next line
}

func (d *document) print(sizeHint int) string {
	p := &printer{}
	p.Grow(sizeHint + sizeHint/8)
	p.remarks(d.head, 0)
	if len(d.root.entries) == 0 {
		p.WriteString(join(properties(d.root), "{}") + "\n")
	} else if props := properties(d.root); props != "" {
		p.WriteString(props + "\n")
	}
	p.block(d.root, 0)
	return p.String()
}

// start begins a line, with the dashes that are due.
func (p *printer) start(indent int) {
	for range indent - 2*p.dashes {
		p.WriteByte(' ')
	}
	for ; p.dashes > 0; p.dashes-- {
		p.WriteString("- ")
	}
}

func (p *printer) line(text string, indent int) {
	if text != "" {
		p.start(indent)
		p.WriteString(text)
	}
}

func (p *printer) remarks(lines []string, indent int) {
	for _, text := range lines {
		p.line(text, indent)
		p.WriteByte('\n')
	}
}

func (p *printer) block(n *node, indent int) {
	for _, e := range n.entries {
		p.remarks(e.above, indent)
		switch {
		case e.key != nil:
			p.member(e, indent)
		case sharesLine(e):
			p.dashes++
			p.block(e.value, indent+2)
		default:
			p.line("-", indent)
			p.value(e, indent)
		}
	}
	p.remarks(n.below, indent)
}

// opensBlock reports a node that is written as lines of entries.
func opensBlock(n *node) bool { return len(n.entries) > 0 && !fitsInline(n) }

// sharesLine reports an item whose first entry stands on the line of its dash.
func sharesLine(e *entry) bool {
	return e.key == nil && opensBlock(e.value) && properties(e.value) == ""
}

func (p *printer) member(e *entry, indent int) {
	p.start(indent)
	switch key := join(properties(e.key), word(e.key)); {
	case len(key) > maxKey:
		p.WriteString("? " + key + "\n")
		p.start(indent)
	case e.key.kind == alias:
		p.WriteString(key + " ")
	default:
		p.WriteString(key)
	}
	p.WriteByte(':')
	p.value(e, indent)
}

// value prints what follows a dash or a colon.
func (p *printer) value(e *entry, indent int) {
	v := e.value
	p.spaced(properties(v))
	if opensBlock(v) {
		p.spaced(e.after)
		p.WriteByte('\n')
		p.block(v, indent+2)
		return
	}
	text := word(v)
	first, rest, more := strings.Cut(text, "\n")
	p.spaced(first)
	if isBlock(text) {
		p.spaced(e.after)
	}
	for more {
		var line string
		line, rest, more = strings.Cut(rest, "\n")
		p.WriteByte('\n')
		p.line(line, indent+2)
	}
	if !isBlock(text) {
		p.spaced(e.after)
	}
	p.WriteByte('\n')
}

func (p *printer) spaced(text string) {
	if text != "" {
		p.WriteByte(' ')
		p.WriteString(text)
	}
}

// word returns a node that needs no block of entries.
func word(n *node) string {
	switch n.kind {
	case alias:
		return "*" + n.value
	case mapping:
		return "{}"
	case list:
		items := make([]string, len(n.entries))
		for i, e := range n.entries {
			items[i] = word(e.value)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return n.typed
}

func properties(n *node) string {
	if n.anchor == "" {
		return n.tag
	}
	return join("&"+n.anchor, n.tag)
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}

func fitsInline(n *node) bool {
	return n.inline && len(n.entries) <= maxInline && !hasComment(n.below) && !slices.ContainsFunc(n.entries, func(e *entry) bool {
		v := e.value
		if e.after != "" || hasComment(e.above) || properties(v) != "" || v.kind > alias {
			return true
		}
		return v.isScalar() && (v.typed == "" || isBlock(v.typed) || strings.Contains(v.typed, "\n") ||
			styleOf(v.typed) == plain && strings.ContainsAny(v.typed, ",[]{}?:#"))
	})
}

func hasComment(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return line != "" })
}
