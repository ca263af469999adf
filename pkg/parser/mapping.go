package parser

import (
	"gopkg.in/yaml.v3"

	"braidrun/pkg/diag"
)

// member is one key of a mapping, with its value.
type member struct{ key, value *yaml.Node }

// members returns a mapping's own keys, then those that its merge keys add. It reports and drops
// keys that are repeated or are not scalars.
func (d *decoder) members(n *yaml.Node) []member {
	list := memberList{items: make([]member, 0, len(n.Content)/2)}
	var merges []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), n.Content[i+1]
		if key.Kind != yaml.ScalarNode {
			d.wrongType(n, key, "a plain key")
		} else if key.Tag == "!!merge" {
			merges = append(merges, follow(value))
		} else if first := list.add(member{key, value}); first != nil {
			d.duplicate(key, first.Line)
		}
	}
	for _, merge := range merges {
		sources := []*yaml.Node{merge}
		if merge.Kind == yaml.SequenceNode {
			sources = merge.Content
		}
		for _, source := range sources {
			if source = follow(source); source.Kind != yaml.MappingNode {
				d.wrongType(source, source, "a mapping to merge")
				continue
			}
			for _, m := range d.members(source) {
				list.add(m)
			}
		}
	}
	return list.items
}

func (d *decoder) duplicate(key *yaml.Node, firstLine int) {
	d.r.Errorf(position(key), diag.DuplicateKey, "the key %q is already set on line %d", key.Value, firstLine).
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
