package format

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// reader walks a text beside the nodes that yaml.v3 made of it, to find what they lack: where each
// scalar ends, and the comments and blank lines between them. yaml.v3's own comments are not
// used, because it moves some and drops others.
type reader struct {
	text      string
	pos       int
	lineStart int
	fresh     bool     // nothing but white space is before pos on its line
	pending   []remark // read, but not yet given to an entry
	last      *entry   // the owner of a comment on this line
	inBody    bool
	comments  int
	anchors   map[*yaml.Node]*node
	nodes     slab[node]
	entries   slab[entry]
	lost      bool // the text was not as the nodes said
}

// remark is a line of its own: a comment, a blank, or in the head a directive or marker.
type remark struct {
	text   string
	column int
}

// read returns nil if it cannot follow the text.
func read(text string, root *yaml.Node) *document {
	// YAML ends a line at these too.
	text = strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\u0085", "\n")
	r := &reader{text: strings.TrimPrefix(text, "\ufeff"), fresh: true, anchors: map[*yaml.Node]*node{}}
	r.skip()
	r.inBody = true
	opening := r.take(len(r.pending))
	d := &document{head: opening, root: r.node(root, -1, false)}
	if length := headLength(opening); len(d.root.entries) > 0 && properties(d.root) == "" {
		first := d.root.entries[0]
		d.head, first.above = opening[:length], slices.Concat(opening[length:], first.above)
	}
	r.skip()
	d.root.below = append(d.root.below, r.take(len(r.pending))...)
	d.comments = r.comments
	if r.lost || r.pos < len(r.text) {
		return nil
	}
	return d
}

func (r *reader) take(count int) []string {
	var lines []string
	for _, m := range r.pending[:count] {
		lines = append(lines, m.text)
	}
	r.pending = r.pending[count:]
	return lines
}

