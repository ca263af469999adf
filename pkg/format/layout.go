package format

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// layoutKey is the member of the DTO that holds what JSON cannot say, as notes by JSON Pointer.
// Notes never decide a value: one that no longer fits its value is passed over.
const layoutKey = "x-layout"

// mergeSegment stands for the merge key in a pointer. No escaped name looks like it.
const mergeSegment = "~<<"

type note struct {
	path string

	Head  []string  `json:"head,omitempty"`
	Above []string  `json:"above,omitempty"`
	After string    `json:"after,omitempty"`
	Below []string  `json:"below,omitempty"`
	Key   *spelling `json:"key,omitempty"`
	spelling
	// Items names a list's items, so that their notes follow them when some are added or moved.
	Items []string `json:"items,omitempty"`
	// Keys lists the keys that a mapping writes itself, if that is not all of them in the usual order.
	Keys []string `json:"keys,omitempty"`
	// Merge is the value of a merge key, with null for each alias.
	Merge json.RawMessage `json:"merge,omitempty"`
}

// spelling is how a node departs from the way that its value is written by default.
type spelling struct {
	Alias  string `json:"alias,omitempty"`
	Anchor string `json:"anchor,omitempty"`
	Tag    string `json:"tag,omitempty"`
	Style  string `json:"style,omitempty"`
	// Typed is set if the style does not say it all: for wrapped lines, escapes and the like.
	Typed *string `json:"typed,omitempty"`
}

func encodeNotes(b *bytes.Buffer, notes []*note) {
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	separator := byte('{')
	for _, n := range notes {
		b.WriteByte(separator)
		quote(b, n.path)
		b.WriteByte(':')
		_ = encoder.Encode(n) // a note holds nothing that cannot be encoded
		separator = ','
	}
	b.WriteByte('}')
}

// segment returns a member's part of a pointer.
func (p place) segment(e *entry) string {
	if e.merges() {
		return mergeSegment
	}
	return strings.ReplaceAll(strings.ReplaceAll(p.dtoName(e.name()), "~", "~0"), "/", "~1")
}

// maxLabel keeps a list of prompts from being written twice, in bytes.
const maxLabel = 60

// label names an item of a list: by its step or name, or else by its first value.
func (p place) label(n *node) string {
	n = n.follow()
	if n.kind == mapping && len(n.entries) > 0 {
		members := p.members(n)
		i := slices.IndexFunc(members, func(m *entry) bool { return m.name() == "step" || m.name() == "name" })
		if len(members) > 0 {
			n = members[max(i, 0)].value.follow()
		}
	}
	if n.kind == null {
		return ""
	}
	return strings.ToValidUTF8(n.value[:min(len(n.value), maxLabel)], "")
}

func (p place) labels(n *node) []string {
	labels := make([]string, len(n.entries))
	for i, e := range n.entries {
		labels[i] = p.below(e).label(e.value)
	}
	return labels
}

// usual returns how a scalar is written when no note says otherwise.
func (p place) usual(s scalar) string {
	switch {
	case s.kind == str:
		return spellText(s.value)
	case s.kind == null && !p.isItem:
		return ""
	}
	return s.value
}

type describer struct {
	path  []byte
	notes []*note
}

func describe(d *document) []*note {
	var s describer
	s.entry(top(), &entry{value: d.root}, note{Head: d.head})
	// Each note was added after those below it, and the last entry first.
	slices.Reverse(s.notes)
	return s.notes
}

func (s *describer) entry(p place, e *entry, n note) {
	v := e.value
	n.Above, n.After, n.Below, n.Anchor, n.Tag = e.above, e.after, v.below, v.anchor, v.tag
	switch {
	case v.kind == alias:
		n.Alias = v.value
	case v.isScalar():
		p.describeScalar(v, &n.spelling)
	default:
		n.Items, n.Keys = s.collection(p, v)
	}
	if e.merges() {
		n.Merge = json.RawMessage(mergeValue(v))
	}
	if n.spelling != (spelling{}) || n.Key != nil || n.After != "" ||
		len(n.Head)+len(n.Above)+len(n.Below)+len(n.Items)+len(n.Keys)+len(n.Merge) > 0 {
		kept := n
		kept.path = string(s.path)
		s.notes = append(s.notes, &kept)
	}
}

func (p place) describeScalar(n *node, s *spelling) {
	value := p.dtoScalar(n)
	if n.typed == p.usual(value) {
		return
	}
	if typed, ok := spell(value.value, styleOf(n.typed)); ok && typed == n.typed {
		s.Style = styleOf(typed)
	} else {
		s.Typed = &n.typed
	}
}

// collection describes each entry of v, and returns the note's Items and Keys.
func (s *describer) collection(p place, v *node) (items, keys []string) {
	before, length := len(s.notes), len(s.path)
	for i := len(v.entries) - 1; i >= 0; i-- {
		e, inner := v.entries[i], note{}
		s.path = append(s.path[:length], '/')
		if e.key == nil {
			s.path = strconv.AppendInt(s.path, int64(i), 10)
		} else {
			s.path, inner.Key = append(s.path, p.segment(e)...), p.describeKey(e)
		}
		s.entry(p.below(e), e, inner)
	}
	s.path = s.path[:length]
	if v.kind == list && len(s.notes) > before {
		items = p.labels(v)
	} else if v.kind == mapping && (!slices.Equal(v.entries, p.members(v)) || p.anchorsInExtension(v)) {
		for _, e := range v.entries {
			keys = append(keys, p.segment(e))
		}
	}
	return items, keys
}

// anchorsInExtension reports an anchor under a key that the table does not place. A tool that
// sorts keys would move it after its aliases.
func (p place) anchorsInExtension(n *node) bool {
	return p.is(workflow.StructShape) && slices.ContainsFunc(n.entries, func(e *entry) bool { return p.key(e.name()) == nil && e.value.hasAnchor() })
}

func (p place) describeKey(e *entry) *spelling {
	key := e.key
	switch {
	case key.kind == merge:
		return nil
	case key.kind == alias:
		return &spelling{Alias: key.value}
	case key.typed != spellLine(p.yamlName(key.value)):
		return &spelling{Anchor: key.anchor, Tag: key.tag, Typed: &key.typed}
	case properties(key) != "":
		return &spelling{Anchor: key.anchor, Tag: key.tag}
	}
	return nil
}

// mergeValue returns the JSON for note.Merge. Mappings that are written in place are in it,
// because the keys of theirs that are overridden are nowhere else.
func mergeValue(n *node) string {
	switch n.kind {
	case alias:
		return "null"
	case list:
		var items []string
		for _, e := range n.entries {
			items = append(items, mergeValue(e.value))
		}
		return jsontext.Array(items)
	}
	var b bytes.Buffer
	place{}.encode(&b, n)
	return b.String()
}
