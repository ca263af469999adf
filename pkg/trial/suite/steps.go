package suite

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// step is a step at one place where it may run.
type step struct {
	outline string // its path without items
	node    *plan.Node
}

// stepIndex finds the steps that a test file names.
type stepIndex struct {
	all       []step // each before those inside it
	byOutline map[string]*plan.Node
	byName    map[string][]step
	channels  map[string]bool // of notifications
}

func indexSteps(p *plan.Plan) *stepIndex {
	x := &stepIndex{byOutline: map[string]*plan.Node{}, byName: map[string][]step{}, channels: map[string]bool{}}
	runner.Outlines(p, "", func(outline string, n *plan.Node) {
		if x.byOutline[outline] != nil { // the states of a machine may name their steps alike
			return
		}
		s := step{outline, n}
		x.all, x.byOutline[outline], x.byName[n.Name] = append(x.all, s), n, append(x.byName[n.Name], s)
		for _, action := range slices.Concat(n.Step.OnSuccess, n.Step.OnFailure, n.Plan.Workflow.OnError()) {
			if !action.Notify.Blank() {
				x.channels[action.Notify.Text] = true
			}
		}
	})
	return x
}

// matches returns the steps that a name or the end of a path may mean. A whole path means only itself.
func (x *stepIndex) matches(word string) []step {
	outline := event.Child("", word)
	if x.byName[word] == nil {
		if !wellFormed(word) {
			return nil
		}
		outline = event.Outline(word)
	}
	if n := x.byOutline[outline]; n != nil {
		return []step{{outline, n}}
	}
	names := event.Steps(outline)
	if len(names) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(x.byName[names[len(names)-1]]), func(s step) bool { return !event.Names(outline, s.outline) })
}

// wellFormed reports whether each index of a path is a number in brackets, and follows a step.
func wellFormed(path string) bool {
	for ; path != ""; path = event.Parent(path) {
		list := event.Parent(path)
		index, _ := strconv.Atoi(strings.Trim(path[len(list):], "[]"))
		if event.IsItem(path) && (list == "" || path != event.Item(list, index)) {
			return false
		}
	}
	return true
}

// check reports a name that does not mean exactly one step.
func (x *stepIndex) check(name workflow.Name, r diag.Reporter) (step, bool) {
	found := x.matches(name.Text)
	switch len(found) {
	case 0:
		x.reportUnknown(name, r)
	case 1:
		return found[0], true
	default:
		r.Errorf(name.Pos, diag.DuplicateName, "%d steps are named %q", len(found), name.Text).Fix("write its path, such as %s", found[0].outline)
	}
	return step{}, false
}

func (x *stepIndex) reportUnknown(name workflow.Name, r diag.Reporter) {
	known := slices.Sorted(maps.Keys(x.byName))
	r.Errorf(name.Pos, diag.UnknownStep, "the workflow has no step named %q", name.Text).
		Suggest(name.Text, append(known, slices.Sorted(maps.Keys(x.channels))...))
}

// picksItem reports whether a word has an index, as each[2]/draft has.
func (x *stepIndex) picksItem(word string) bool {
	return x.byName[word] == nil && strings.Contains(word, "[")
}

// means reports whether a word, which check has passed, means the step at a path or one of its items.
func (x *stepIndex) means(word, path string) bool {
	if event.Outline(path) != x.matches(word)[0].outline {
		return false
	}
	if !x.picksItem(word) {
		return true
	}
	for ; !event.Names(word, path); path = event.Parent(path) {
		if !event.IsItem(path) {
			return false
		}
	}
	return true
}

// around returns the step that a path lies in, which may be that of an item or a turn.
func (x *stepIndex) around(path string) *plan.Node {
	outline := event.Outline(path)
	for outline != "" && x.byOutline[outline] == nil {
		outline = event.Parent(outline)
	}
	return x.byOutline[outline]
}
