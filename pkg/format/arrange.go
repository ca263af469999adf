package format

import (
	"reflect"
	"slices"

	"braidrun/pkg/workflow"
)

// arrange makes a document canonical: it orders keys, marks the lists of names, and tidies.
func arrange(d *document) {
	topOf(d.root).arrange(d.root, d.root.hasAnchor())
	tidy(d)
}

func (p place) arrange(n *node, anchored bool) {
	if p.t == nil {
		return
	}
	for _, e := range n.entries {
		p.below(e).arrange(e.value, anchored)
	}
	switch n.kind {
	case list:
		n.inline = p.is(workflow.ListShape) && p.t.Elem().Go == reflect.TypeFor[workflow.Name]()
	case mapping:
		if sorted := p.sorted(n.entries); !slices.Equal(sorted, n.entries) && (!anchored || keepsAliases(n.entries, sorted)) {
			passBlank(sorted[0], n.entries[0])
			n.entries = sorted
		}
	}
}

// passBlank moves the blank line above the entry that becomes first to the one that was first.
func passBlank(first, former *entry) {
	if first != former && len(first.above) > 0 && first.above[0] == "" {
		first.above, former.above = first.above[1:], slices.Insert(former.above, 0, "")
	}
}

// keepsAliases reports whether every alias would still find its anchor in the new order.
func keepsAliases(written, sorted []*entry) bool {
	rank := make(map[*entry]int, len(sorted))
	for i, e := range sorted {
		rank[e] = i
	}
	// The highest rank so far that defines a name, and that has it at all.
	defined, named := map[string]int{}, map[string]int{}
	keeps := true
	for _, e := range written {
		visit := func(n *node) {
			if n.kind == alias {
				keeps = keeps && rank[e] >= defined[n.value]
				named[n.value] = max(named[n.value], rank[e])
			} else if n.anchor != "" {
				keeps = keeps && rank[e] >= named[n.anchor]
				defined[n.anchor], named[n.anchor] = rank[e], rank[e]
			}
		}
		visit(e.key)
		e.value.walk(visit)
	}
	return keeps
}
