package format

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/parser"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/testfile"
)

// place is what the key table says of a position in a file.
type place struct {
	t        *workflow.Type // nil where the content is free
	verbatim bool           // the DTO keeps the keys here as they are
	variable bool           // the variables, or one of them
	isItem   bool
}

func top() place { return place{t: workflow.Root()} }

// topOf is top for a document that may be a test file, which has cases and no list of steps.
func topOf(root *node) place {
	has := func(name string) bool {
		return slices.ContainsFunc(root.entries, func(e *entry) bool { return e.key != nil && e.name() == name && e.value.follow().kind == list })
	}
	if has("cases") && !has("workflow") {
		return place{t: testfile.Root()}
	}
	return top()
}

func (p place) is(shape workflow.Shape) bool { return p.t != nil && p.t.Shape == shape }

func (p place) holds(goType reflect.Type) bool { return p.t != nil && p.t.Go == goType }

// key returns the row of the key table for a YAML name, or nil if the name is a user's.
func (p place) key(name string) *workflow.Key {
	if !p.is(workflow.StructShape) {
		return nil
	}
	return p.t.Key(name)
}

// below returns the place of an entry's value.
func (p place) below(e *entry) place {
	switch {
	case e.key == nil && p.is(workflow.ListShape):
		return place{t: p.t.Elem(), verbatim: p.verbatim, isItem: true}
	case e.key == nil:
		return place{isItem: true}
	case e.merges():
		return place{}
	case p.is(workflow.MapShape):
		return place{t: p.t.Elem(), verbatim: p.verbatim, variable: p.variable}
	}
	if key := p.key(e.name()); key != nil {
		return place{t: key.Type, verbatim: p.verbatim || key.Verbatim, variable: key.Name == "variables"}
	}
	return place{}
}

// dtoName returns the DTO's name for a YAML key.
func (p place) dtoName(name string) string {
	if key := p.key(name); key != nil && !p.verbatim && (key.Name != name || strings.Contains(name, "_")) {
		return key.DTO()
	}
	return name
}

// yamlName is the reverse of dtoName.
func (p place) yamlName(name string) string {
	if !p.is(workflow.StructShape) || p.verbatim {
		return name
	}
	if key := p.key(name); key != nil {
		return key.Name
	}
	if key := p.t.KeyByDTO(name); key != nil {
		return key.Name
	}
	return name
}

// scalar is a value as JSON has it.
type scalar struct {
	kind  kind
	value string
}

// dtoScalar gives a scalar the JSON type of its key, however it was quoted.
func (p place) dtoScalar(n *node) scalar {
	s := scalar{n.kind, n.value}
	switch {
	case s.kind == null:
		return scalar{null, "null"}
	case p.is(workflow.BoolShape):
		if word := strings.ToLower(s.value); word == "true" || word == "false" {
			return scalar{literal, word}
		}
	case p.is(workflow.IntShape):
		if whole, err := parser.ParseInt(s.value, true); err == nil {
			return scalar{literal, strconv.FormatInt(whole, 10)}
		}
	case p.is(workflow.FloatShape) && condition.IsNumber(s.value):
		if number, err := strconv.ParseFloat(strings.TrimSpace(s.value), 64); err == nil && !isLiteral(s.value) {
			return scalar{literal, strconv.FormatFloat(number, 'g', -1, 64)}
		} else if err == nil {
			s.kind = literal
		}
	case s.kind == literal && (p.isText() || p.variable && !survivesJSON(s.value)):
		s.kind = str
	}
	return s
}

// isText reports a key that takes text even if it looks like a number.
func (p place) isText() bool {
	return p.is(workflow.StringShape) || p.is(workflow.ScalarShape) && !p.holds(reflect.TypeFor[workflow.Number]()) &&
		!p.holds(reflect.TypeFor[workflow.Duration]()) && !p.holds(reflect.TypeFor[workflow.Wait]())
}

// survivesJSON reports a literal that tools which hold numbers as floats write back the same: not 1.10.
func survivesJSON(text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	return text == "true" || text == "false" || err == nil && len(text) < 16 && strconv.FormatFloat(number, 'f', -1, 64) == text
}

// sorted returns members in the order of the key table. A key that is not in it stays after the
// key that it followed.
func (p place) sorted(members []*entry) []*entry {
	if !p.is(workflow.StructShape) {
		return members
	}
	type ranked struct {
		*entry
		rank int
	}
	order := make([]ranked, 0, 16)
	rank := -1
	for _, m := range members {
		if key := p.key(m.name()); key != nil {
			rank = slices.Index(p.t.Keys(), key)
		}
		order = append(order, ranked{m, rank})
	}
	byRank := func(a, b ranked) int { return a.rank - b.rank }
	if slices.IsSortedFunc(order, byRank) {
		return members
	}
	slices.SortStableFunc(order, byRank)
	members = make([]*entry, len(order))
	for i, r := range order {
		members[i] = r.entry
	}
	return members
}

// members returns what the DTO has of a mapping: its own keys and those that it merges, in order.
func (p place) members(n *node) []*entry { return p.sorted(merged(n)) }

func merged(n *node) []*entry {
	at := slices.IndexFunc(n.entries, (*entry).merges)
	if at < 0 {
		return n.entries
	}
	all := slices.Concat(n.entries[:at], n.entries[at+1:])
	for _, source := range n.entries[at].value.sources() {
		all = append(all, merged(source)...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(m *entry) bool {
		defer func() { seen[m.name()] = true }()
		return seen[m.name()]
	})
}
