package keys

import (
	"path/filepath"
	"strings"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// SeesAll reports whether a step can read variables that it does not name: a script has them all in its
// environment, and an orchestrator may ask for any.
func SeesAll(n *plan.Node) bool { return n.Step.Code != nil || n.Step.AgentBased != nil }

// FileVariables returns the paths that a workflow's file variables have resolved to, by name.
func FileVariables(w *workflow.Workflow, start map[string]string) (paths map[string]string) {
	for _, t := range w.VariableTypes {
		name := t.Key.Text
		// A value that was taken as text is its own content.
		if path := start[name]; workflow.IsFile(t.Value.Text) && filepath.IsAbs(path) && start[name+workflow.ContentSuffix] != path {
			if paths == nil {
				paths = map[string]string{}
			}
			paths[name] = path
		}
	}
	return paths
}

// Variables returns a digest of each of a workflow's start variables. That of a file variable covers
// the file's content.
func (m *Maker) Variables(w *workflow.Workflow, start map[string]string) map[string]string {
	digests, files := make(map[string]string, len(start)), FileVariables(w, start)
	for name, value := range start {
		if files[name] != "" {
			file := m.nameOf(value)
			digests[name] = Digest(file, m.current(file))
		} else if files[strings.TrimSuffix(name, workflow.ContentSuffix)] == "" {
			digests[name] = Digest(m.condensed(value))
		}
	}
	return digests
}

// given is the variables that a batch's row or a child workflow starts with.
type given struct {
	each    map[string]string // digests, by name
	digest  string
	earlier []string // digests that stand for the same values, less those that were added later
	edited  bool     // one of the values has changed since an earlier attempt
}

// Given returns work that stands around the steps of a batch's row or of a child workflow, which start
// with these variables. If one of them changes, each step in it that SeesAll runs again. around may be nil.
func (m *Maker) Given(around *Work, w *workflow.Workflow, variables map[string]string) *Work {
	each := m.Variables(w, variables)
	work := &Work{maker: m, around: around, given: &given{each: each, digest: Digest(digestOf(each))}}
	if around != nil {
		work.upstream = around.upstream
	}
	for _, path := range FileVariables(w, variables) {
		work.ReadsFile(path)
	}
	return work
}

// WasGiven tells the result of Given which variables an earlier attempt had, and whether one of those has
// changed. A variable that has only been added since then makes no step run again.
func (w *Work) WasGiven(names []string, edited bool) {
	then := map[string]string{}
	for _, name := range names {
		then[name] = w.given.each[name]
	}
	w.given.earlier = append(w.given.earlier, Digest(digestOf(then)))
	w.given.edited = w.given.edited || edited
}

// update returns a recorded key as it compares with today's.
func (g *given) update(recorded string) string {
	for _, digest := range g.earlier {
		recorded = strings.Replace(recorded, "."+digest, "."+g.digest, 1)
	}
	if g.edited && strings.Count(recorded, ".") == firstParts-1 {
		recorded += "." + toBeGiven // which fits no digest
	}
	return recorded
}

// firstParts is how many parts the first release gave a key.
const firstParts = 5

// variablesAround returns what the nearest Given noted. At the top of a plain run that is nothing: there, a
// change is put to the user before the run goes on.
func (w *Work) variablesAround() *given {
	for ; w != nil; w = w.around {
		if w.given != nil {
			return w.given
		}
	}
	return &given{}
}

// Redefined reports whether a step's definition differs from the one in its recorded key.
func (m *Maker) Redefined(n *plan.Node, recorded string) bool {
	then, _, _ := strings.Cut(recorded, ".")
	return then != m.define(definitionOf{node: n}, false).definition
}
