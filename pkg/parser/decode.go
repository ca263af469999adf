package parser

import (
	"fmt"
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/testfile"
)

// decoder fills the model from nodes by the key table. It carries on after a fault, so that one
// pass finds them all.
type decoder struct {
	r     diag.Reporter
	dto   bool // keys may be camelCase
	steps int
	// enclosing lists the structs being filled, outermost first.
	enclosing []*workflow.Type
	// linked gathers the parts of the model that name other files.
	linked []any
}

// decode fills v, and reports whether n had the shape for it. key gives the rules for its leaves.
func (d *decoder) decode(v reflect.Value, t *workflow.Type, key *workflow.Key, written *yaml.Node) bool {
	n := follow(written)
	if want, ok := fits(t, n); !ok {
		d.wrongShape(n, t, key, want)
		return false
	}
	if t.Pointer {
		v.Set(reflect.New(t.Go))
		v = v.Elem()
	}
	whole := v
	if t.Wrapped {
		v = v.Field(0)
	}
	switch t.Shape {
	case workflow.StructShape:
		d.decodeStruct(v, t, n)
	case workflow.ListShape:
		d.decodeList(v, t, key, n)
	case workflow.MapShape:
		d.decodeMap(v, t, key, n)
	case workflow.ValueShape:
		d.decodeValue(v, n)
		if raw, ok := whole.Addr().Interface().(*testfile.Replies); ok {
			raw.Node = n
		}
	default:
		d.decodeScalar(v, t, key, n.Value, position(n))
		if n.LineComment != "" && t.Shape == workflow.ScalarShape {
			_, isTemplate := v.Addr().Interface().(interface{ Static() bool })
			if _, isCondition := v.Addr().Interface().(*workflow.Condition); isTemplate || isCondition {
				d.checkComment(n, isTemplate)
			}
		}
	}
	d.finish(whole, t)
	return true
}

func (d *decoder) finish(v reflect.Value, t *workflow.Type) {
	if t.Shape != workflow.StructShape && t.Shape != workflow.ScalarShape && !t.Wrapped {
		return
	}
	part := v.Addr().Interface()
	if checker, ok := part.(workflow.Checker); ok {
		checker.Check(d.r)
	}
	switch part.(type) {
	case *workflow.File, *workflow.PromptFile, *workflow.SourceFile, *workflow.StructuredOutput, *workflow.SubWorkflow:
		d.linked = append(d.linked, part)
	}
}

// fits reports whether a node has the shape of a type, and names that shape.
func fits(t *workflow.Type, n *yaml.Node) (want string, ok bool) {
	scalar := n.Kind == yaml.ScalarNode && !isNull(n)
	switch t.Shape {
	case workflow.ValueShape:
		return "", true
	case workflow.StructShape, workflow.MapShape:
		return "a mapping", n.Kind == yaml.MappingNode
	case workflow.ListShape:
		return "a list", n.Kind == yaml.SequenceNode
	case workflow.IntShape, workflow.FloatShape:
		return "a number", scalar
	case workflow.BoolShape:
		return "true or false", scalar
	}
	return "text", scalar
}

func (d *decoder) wrongShape(n *yaml.Node, t *workflow.Type, key *workflow.Key, want string) {
	fault := d.wrongType(n, n, want+" for "+fmt.Sprintf("%q", key.Name))
	switch scalar := n.Kind == yaml.ScalarNode; {
	case fault.Hint != "":
	case isNull(n):
		fault.Fix("give it a value, or leave it out")
	case scalar && t.Go == reflect.TypeFor[workflow.Action]():
		fault.Fix("an action is an object, such as \"- next: %s\"; braidrun fmt --fix rewrites it", n.Value)
	case scalar && t.Shape == workflow.ListShape && t.Elem().Go == reflect.TypeFor[workflow.Action]():
		fault.Fix("write [{next: %s}]", n.Value)
	case scalar && t.Shape == workflow.ListShape && t.Elem().Shape != workflow.StructShape:
		fault.Fix("write [%s]", n.Value)
	case t.Shape == workflow.ListShape:
		fault.Fix(`start each item with "- "`)
	case t.Shape == workflow.StructShape:
		fault.Fix("its keys are %s", workflow.OneOf(keyNames(t, d.dto)))
	case want == "text":
		fault.Fix("if it is meant as text, put it in quotes")
	}
}

// wrongType reports found, or that in is really an unquoted reference.
func (d *decoder) wrongType(in, found *yaml.Node, want string) *diag.Diagnostic {
	if in.Kind == yaml.MappingNode && in.Style == yaml.FlowStyle && len(in.Content) == 2 && in.Content[0].Kind == yaml.MappingNode {
		return d.r.Errorf(position(in), diag.WrongType, unquotedMessage).Fix(unquotedHint)
	}
	what := "a mapping"
	switch line, _, _ := strings.Cut(found.Value, "\n"); {
	case isNull(found):
		what = "no value"
	case found.Kind == yaml.ScalarNode:
		what = fmt.Sprintf("%.40q", line)
	case found.Kind == yaml.SequenceNode:
		what = "a list"
	}
	return d.r.Errorf(position(found), diag.WrongType, "expected %s, found %s", want, what)
}

func (d *decoder) decodeList(v reflect.Value, t *workflow.Type, key *workflow.Key, n *yaml.Node) {
	elem := t.Elem()
	if elem.Go == reflect.TypeFor[workflow.Step]() {
		if d.steps+len(n.Content) > maxSteps {
			d.r.Errorf(position(n), diag.Limit, "more steps than the limit of 100,000 a file").Fix("use a loop, or run --each")
			return
		}
		d.steps += len(n.Content)
	}
	d.checkSize(key, n, len(n.Content))
	items, kept := reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)), 0
	for _, item := range n.Content {
		if d.decode(items.Index(kept), elem, key, item) {
			kept++
		}
	}
	v.Set(items.Slice(0, kept))
}

func (d *decoder) decodeMap(v reflect.Value, t *workflow.Type, key *workflow.Key, n *yaml.Node) {
	members := d.members(n)
	d.checkSize(key, n, len(members))
	v.Set(reflect.MakeSlice(v.Type(), len(members), len(members)))
	for i, m := range members {
		d.decodeEntry(v.Index(i), t.Elem(), key, m)
	}
}

func (d *decoder) decodeEntry(entry reflect.Value, elem *workflow.Type, key *workflow.Key, m member) {
	entry.Field(0).Set(reflect.ValueOf(workflow.Name{Text: m.key.Value, Pos: position(m.key)}))
	if !d.decode(entry.Field(1), elem, key, m.value) && elem.Pointer {
		// The name stays known, so that its uses are not reported as well.
		entry.Field(1).Set(reflect.New(elem.Go))
	}
}

func (d *decoder) checkSize(key *workflow.Key, n *yaml.Node, size int) {
	if key.Min != nil && float64(size) < *key.Min {
		d.r.Errorf(position(n), diag.BadValue, "%q has too few entries: %d, where the least is %v", key.Name, size, *key.Min)
	} else if key.Max != nil && float64(size) > *key.Max {
		d.r.Errorf(position(n), diag.BadValue, "%q has too many entries: %d, where the most is %v", key.Name, size, *key.Max)
	}
}