func (r *reader) peek(ahead int) byte {
	if r.pos+ahead < len(r.text) {
		return r.text[r.pos+ahead]
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func (r *reader) spaceAt(ahead int) bool { return isSpace(r.peek(ahead)) || r.peek(ahead) == 0 }

func (r *reader) advance(count int) {
	r.pos, r.fresh = min(r.pos+count, len(r.text)), false
}

func (r *reader) restOfLine() string {
	line, _, _ := strings.Cut(r.text[r.pos:], "\n")
	r.advance(len(line))
	return strings.TrimRight(line, " \t")
}

// skip moves to the next token.
func (r *reader) skip() {
	for r.pos < len(r.text) {
		rest, column := r.text[r.pos:], r.pos-r.lineStart
		switch c := rest[0]; {
		case c == ' ' || c == '\t':
			r.pos++
		case c == '\n':
			if n := len(r.pending); r.fresh && (n == 0 || r.pending[n-1].text != "") {
				r.pending = append(r.pending, remark{})
			}
			r.pos++
			r.lineStart, r.fresh = r.pos, true
		case c == '#':
			r.comment()
		case column == 0 && c == '%':
			if directive := r.restOfLine(); !r.inBody {
				r.pending = append(r.pending, remark{text: directive})
			}
		case column == 0 && (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) && r.spaceAt(3):
			r.advance(3)
			if !r.inBody {
				r.pending = append(r.pending, remark{text: rest[:3]})
			}
			r.last = nil
		default:
			return
		}
	}
}

func (r *reader) comment() {
	r.comments++
	column, alone := r.pos-r.lineStart, r.fresh
	text := r.restOfLine()
	if alone || r.last == nil {
		r.pending = append(r.pending, remark{text, column})
		return
	}
	if r.last.after != "" {
		r.last.above = append(r.last.above, r.last.after)
	}
	r.last.after = text
}

// accept reads the indicator c if it is next. In a block, white space must follow it.
func (r *reader) accept(c byte, flow bool) bool {
	r.skip()
	if r.peek(0) != c || !flow && !r.spaceAt(1) {
		return false
	}
	r.advance(1)
	return true
}

func (r *reader) expect(c byte, flow bool) {
	if !r.accept(c, flow) {
		r.lost = true
	}
}

// node reads y. outer is the column of the block that holds it.
func (r *reader) node(y *yaml.Node, outer int, flow bool) *node {
	n := r.nodes.add(newNode(y))
	r.properties(n, y)
	if n.anchor != "" {
		r.anchors[y] = n
	}
	switch {
	case r.lost:
	case n.kind == alias:
		r.expect('*', true)
		r.advance(len(y.Value))
		n.target = r.anchors[y.Alias]
		r.lost = r.lost || n.target == nil
	case n.isScalar():
		r.scalar(n, y.Style&^yaml.TaggedStyle, flow)
	case y.Style&yaml.FlowStyle != 0:
		r.flow(n, y)
	default:
		r.block(n, y, outer)
	}
	return n
}

// properties reads an anchor and a tag, in either order.
func (r *reader) properties(n *node, y *yaml.Node) {
	anchored, tagged := y.Anchor != "", y.Style&yaml.TaggedStyle != 0
	for (anchored || tagged) && !r.lost {
		r.skip()
		if anchored && r.peek(0) == '&' {
			r.advance(1 + len(y.Anchor))
			anchored = false
			continue
		}
		start := r.pos
		for !r.spaceAt(0) {
			r.advance(1)
		}
		n.tag = r.text[start:r.pos]
		r.lost, tagged = !tagged || !strings.HasPrefix(n.tag, "!"), false
	}
}

// entry reads the item or member that starts at y.Content[i], and returns where the next starts.
func (r *reader) entry(n *node, y *yaml.Node, i, column int, flow bool) int {
	r.skip()
	e := r.entries.add(entry{above: r.take(len(r.pending))})
	n.entries, r.last = append(n.entries, e), e
	if n.kind == mapping {
		r.accept('?', flow)
		e.key = r.node(y.Content[i], column, flow)
		settleKey(e.key, y.Content[i])
		// The value of a lone "? key" is empty, and what follows is the next entry's.
		r.accept(':', flow)
		i++
	} else if !flow {
		r.expect('-', false)
	}
	e.value = r.node(y.Content[i], column, flow)
	if e.value.kind == alias || e.value.typed != "" {
		// Comments between a key and its scalar go above both.
		e.above = append(e.above, slices.DeleteFunc(r.take(len(r.pending)), isBlank)...)
	}
	if v := e.value; e.key == nil && v.kind == null && v.typed == "" && v.tag == "" {
		v.typed = "null" // a lone dash is easy to miss
	}
	return i + 1
}

func isBlank(line string) bool { return line == "" }

func (r *reader) block(n *node, y *yaml.Node, outer int) {
	r.skip()
	column := r.pos - r.lineStart
	n.entries = make([]*entry, 0, len(y.Content))
	for i := 0; i < len(y.Content) && !r.lost; {
		i = r.entry(n, y, i, column, false)
	}
	// Comments that are indented like the block end it; the others open what comes next.
	r.skip()
	own := 0
	for i, m := range r.pending {
		if m.text != "" && (m.column < column || m.column <= outer) {
			break
		} else if m.text != "" {
			own = i + 1
		}
	}
	n.below = r.take(own)
}

func (r *reader) flow(n *node, y *yaml.Node) {
	owner, closing := r.last, byte(']')
	if n.kind == list {
		r.expect('[', true)
	} else if closing = '}'; !r.accept('{', true) {
		// [key: value] is a list of one mapping.
		r.lost = len(y.Content) != 2
		if !r.lost {
			r.entry(n, y, 0, 0, true)
		}
		return
	}
	for i := 0; i < len(y.Content) && !r.lost; r.accept(',', true) {
		i = r.entry(n, y, i, 0, true)
	}
	r.expect(closing, true)
	r.last = owner
	if len(n.entries) > 0 {
		n.below = r.take(len(r.pending))
	}
}
