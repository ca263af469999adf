package format

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"braidrun/pkg/parser"
	"braidrun/pkg/workflow/diag"
)

const damagedLayoutHint = "remove the " + layoutKey + " member; it holds only comments and styles"

// restorer turns the nodes of a DTO into a YAML document, by the notes of its layout.
type restorer struct {
	r       diag.Reporter
	notes   map[string]*note
	path    []byte
	anchors map[string]*node // nil for one that is still being written
	nodes   slab[node]
	entries slab[entry]
	damaged bool
}

// readDTO returns nil, having reported why, if the DTO has no YAML form.
func readDTO(root *yaml.Node, r diag.Reporter) *document {
	s := &restorer{r: r, anchors: map[string]*node{}}
	var at diag.Pos
	for i := 0; i < len(root.Content); i += 2 {
		if key := root.Content[i]; key.Value == layoutKey {
			at = diag.Pos{Line: int32(key.Line), Col: int32(key.Column)}
			root.Content = slices.Delete(root.Content, i, i+2)
			s.damaged = json.Unmarshal([]byte(gjson.Get(r.Source.Text, layoutKey).Raw), &s.notes) != nil
		}
	}
	e := &entry{value: s.values(top(), root)}
	d := &document{head: s.note().Head}
	s.entry(top(), e)
	d.root = e.value
	s.checkRemarks(d)
	if s.damaged {
		r.Errorf(at, diag.BadValue, "%s is not as export wrote it", layoutKey).Fix(damagedLayoutHint)
	}
	if len(*r.List) > 0 {
		return nil
	}
	return d
}

// values copies JSON nodes, with their keys as YAML names them.
func (s *restorer) values(p place, y *yaml.Node) *node {
	n := s.nodes.add(newNode(y))
	for i := 0; i < len(y.Content); i++ {
		e := s.entries.add(entry{})
		if n.kind == mapping {
			key := y.Content[i]
			e.key = s.nodes.add(node{kind: str, value: p.yamlName(key.Value), line: int32(key.Line)})
			if p.key(e.name()) != nil && slices.ContainsFunc(n.entries, func(m *entry) bool { return m.name() == e.name() }) {
				s.r.Errorf(diag.Pos{Line: int32(key.Line), Col: int32(key.Column)}, diag.DuplicateKey, "the key %q is already set in another spelling", key.Value).
					Fix("remove one")
			}
			i++
		}
		e.value = s.values(p.below(e), y.Content[i])
		n.entries = append(n.entries, e)
	}
	return n
}

// checkRemarks counts the comments, and makes sure that each is one line that is only a comment.
func (s *restorer) checkRemarks(d *document) {
	check := func(lines ...string) {
		for _, line := range lines {
			if line != "" {
				d.comments++
				s.damaged = s.damaged || line[0] != '#' || strings.ContainsAny(line, "\n\r")
			}
		}
	}
	check(slices.DeleteFunc(slices.Clone(d.head), func(line string) bool {
		return line == "---" || line == "..." || strings.HasPrefix(line, "%") && fitsLine(line)
	})...)
	d.root.walk(func(n *node) {
		check(n.below...)
		for _, e := range n.entries {
			check(e.above...)
			check(e.after)
		}
	})
}

func (s *restorer) note() note {
	if n := s.notes[string(s.path)]; n != nil {
		return *n
	}
	return note{}
}

// entry applies the note at the present path to an entry, and the notes below it to its value.
func (s *restorer) entry(p place, e *entry) {
	n, v := s.note(), e.value
	e.above, e.after = n.Above, n.After
	// An alias whose anchor or value was edited is written out, so that only the edited value changes.
	if target := s.anchors[n.Alias]; target != nil && p.equal(target, v) {
		e.value = &node{kind: alias, value: n.Alias, target: target}
		return
	}
	v.anchor = n.Anchor
	if v.anchor != "" {
		s.anchors[v.anchor] = nil
	}
	switch {
	case v.isScalar():
		p.restoreScalar(v, n.spelling)
	case v.kind == list:
		s.list(p, v, n.Items)
	default:
		s.mapping(p, v, n.Keys)
	}
	if !v.isScalar() {
		v.tag = n.Tag
	}
	if len(v.entries) > 0 || len(s.path) == 0 {
		v.below = slices.Concat(n.Below, v.below)
	}
	if inner, redefined := s.anchors[v.anchor]; redefined && inner == nil {
		s.anchors[v.anchor] = v
	}
}

// restoreScalar spells a scalar as the note says, or as nearly so as its value allows.
func (p place) restoreScalar(n *node, s spelling) {
	want := p.dtoScalar(n)
	adopt := func(c *node) bool {
		if c == nil {
			return false
		}
		c.tag = s.Tag
		if c.tag != "" && c.tag != "!!null" {
			c.kind = str
		}
		if p.dtoScalar(c) != want || c.tag == "!!null" && c.kind != null {
			return false
		}
		n.kind, n.value, n.typed, n.tag = c.kind, c.value, c.typed, c.tag
		return true
	}
	if s.Typed != nil {
		if adopt(readScalar(*s.Typed)) {
			return
		}
		s.Style = styleOf(*s.Typed)
	}
	if typed, ok := spell(want.value, s.Style); ok {
		styled := &node{kind: str, value: want.value, typed: typed}
		if s.Style == plain {
			styled.kind = plainKind(typed)
		}
		if adopt(styled) {
			return
		}
	}
	n.kind, n.value, n.typed = want.kind, want.value, p.usual(want)
	adopt(&node{kind: n.kind, value: n.value, typed: n.typed})
}

