package format

import (
	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/jsontext"
)

type kind uint8

const (
	null    kind = iota
	literal      // an unquoted number or boolean that JSON spells the same way
	str
	merge // the key <<
	alias
	list
	mapping
)

// document is a file with its comments. Wherever comments are lines, "" is a blank line.
type document struct {
	head     []string // what stays at the top: comments, directives and ---
	root     *node
	comments int
}

type node struct {
	kind   kind
	inline bool // a list that goes on one line if it can
	line   int32
	value  string // a scalar's meaning, or an alias's name
	// typed is a scalar as written, less the indentation of its further lines.
	typed       string
	anchor, tag string
	target      *node // of an alias
	entries     []*entry
	below       []string // comments after the last entry
}

// entry is a member of a mapping or, with no key, an item of a list.
type entry struct {
	key, value *node
	above      []string
	after      string // the comment on its line
}

func (n *node) follow() *node {
	if n.kind == alias {
		return n.target
	}
	return n
}

func (n *node) isScalar() bool { return n.kind < alias }

func (e *entry) name() string { return e.key.follow().value }

func (e *entry) merges() bool { return e.key != nil && e.key.kind == merge }

// sources returns the mappings that the value of a merge key names.
func (n *node) sources() []*node {
	n = n.follow()
	if n.kind != list {
		return []*node{n}
	}
	sources := make([]*node, len(n.entries))
	for i, e := range n.entries {
		sources[i] = e.value.follow()
	}
	return sources
}

// walk visits n and all that is written inside it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, e := range n.entries {
		if e.key != nil {
			visit(e.key)
		}
		e.value.walk(visit)
	}
}

func (n *node) hasAnchor() (found bool) {
	n.walk(func(inner *node) { found = found || inner.anchor != "" })
	return found
}

// slab hands out values from large blocks: a big file has a million small ones, which all live as long.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) add(value T) *T {
	if len(s.free) == 0 {
		s.size = min(2*s.size+4, 1024)
		s.free = make([]T, s.size)
	}
	at := &s.free[0]
	*at, s.free = value, s.free[1:]
	return at
}

// newNode returns a node for y, without its children.
func newNode(y *yaml.Node) node {
	n := node{kind: str, value: y.Value, anchor: y.Anchor, line: int32(y.Line)}
	switch {
	case y.Kind == yaml.AliasNode:
		n.kind = alias
	case y.Kind == yaml.SequenceNode:
		n.kind = list
	case y.Kind == yaml.MappingNode:
		n.kind = mapping
	case y.Tag == "!!null":
		n.kind = null
	case y.Style == 0 && isLiteral(y.Value):
		n.kind = literal
	}
	return n
}

func isLiteral(text string) bool {
	return text == "true" || text == "false" || text != "" && (text[0] == '-' || isDigit(text[0])) && jsontext.Valid(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
