// Package format writes workflows: in the canonical style, as the DTO JSON and back, and as graphs.
// It also derives the JSON Schema and the key reference from the key table.
//
// A text is read into a tree that keeps its comments and each scalar as typed (read.go), put in
// order (arrange.go) and printed (print.go). YAML that is printed is always read again and compared, so
// a fault here ends in a refusal and never in a changed workflow.
package format

import (
	"slices"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/parser"
	"braidrun/pkg/workflow/diag"
)

// Repair is one change that Fix made.
type Repair struct {
	Line int
	What string
}

// Format returns a YAML or DTO JSON text in the canonical style. The text needs to be well formed,
// but not a valid workflow. If there are faults, there is no text.
func Format(src *diag.Source) (string, diag.List) {
	c := convert(src, false)
	return c.formatted(), c.faults
}

// Fix is Format that also makes the repairs that can mean only one thing.
func Fix(src *diag.Source) (string, []Repair, diag.List) {
	c := convert(src, false)
	var repairs []Repair
	if c.doc != nil && topOf(c.doc.root) == top() {
		repairs = fix(c.doc.root)
	}
	return c.formatted(), repairs, c.faults
}

// ToJSON returns a workflow as the DTO. With layout, ToYAML gives back what Format gives.
func ToJSON(src *diag.Source, layout bool) (string, diag.List) {
	c := convert(src, true)
	return c.json(layout), c.faults
}

// ToYAML returns a workflow as formatted YAML. Without layout, it has values alone: no comments,
// anchors or chosen quotes.
func ToYAML(src *diag.Source, layout bool) (string, diag.List) {
	c := convert(src, true)
	if !layout && c.doc != nil {
		c = convert(&diag.Source{Name: src.Name, Text: c.json(false)}, false)
	}
	return c.yaml(), c.faults
}

// conversion is one text on its way out. After a fault doc is nil, and each method returns "".
type conversion struct {
	src    *diag.Source
	dto    bool
	doc    *document
	faults diag.List
}

// convert reads a text. If strict, it must pass the key table, since a key that is not in it has no other spelling.
func convert(src *diag.Source, strict bool) *conversion {
	c := &conversion{src: src}
	var root *yaml.Node
	root, c.dto = parser.Tree(src, c.reporter())
	if root == nil {
		return c
	}
	parser.CheckMappings(root, c.reporter())
	if strict && len(c.faults) == 0 {
		parser.Decode(root, c.dto, c.reporter())
	}
	if c.faults.Fatal() {
		c.faults = c.faults.Sorted()
		return c
	}
	c.faults = nil
	if c.dto {
		c.doc = readDTO(root, c.reporter())
	} else if c.doc = read(src.Text, root); c.doc == nil {
		c.refuse()
	}
	return c
}

func (c *conversion) reporter() diag.Reporter { return diag.Reporter{Source: c.src, List: &c.faults} }

func (c *conversion) refuse() {
	c.doc = nil
	fault := c.reporter().Errorf(diag.Pos{Line: 1, Col: 1}, diag.Syntax, "the file cannot be rewritten without changing its meaning or losing a comment")
	fault.Fix("write Unicode line separators as escapes, and remove any tag that is a bare !")
	if c.dto {
		fault.Fix(damagedLayoutHint)
	}
}

func (c *conversion) formatted() string {
	if c.dto {
		return c.json(true)
	}
	return c.yaml()
}

// yaml prints the document, and replaces it with what that text reads as.
func (c *conversion) yaml() string {
	if c.doc == nil {
		return ""
	}
	arrange(c.doc)
	text := c.doc.print(len(c.src.Text))
	if text == c.src.Text && !c.dto {
		return text
	}
	again := readText(text)
	if again == nil || again.comments != c.doc.comments || !same(c.doc.root, again.root, map[*node]*node{}) {
		c.refuse()
		return ""
	}
	c.doc = again
	return text
}

func (c *conversion) json(layout bool) string {
	if layout && c.dto {
		c.yaml() // only a layout that gives good YAML is passed on
	}
	if c.doc == nil {
		return ""
	}
	arrange(c.doc)
	members := top().members(c.doc.root)
	if i := slices.IndexFunc(members, func(m *entry) bool { return m.name() == layoutKey }); i >= 0 {
		c.reporter().Errorf(diag.Pos{Line: 1, Col: 1}, diag.Conflict, "the key %q belongs to the JSON form", layoutKey).Fix("remove it from the YAML")
		return ""
	}
	return c.doc.dto(layout)
}

// readText reads YAML that this package wrote, or returns nil.
func readText(text string) *document {
	var faults diag.List
	src := &diag.Source{Text: text}
	root, _ := parser.Tree(src, diag.Reporter{Source: src, List: &faults})
	if root == nil {
		return nil
	}
	return read(text, root)
}

// same reports whether two trees mean the same. twins pairs the anchors met so far.
func same(a, b *node, twins map[*node]*node) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.anchor != "" {
		twins[a] = b
	}
	return a.kind == b.kind && (a.value == b.value || a.kind == null) && a.anchor == b.anchor && a.tag == b.tag &&
		twins[a.target] == b.target && slices.EqualFunc(a.entries, b.entries, func(x, y *entry) bool {
		return same(x.key, y.key, twins) && same(x.value, y.value, twins)
	})
}
