package format

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/workflow"
)

type fixer struct {
	steps   map[string]bool
	hidden  []string // the steps whose names mean a variable in a condition
	repairs []Repair
	// An alias can put one node in places of several types, of which a repair would suit only one.
	types         map[*node][]*workflow.Type
	done, respelt map[*node]bool
}

func fix(root *node) []Repair {
	f := &fixer{steps: map[string]bool{}, types: map[*node][]*workflow.Type{}, done: map[*node]bool{}, respelt: map[*node]bool{}}
	root.walk(func(n *node) {
		for _, e := range n.entries {
			if e.key != nil && e.name() == "step" && e.value.follow().isScalar() {
				f.steps[e.value.follow().value] = true
			}
		}
	})
	for _, e := range root.entries {
		for _, variable := range e.value.follow().entries {
			if e.name() == "variables" && variable.key != nil && f.steps[variable.name()] {
				f.hidden = append(f.hidden, variable.name())
			}
		}
	}
	f.survey(top(), root)
	f.node(top(), root)
	slices.SortStableFunc(f.repairs, func(a, b Repair) int { return a.Line - b.Line })
	return f.repairs
}

// survey records the type of each place that n and its parts stand in. An x- key only stores them.
func (f *fixer) survey(p place, n *node) {
	n = n.follow()
	if slices.Contains(f.types[n], p.t) {
		return
	}
	f.types[n] = append(f.types[n], p.t)
	for _, e := range n.entries {
		switch {
		case e.merges():
			for _, source := range e.value.sources() {
				f.survey(p, source)
			}
		case e.key == nil:
			f.survey(p.below(e), e.value)
		case !p.is(workflow.StructShape) || !strings.HasPrefix(e.name(), "x-"):
			f.survey(p.below(&entry{key: &node{kind: str, value: p.yamlName(e.name())}}), e.value)
		}
	}
}

func (f *fixer) note(at *node, format string, args ...any) {
	f.repairs = append(f.repairs, Repair{int(at.line), fmt.Sprintf(format, args...)})
}

func (f *fixer) node(p place, n *node) {
	n = n.follow()
	if p.t == nil || f.done[n] || len(f.types[n]) > 1 {
		return
	}
	f.done[n] = true
	if n.isScalar() && p.holds(reflect.TypeFor[workflow.Condition]()) {
		f.condition(n)
	}
	for _, e := range n.entries {
		if e.merges() {
			for _, source := range e.value.sources() {
				f.node(p, source)
			}
		} else if e.key != nil {
			f.key(p, n, e.key)
			if slices.Contains([]string{"on_success", "on_failure", "on_error"}, e.name()) && p.key(e.name()) != nil {
				f.actions(e)
			}
		}
		f.node(p.below(e), e.value)
	}
}

// key respells a camelCase key, unless the mapping has the right one as well.
func (f *fixer) key(p place, in, written *node) {
	if !p.is(workflow.StructShape) || written.kind != str || written.anchor != "" || p.key(written.value) != nil {
		return
	}
	key := p.t.KeyByDTO(written.value)
	if key == nil || slices.ContainsFunc(merged(in), func(m *entry) bool { return p.key(m.name()) == key && !f.respelt[m.key] }) {
		return
	}
	f.note(written, "%s is now %s", written.value, key.Name)
	written.value, written.typed, f.respelt[written] = key.Name, key.Name, true
}

func (f *fixer) condition(n *node) {
	bare := condition.Untemplate(n.value)
	if _, err := condition.Parse(bare); err != nil || bare == n.value ||
		slices.ContainsFunc(f.hidden, func(step string) bool { return strings.Contains(n.value, "steps."+step+".output") }) {
		return
	}
	f.note(n, "the condition is now %q", bare)
	typed, ok := spell(bare, styleOf(n.typed))
	if !ok {
		typed = spellText(bare)
	}
	n.value, n.typed = bare, typed
}

// actions turns a lone action into a list, and each name of a step in the list into an action.
func (f *fixer) actions(e *entry) {
	if v := e.value; v.kind == mapping && len(v.entries) > 0 || f.action(v) != nil {
		f.note(v, "%s is now a list", e.name())
		e.value = &node{kind: list, entries: []*entry{{value: v}}}
	}
	for _, item := range e.value.entries {
		if member := f.action(item.value); member != nil && item.key == nil {
			f.note(item.value, "%q is now an action with %s", item.value.follow().value, member.name())
			member.after, item.after = item.after, ""
			item.value = &node{kind: mapping, entries: []*entry{member}}
		}
	}
}

// action returns the key and value that a word stands for, or nil if it could mean something else.
func (f *fixer) action(n *node) *entry {
	word := func(k kind, text string) *node { return &node{kind: k, value: text, typed: text} }
	switch v := n.follow(); {
	case v.kind != str && v.kind != literal:
	case f.steps[v.value] && v.value != "stop":
		return &entry{key: word(str, "next"), value: n}
	case !f.steps[v.value] && v.value == "stop" && n.anchor == "":
		return &entry{key: word(str, "stop"), value: word(literal, "true")}
	}
	return nil
}
