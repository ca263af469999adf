package plan

import (
	"maps"
	"slices"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// origin says how a workflow knows a variable.
type origin uint8

const (
	declared origin = 1 << iota // by variables, a trigger, a contract, or built in
	written                     // by some step
	mentioned
)

// Names is what a workflow file says about its variables and the environment.
type Names struct {
	// Needs lists the variables that a run must be given: those declared with no value, and those
	// that a template reads and nothing declares or sets.
	Needs []Need
	// Secrets and Env list the environment variables that references name.
	Secrets, Env []workflow.Name

	origins   map[string]origin
	byMangled map[string][]string
}

// Need is a variable that has no value unless one is given.
type Need struct {
	workflow.Name
	Node *Node // the step that reads it; nil if it is declared with no value
}

func newNames(w *workflow.Workflow) *Names {
	names := &Names{origins: map[string]origin{}, byMangled: map[string][]string{}}
	for _, v := range w.Variables {
		names.add(v.Key.Text, declared)
		if v.Value.Form == workflow.Null {
			names.Needs = append(names.Needs, Need{Name: v.Key})
		}
	}
	if contract := w.Contract(); contract != nil {
		for _, input := range contract.Inputs {
			names.Needs = slices.DeleteFunc(names.Needs, func(need Need) bool { return need.Text == input.Variable().Text && !input.Default.Blank() })
		}
	}
	for _, t := range w.VariableTypes {
		names.add(t.Key.Text, declared)
		if workflow.IsFile(t.Value.Text) {
			names.add(t.Key.Text+workflow.ContentSuffix, declared)
		}
	}
	for _, t := range w.Triggers {
		for _, name := range t.Variables() {
			names.add(name, declared)
		}
	}
	for _, name := range workflow.Builtins() {
		names.add(name, declared)
	}
	return names
}

func (n *Names) add(name string, how origin) {
	if how != mentioned && !n.Known(name) {
		mangled := template.Mangle(name)
		n.byMangled[mangled] = append(n.byMangled[mangled], name)
	}
	n.origins[name] |= how
}

// Known reports whether the file declares a variable, or has a step that sets it.
func (n *Names) Known(name string) bool { return n.origins[name]&(declared|written) != 0 }

// Mentions reports whether the file knows a variable or names it anywhere, as itself, before a
// JSON path or in a script's spelling.
func (n *Names) Mentions(name string) bool {
	return n.origins[name] != 0 || n.origins[template.VariablePrefix+template.Mangle(name)] != 0
}

// All returns every name that the file knows or mentions, sorted.
func (n *Names) All() []string { return slices.Sorted(maps.Keys(n.origins)) }

func (n *Names) known() []string {
	return slices.DeleteFunc(n.All(), func(name string) bool { return !n.Known(name) })
}

// mention notes text that names an unknown variable, with or without a path after it.
func (n *Names) mention(text string) {
	jsontext.Split(text, func(name string) bool {
		n.add(name, mentioned)
		return false
	})
}

// isLocal reports whether the step sets the variable for itself.
func (n *Node) isLocal(name string) bool { return slices.Contains(n.Uses.Locals, name) }

// SeesLocal reports whether the step or one around it sets the variable for its own use.
func (n *Node) SeesLocal(name string) bool {
	for ; n != nil; n = n.Plan.Outer {
		if n.isLocal(name) {
			return true
		}
	}
	return false
}

func (n *Node) addRead(read Read) {
	name := read.Name
	if i := n.readAt(name); i >= 0 {
		n.Reads[i].Optional = n.Reads[i].Optional && read.Optional
		return
	}
	n.Reads = append(n.Reads, Read{Name: name, Pos: read.Pos, Optional: read.Optional})
	if len(n.Reads) == indexFrom {
		n.readIndex = map[string]int{}
		for i, r := range n.Reads {
			n.readIndex[r.Name] = i
		}
	} else if n.readIndex != nil {
		n.readIndex[name] = len(n.Reads) - 1
	}
}
