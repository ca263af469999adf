package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// Stub stands in for the work of a step. See Settings.Stubs.
type Stub = executor.Stub

// UnusedStubs returns, after Execute, the names of the stubs that no step took.
func (run *Run) UnusedStubs() []string { return run.executor.Stubs.Unused() }

// warnOfUnusedStubs says nothing of a stub that an earlier attempt had, whose step may have been reused.
func (run *Run) warnOfUnusedStubs() {
	for _, name := range run.UnusedStubs() {
		if run.resumed == nil || !slices.Contains(run.resumed.past.saved.Stubbed, name) {
			run.warn("the stub of " + name + " was not used: that step did not run")
		}
	}
}

// Outlines visits each step wherever it may run, with its path less the items.
func Outlines(p *plan.Plan, above string, visit func(outline string, n *plan.Node)) {
	for _, n := range p.Nodes {
		path := event.Child(above, n.Name)
		visit(path, n)
		for _, body := range n.Bodies {
			Outlines(body, path, visit)
		}
		if n.Child != nil {
			Outlines(n.Child, path, visit)
		}
	}
}

func noSuchStep(flag, word string, known []string) error {
	if near := diag.Nearest(word, known); near != "" {
		return fmt.Errorf("%s %s: the workflow has no such step; did you mean %q?", flag, word, near)
	}
	return fmt.Errorf("%s %s: the workflow has no such step; use one of %s", flag, word, workflow.OneOf(known))
}

// checkStubs reports a stub that names no step.
func checkStubs(p *plan.Plan, stubs map[string]Stub) error {
	for _, word := range slices.Sorted(maps.Keys(stubs)) {
		var known []string
		found := false
		Outlines(p, "", func(outline string, n *plan.Node) {
			known = append(known, n.Name)
			found = found || event.Names(word, outline) || event.Names(event.Outline(word), outline)
		})
		if !found {
			return noSuchStep("--stub", word, known)
		}
	}
	return nil
}

// newBound returns the bound of --until or --only, or nil.
func newBound(p *plan.Plan, s *Settings) (*executor.Bound, error) {
	flag, word, bound := "--until", s.Until, executor.Until
	if s.Only != "" {
		flag, word, bound = "--only", s.Only, executor.Only
	}
	if word == "" {
		return nil, nil
	}
	if n := p.Node(word); n != nil {
		return bound(n), nil
	}
	var known, around []string
	Outlines(p, "", func(outline string, n *plan.Node) {
		known = append(known, n.Name)
		if event.Names(event.Outline(word), outline) {
			around = append(around, event.Top(outline))
		}
	})
	if around != nil {
		return nil, fmt.Errorf("%s %s: it takes the name of a top-level step, such as %s", flag, word, around[0])
	}
	return nil, noSuchStep(flag, word, known)
}

// spare adds the steps that stubs or a bound keep from running.
func (done settled) spare(p *plan.Plan, bound *executor.Bound, stubs map[string]Stub) settled {
	if bound == nil && len(stubs) == 0 {
		return done
	}
	may := map[*plan.Node]bool{}
	var stubbed []string
	Outlines(p, "", func(outline string, n *plan.Node) {
		for word := range stubs {
			if event.Names(word, outline) && (n.Step.Repeat == nil || n.Step.Repeat.EvaluateAgent.Blank()) {
				stubbed = append(stubbed, outline)
			}
		}
		top, _ := nodeAt(p, event.Top(outline))
		if (bound == nil || bound.Runs[top]) && !slices.ContainsFunc(stubbed, func(root string) bool { return event.Within(outline, root) }) {
			may[n], may[n.Repeats] = true, true
		}
	})
	spared := settled{}
	p.Walk(func(n *plan.Node) {
		if done[n] || !may[n] {
			spared[n] = true
		}
	})
	return spared
}

// recallStubs gives a resumed request the stubs of its run, unless it names its own. To finish a run with
// them would pass their text off as real, and to drop them would do what they were there to prevent. So a
// plain resume has to be told which.
func (s *saved) recallStubs(env *environment, req *Request, keep bool) error {
	if req.Stubs != nil || len(s.Stubbed) == 0 {
		return nil
	}
	if !keep && req.Until == "" && req.Only == "" {
		return fmt.Errorf("stubs stood in for %s; add --stub '' to run those steps for real, or --keep to go on with the stubs",
			strings.Join(s.Stubbed, ", "))
	}
	text, err := s.restore(env, "output", s.event.Output)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), &req.Stubs)
}
