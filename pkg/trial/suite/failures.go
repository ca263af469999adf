package suite

import (
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/workflow"
)

// failures returns the endings of the work that failed by itself, and not for a step inside it, by path.
func (t *trace) failures() (found []*event.Event) {
	around := map[string]bool{}
	for path, e := range t.finished {
		if e.Status != event.Failed {
			continue
		}
		found = append(found, e)
		for path = event.Parent(path); path != ""; path = event.Parent(path) {
			around[path] = true
		}
	}
	found = slices.DeleteFunc(found, func(e *event.Event) bool { return around[e.Path] || t.rejected[e.Path] })
	slices.SortFunc(found, func(a, b *event.Event) int { return strings.Compare(a.Path, b.Path) })
	return found
}

// checkFailures reports the failures that the run's status hides: behind a handler, in a loop that goes
// on, or beside the failure that the case is about.
func (v *verdict) checkFailures() {
	told := map[string]bool{}
	for _, e := range v.failures() {
		outline, why := event.Outline(e.Path), v.whyUnexpected(e)
		if why == "" || told[outline] || v.meant(e) {
			continue
		}
		told[outline] = true
		v.r.Errorf(v.Name.Pos, codeUnexpected, "%s failed %s: %s", e.Path, why, cut(e.Error)).Fix("if that is meant, add %s under failed", outline)
	}
}

// whyUnexpected returns "" for a failure that a case need not mention.
func (v *verdict) whyUnexpected(e *event.Event) string {
	loop := v.loopGoingOn(e.Path)
	if loop != "" && v.finished[loop].Status == event.Succeeded && v.allRoundsFailed(loop) {
		return "and no round of " + loop + " succeeded"
	}
	if e.Code == event.Unresolved && loop == "" {
		return "on a value that is not there"
	}
	if top := v.finished[event.Top(e.Path)]; len(v.Expect.Failed) > 0 && top != nil && top.Status == event.Failed && !top.Handled {
		return "too"
	}
	return ""
}

// loopGoingOn returns the path of the nearest loop around a step that has continue_on_error, or "".
func (v *verdict) loopGoingOn(path string) string {
	for ; path != ""; path = event.Parent(path) {
		loop := event.Parent(path)
		if n := v.steps.around(loop); event.IsItem(path) && n.Step.Loop != nil && n.Step.Loop.ContinueOnError && v.finished[loop] != nil {
			return loop
		}
	}
	return ""
}

func (v *verdict) allRoundsFailed(loop string) bool {
	for i := 0; ; i++ {
		if round := v.finished[event.Item(loop, i)]; round == nil || round.Status != event.Failed {
			return round == nil
		}
	}
}

// meant reports whether the case brings a failure about or speaks of it, or the workflow means it.
func (v *verdict) meant(e *event.Event) bool {
	scripted := e.Code == event.ModelFailed || e.Code == event.UnusableReply
	if scripted || e.Code == event.Verdict || stoodIn(v.steps.around(e.Path), e) && e.Code != event.Unresolved {
		return true
	}
	if want := v.Expect.Error; want != "" && strings.Contains(e.Path+": "+e.Error, want) {
		return true
	}
	for path := e.Path; path != ""; path = event.Parent(path) {
		if slices.ContainsFunc(v.Expect.Failed, func(name workflow.Name) bool { return v.steps.means(name.Text, path) }) {
			return true
		}
	}
	// A loop that goes on has each failure in its output, as {"error": MESSAGE}.
	return v.loopGoingOn(e.Path) != "" && slices.ContainsFunc(v.Expect.That, func(c *workflow.Condition) bool {
		return slices.ContainsFunc(slices.Concat(c.Expr...), func(k condition.Comparison) bool {
			return strings.HasSuffix(k.Left, ".error") || seeks(k.Op) && (strings.Contains(k.Right, "error") || k.Op.Holds(e.Error, k.Right))
		})
	})
}
