package format

import (
	"bytes"
	"encoding/json"
	"strings"

	"braidrun/pkg/internal/jsontext"
)

// dto returns the document as indented JSON.
func (d *document) dto(layout bool) string {
	var compact, indented bytes.Buffer
	top().encode(&compact, d.root)
	if layout {
		if notes := describe(d); len(notes) > 0 {
			compact.Truncate(compact.Len() - 1)
			if compact.Len() > 1 {
				compact.WriteByte(',')
			}
			compact.WriteString(`"` + layoutKey + `":`)
			encodeNotes(&compact, notes)
			compact.WriteByte('}')
		}
	}
	indented.Grow(3 * compact.Len())
	_ = json.Indent(&indented, compact.Bytes(), "", "  ") // it was made here, so it is valid
	indented.WriteByte('\n')
	return indented.String()
}

// encode writes a node as the DTO has it, with aliases and merges expanded.
func (p place) encode(b *bytes.Buffer, n *node) {
	n = n.follow()
	if n.isScalar() {
		if s := p.dtoScalar(n); s.kind == str {
			quote(b, s.value)
		} else {
			b.WriteString(s.value)
		}
		return
	}
	entries, brackets := n.entries, "[]"
	if n.kind == mapping {
		entries, brackets = p.members(n), "{}"
	}
	b.WriteByte(brackets[0])
	for i, e := range entries {
		if i > 0 {
			b.WriteByte(',')
		}
		if e.key != nil {
			quote(b, p.dtoName(e.name()))
			b.WriteByte(':')
		}
		p.below(e).encode(b, e.value)
	}
	b.WriteByte(brackets[1])
}

// equal reports whether two nodes give the same JSON here.
func (p place) equal(a, b *node) bool {
	var x, y bytes.Buffer
	p.encode(&x, a)
	p.encode(&y, b)
	return bytes.Equal(x.Bytes(), y.Bytes())
}

func quote(b *bytes.Buffer, text string) {
	// Most strings are keys and names, which need no encoder.
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
		b.WriteString(jsontext.Quote(text))
		return
	}
	b.WriteByte('"')
	b.WriteString(text)
	b.WriteByte('"')
}
