package format

import (
	"strings"

	"gopkg.in/yaml.v3"
)

func (r *reader) scalar(n *node, style yaml.Style, flow bool) {
	if style == 0 && n.value == "" {
		return
	}
	r.skip()
	start := r.pos
	switch style {
	case yaml.LiteralStyle, yaml.FoldedStyle:
		r.blockScalar(n)
		return
	case yaml.SingleQuotedStyle:
		r.quoted('\'')
	case yaml.DoubleQuotedStyle:
		r.quoted('"')
	default:
		r.visible(n.value)
	}
	n.typed = r.text[start:r.pos]
	if strings.Contains(n.typed, "\n") {
		lines := strings.Split(n.typed, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimLeft(line, " \t")
		}
		n.typed = strings.Join(lines, "\n")
	}
	// Brackets allow a few bare words that a block does not.
	if flow && style == 0 && (n.value == "-" || strings.HasSuffix(n.value, ":")) {
		n.typed = doubleQuoted(n.value)
	}
}

func (r *reader) quoted(quote byte) {
	r.expect(quote, true)
	for r.pos < len(r.text) {
		c := r.peek(0)
		if quote == '"' && c == '\\' || quote == '\'' && c == quote && r.peek(1) == quote {
			r.advance(2)
		} else if r.advance(1); c == quote {
			return
		}
	}
}

// visible moves past the characters of value that are not white space: folding and indentation
// leave those as they are.
func (r *reader) visible(value string) {
	for i := range len(value) {
		if isSpace(value[i]) {
			continue
		}
		for isSpace(r.peek(0)) {
			r.pos++
		}
		if r.peek(0) != value[i] {
			r.lost = true
			return
		}
		r.advance(1)
	}
}

func (r *reader) blockScalar(n *node) {
	start := r.pos
	if c := r.peek(0); c != '|' && c != '>' {
		r.lost = true
		return
	}
	for r.advance(1); strings.IndexByte("+-123456789", r.peek(0)) >= 0; {
		r.advance(1)
	}
	header := r.text[start:r.pos]
	for r.peek(0) == ' ' || r.peek(0) == '\t' {
		r.pos++
	}
	if r.peek(0) == '#' {
		r.comment()
	}
	r.lineEnds(1)
	start = r.pos
	r.visible(n.value)
	if r.lost {
		return
	}
	body, tail := n.value, n.value[len(strings.TrimRight(n.value, " \t\n")):]
	if header[0] == '>' && len(tail) < len(n.value) {
		written := r.text[start:r.pos]
		body = dedent(written, indentOf(written)-indentOf(n.value)) + tail
	}
	n.typed = blockScalar(header, n.value, body)
	r.lineEnds(strings.Count(tail, "\n"))
	r.fresh = r.fresh && (tail == "" || strings.HasSuffix(tail, "\n"))
}

// lineEnds moves past as many line ends, and the white space before each.
func (r *reader) lineEnds(count int) {
	for ; count > 0 && isSpace(r.peek(0)); r.pos++ {
		if r.peek(0) == '\n' {
			count--
			r.lineStart, r.fresh = r.pos+1, true
		}
	}
}

// indentOf counts the spaces before the first line that is not all white space.
func indentOf(text string) int {
	first := len(text) - len(strings.TrimLeft(text, " \t\n"))
	line := text[strings.LastIndexByte(text[:first], '\n')+1:]
	return len(line) - len(strings.TrimLeft(line, " "))
}

func dedent(text string, by int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = line[min(max(by, 0), len(line)):]
	}
	return strings.Join(lines, "\n")
}

// settleKey gives a key a spelling that fits before a colon.
func settleKey(key *node, y *yaml.Node) {
	switch {
	case key.kind == alias:
	case y.Tag == "!!merge":
		key.kind, key.value, key.typed, key.tag = merge, "<<", "<<", ""
	case key.typed == "" || isBlock(key.typed) || strings.Contains(key.typed, "\n") || styleOf(key.typed) == plain && !canBePlain(key.value):
		key.kind, key.typed, key.tag = str, doubleQuoted(key.value), ""
	}
}