// readScalar returns nil unless typed is one scalar and nothing else.
func readScalar(typed string) *node {
	d := readText("key: " + strings.ReplaceAll(typed, "\n", "\n  ") + "\n")
	if d == nil || len(d.root.entries) != 1 {
		return nil
	}
	if n := d.root.entries[0].value; n.isScalar() && n.typed == typed {
		return n
	}
	return nil
}

func (s *restorer) list(p place, v *node, was []string) {
	length := len(s.path)
	var index []int
	if len(was) > 0 {
		index = follow(was, p.labels(v))
	}
	for i, e := range v.entries {
		if index != nil {
			i = index[i]
		}
		s.path = strconv.AppendInt(append(s.path[:length], '/'), int64(i), 10)
		s.entry(p.below(e), e)
	}
	s.path = s.path[:length]
}

// follow returns where each item of a list was, or -1 for a new one. An item with a new label in
// the place of one that is gone counts as that one, renamed.
func follow(was, now []string) []int {
	places := map[string][]int{}
	for i, label := range was {
		if i >= len(now) || now[i] != label || len(was) != len(now) {
			places[label] = append(places[label], i)
		}
	}
	index, taken := make([]int, len(now)), make([]bool, len(was))
	for i, label := range now {
		index[i] = -1
		if len(was) == len(now) && was[i] == label {
			index[i], taken[i] = i, true
		} else if free := places[label]; len(free) > 0 {
			index[i], taken[free[0]], places[label] = free[0], true, free[1:]
		}
	}
	next := 0
	for i := range now {
		if index[i] < 0 && next < len(was) && !taken[next] {
			index[i], taken[next] = next, true
		}
		if index[i] >= 0 {
			next = index[i] + 1
		}
	}
	return index
}

func (s *restorer) mapping(p place, v *node, keys []string) {
	length := len(s.path)
	restore := func(e *entry) {
		s.path = append(append(s.path[:length], '/'), p.segment(e)...)
		s.key(p, e)
		s.entry(p.below(e), e)
	}
	rest := p.sorted(v.entries)
	v.entries = nil
	if len(keys) > 0 {
		unwritten := make(map[string]*entry, len(rest))
		for _, e := range rest {
			unwritten[p.segment(e)] = e
		}
		present := func(e *entry) bool { _, ok := unwritten[p.segment(e)]; return ok }
		for _, key := range keys {
			if e := unwritten[key]; e != nil {
				restore(e)
				v.entries, unwritten[key] = append(v.entries, e), nil
			} else if key == mergeSegment && !slices.ContainsFunc(v.entries, (*entry).merges) {
				s.path = append(s.path[:length], "/"+mergeSegment...)
				s.merge(v, present)
			}
		}
		for _, m := range merged(v) {
			if e := unwritten[p.segment(m)]; e != nil && p.below(m).equal(m.value, e.value) {
				unwritten[p.segment(m)] = nil
			} else if e != nil {
				e.key.value = m.name() // another spelling would not override it
			}
		}
		rest = slices.DeleteFunc(rest, func(e *entry) bool { return unwritten[p.segment(e)] == nil })
	}
	for _, e := range rest {
		restore(e)
	}
	v.entries, s.path = append(v.entries, rest...), s.path[:length]
}

func (s *restorer) key(p place, e *entry) {
	e.key.typed = spellLine(e.key.value)
	how := s.note().Key
	if how == nil {
		return
	}
	name := p.dtoName(e.name())
	if target := s.anchors[how.Alias]; target != nil && target.isScalar() && p.dtoName(target.value) == name {
		e.key = &node{kind: alias, value: how.Alias, target: target}
		return
	}
	if how.Typed != nil {
		if typed := readScalar(*how.Typed); typed != nil && p.dtoName(typed.value) == name {
			e.key = typed
		}
	}
	e.key.anchor, e.key.tag = how.Anchor, how.Tag
	if how.Tag != "" && how.Tag != "!!null" {
		e.key.kind = str
	}
	if how.Anchor != "" {
		s.anchors[how.Anchor] = e.key
	}
}

// merge adds the merge key at the present path to a mapping. If an anchor that it needs is gone, or
// it would bring in a key that the JSON lacks, only its comments stay.
func (s *restorer) merge(into *node, present func(*entry) bool) {
	src := &diag.Source{Name: layoutKey + ".json", Text: cmp.Or(string(s.note().Merge), "null")}
	root, _ := parser.Tree(src, diag.Reporter{Source: src, List: new(diag.List)})
	if root == nil {
		s.damaged = true
		return
	}
	e := &entry{key: &node{kind: merge, value: "<<", typed: "<<"}, value: s.values(place{}, root)}
	s.fillAlias(e)
	length := len(s.path)
	for i, item := range e.value.entries {
		s.path = strconv.AppendInt(append(s.path[:length], '/'), int64(i), 10)
		s.fillAlias(item)
	}
	s.path = s.path[:length]
	s.entry(place{}, e)
	if slices.ContainsFunc(e.value.sources(), func(source *node) bool {
		return source.kind != mapping || slices.ContainsFunc(merged(source), func(m *entry) bool { return !present(m) })
	}) {
		e.value.walk(func(n *node) { delete(s.anchors, n.anchor) })
		into.below = slices.DeleteFunc(append(slices.Clone(e.above), e.after), isBlank)
	} else {
		into.entries = append(into.entries, e)
	}
}

// fillAlias replaces the null that stands for an alias in note.Merge.
func (s *restorer) fillAlias(e *entry) {
	if name := s.note().Alias; e.key == nil || e.merges() {
		if target := s.anchors[name]; target != nil {
			e.value = &node{kind: alias, value: name, target: target}
		}
	}
}
