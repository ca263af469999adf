package parser

import (
	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow/diag"
)

// member is one key of a mapping, with its value.
type member struct{ key, value *yaml.Node }

// CheckMappings reports what keeps a tree from having one meaning, whatever its keys are: a top
// that is no mapping, repeated keys, keys that are not scalars, and merges of what is no mapping.
func CheckMappings(root *yaml.Node, r diag.Reporter) {
	if d := (&decoder{r: r}); d.checkTop(root) {
		d.checkMappings(root)
	}
}

func (d *decoder) checkMappings(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		d.ownMembers(n)
	}
	for _, child := range n.Content {
		d.checkMappings(child)
	}
}

// members returns a mapping's own keys, then those that its merge key adds.
func (d *decoder) members(n *yaml.Node) []member {
	list, sources := d.ownMembers(n)
	for _, source := range sources {
		for _, m := range d.members(source) {
			list.add(m)
		}
	}
	return list.items
}

// ownMembers returns a mapping's own keys, and the mappings that it merges. It reports and drops
// keys that are repeated or are not scalars.
func (d *decoder) ownMembers(n *yaml.Node) (list memberList, sources []*yaml.Node) {
	list = memberList{items: make([]member, 0, len(n.Content)/2)}
	var merge member
	for i := 0; i < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), n.Content[i+1]
		if key.Kind != yaml.ScalarNode {
			d.wrongType(n, key, "a plain key")
		} else if isMerge := n.Content[i].Tag == "!!merge"; isMerge && merge.key != nil {
			d.duplicate(key, merge.key.Line).Fix("merge several with <<: [*a, *b]")
		} else if isMerge {
			merge = member{key, follow(value)}
		} else if first := list.add(member{key, value}); first != nil {
			d.duplicate(key, first.Line)
		}
	}
	if merge.key == nil {
		return list, nil
	}
	written := []*yaml.Node{merge.value}
	if merge.value.Kind == yaml.SequenceNode {
		written = merge.value.Content
	}
	for _, source := range written {
		source = follow(source)
		if source.Kind == yaml.MappingNode {
			sources = append(sources, source)
		} else {
			d.wrongType(source, source, "a mapping to merge")
		}
	}
	return list, sources
}

func (d *decoder) duplicate(key *yaml.Node, firstLine int) *diag.Diagnostic {
	return d.r.Errorf(position(key), diag.DuplicateKey, "the key %q is already set on line %d", key.Value, firstLine).
		Fix(`remove one; if a new list item starts here, put "- " before it`)
}

// memberList finds repeated keys: by a scan while it is short, as most mappings are, then by an index.
type memberList struct {
	items []member
	index map[string]*yaml.Node
}

// add appends m, unless its key is there already: then it returns that key.
func (l *memberList) add(m member) (first *yaml.Node) {
	if l.index == nil && len(l.items) >= 16 {
		l.index = make(map[string]*yaml.Node, cap(l.items))
		for _, item := range l.items {
			l.index[item.key.Value] = item.key
		}
	}
	if l.index == nil {
		for _, item := range l.items {
			if item.key.Value == m.key.Value {
				return item.key
			}
		}
	} else if first = l.index[m.key.Value]; first != nil {
		return first
	} else {
		l.index[m.key.Value] = m.key
	}
	l.items = append(l.items, m)
	return nil
}
