package executor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// randomWorkflow returns a graph with failures, conditions, choices, handlers and shared variables.
// With halts, it may also stop, roll back, time out and have an on_error.
func randomWorkflow(seed uint64, halts bool) string {
	r := rand.New(rand.NewPCG(seed, 7))
	count := 2 + r.IntN(12)
	var b strings.Builder
	maybe := func(percent int, format string, args ...any) {
		if r.IntN(100) < percent {
			fmt.Fprintf(&b, format, args...)
		}
	}
	b.WriteString("workflow:\n")
	for i := range count {
		earlier := func() int { return r.IntN(max(i, 1)) }
		later := func() int { return i + 1 + r.IntN(max(count-i-1, 1)) }
		fmt.Fprintf(&b, "  - {step: s%d, agent: a, input: '%dms ", i, r.IntN(50))
		maybe(22, "fail ")
		fmt.Fprintf(&b, "n%d", r.IntN(3))
		maybe(25, " {{var:v%d}}", r.IntN(3))
		if i > 0 {
			maybe(20, " {{steps.s%d.output}}", earlier())
		}
		b.WriteString("'")
		if i > 0 {
			maybe(55, ", depends_on: [s%d, s%d]", earlier(), earlier())
		}
		if i < count-1 {
			maybe(15, ", on_success: [{next: s%d, stop: %v}]", later(), halts && r.IntN(4) == 0)
			if halts && r.IntN(5) == 0 {
				fmt.Fprintf(&b, ", on_failure: [{rollback: s%d, stop: %v}]", later(), r.IntN(2) == 0)
			} else {
				maybe(35, ", on_failure: [{next: s%d}]", later())
			}
		}
		maybe(20, ", condition: v%d != %d", r.IntN(3), r.IntN(3))
		maybe(35, ", extract: [{variable: v%d, pattern: 'n([12])'}]", r.IntN(3))
		maybe(25, ", run_when: %s", []string{"all_succeeded", "none_failed", "always"}[r.IntN(3)])
		maybe(20, ", priority: %d", r.IntN(3))
		maybe(10, ", retry: {max_attempts: 2}")
		maybe(10, ", iterate_over: {source: 'a,b,c', delimiter: ',', parallel: true}")
		b.WriteString("}\n")
	}
	if halts {
		maybe(30, "  - {step: alarm, agent: a, input: 1ms told}\nerror_handling: {continue_on_error: %v, on_error: [{next: alarm}]}\n", r.IntN(2) == 0)
		maybe(30, "timeout: {total: %dms}\n", 1+r.IntN(100))
	}
	return b.String()
}

func eachWorkflow(t *testing.T, count uint64, halts bool, check func(t *testing.T, p *plan.Plan, seed uint64)) {
	for seed := range count {
		text := randomWorkflow(seed, halts)
		synctest.Test(t, func(t *testing.T) { check(t, build(t, text), seed) })
		if t.Failed() {
			t.Fatalf("seed %d:\n%s", seed, text)
		}
	}
}

func TestRandomGraphsAreTheSameAtEveryWidthAndObeyTheRules(t *testing.T) {
	seen := map[event.Status]int{}
	eachWorkflow(t, 1500, false, func(t *testing.T, p *plan.Plan, _ uint64) {
		narrow, wide := try(t.Context(), p, 1), try(t.Context(), p, 64)
		if narrow.summary(p) != wide.summary(p) || narrow.most > 1 {
			t.Errorf("at -j 1, with %d at once:\n%s\nat -j 64:\n%s", narrow.most, narrow.summary(p), wide.summary(p))
		}
		checkRules(t, p, wide)
		for _, step := range wide.state.Steps {
			seen[step.Status]++
		}
	})
	for _, status := range []event.Status{event.Succeeded, event.Failed, event.Skipped, event.Blocked} {
		if seen[status] < 500 {
			t.Errorf("only %d steps were %s", seen[status], status)
		}
	}
}

// checkRules restates the rules of failure over whole paths, where the executor applies them an edge at a time.
func checkRules(t *testing.T, p *plan.Plan, tr *trial) {
	ran := func(n *plan.Node) bool {
		return tr.status(n.Name) == event.Succeeded || tr.status(n.Name) == event.Failed
	}
	handles := func(handler, failed *plan.Node) bool {
		return tr.status(failed.Name) == event.Failed && len(failed.Step.OnFailure) > 0 && failed.Step.OnFailure[0].Next.Text == handler.Name
	}
	before := map[*plan.Node][]*plan.Node{} // through edges that block
	for _, n := range p.Order {
		for _, e := range n.In {
			if e.Blocks() {
				before[n] = slices.Concat(before[n], before[e.From], []*plan.Node{e.From})
			}
		}
	}
	excused := func(n, failed *plan.Node, orTried bool) bool {
		return handles(n, failed) || slices.ContainsFunc(before[n], func(h *plan.Node) bool {
			return handles(h, failed) && (tr.status(h.Name) == event.Succeeded || orTried)
		})
	}
	anyUnhandled := false
	for _, n := range p.Order {
		status, step := tr.status(n.Name), tr.state.Step(n.Name)
		if !ran(n) && step.Reason == "" {
			t.Errorf("%s is %s with no reason", n.Name, status)
		}
		failedBefore := func(m *plan.Node) bool { return tr.status(m.Name) == event.Failed }
		unexcused := slices.ContainsFunc(before[n], func(m *plan.Node) bool { return failedBefore(m) && !excused(n, m, true) })
		if unexcused && n.RunWhen != workflow.Always && status != event.Blocked {
			t.Errorf("%s is %s after a failure", n.Name, status)
		}
		if status == event.Blocked && !blockable(n, before, failedBefore) {
			t.Errorf("%s is blocked, but no failure leads to it", n.Name)
		}
		chosen := slices.ContainsFunc(n.In, func(e plan.Edge) bool {
			return handles(n, e.From) || e.Kind&plan.OnSuccess != 0 && tr.status(e.From.Name) == event.Succeeded
		})
		if n.Gated && ran(n) && !chosen {
			t.Errorf("%s ran unchosen", n.Name)
		}
		if status != event.Failed {
			continue
		}
		answered := slices.ContainsFunc(n.Out, func(h *plan.Node) bool { return handles(h, n) && tr.status(h.Name) == event.Succeeded })
		collapsed := slices.ContainsFunc(n.Out, func(next *plan.Node) bool {
			e := next.In[slices.IndexFunc(next.In, func(e plan.Edge) bool { return e.From == n })]
			return e.Blocks() && e.Kind&plan.OnSuccess == 0 && tr.status(next.Name) == event.Blocked && !excused(next, n, false)
		})
		if step.Handled != (answered && !collapsed) {
			t.Errorf("%s: handled is %v", n.Name, step.Handled)
		}
		anyUnhandled = anyUnhandled || !step.Handled
	}
	if anyUnhandled != (tr.Status == event.Failed) {
		t.Errorf("the run is %s:\n%s", tr.Status, tr.summary(p))
	}
}

// blockable reports whether a failure lies before n, or before a step that should have set a variable for it.
func blockable(n *plan.Node, before map[*plan.Node][]*plan.Node, failed func(*plan.Node) bool) bool {
	return slices.ContainsFunc(append(before[n], n), func(m *plan.Node) bool {
		return failed(m) || slices.ContainsFunc(m.Reads, func(read plan.Read) bool {
			for w := read.From; w != nil; w = w.Prev {
				if blockable(w.Node, before, failed) {
					return true
				}
			}
			return false
		})
	})
}

func TestRandomGraphsEndHoweverTheyAreHalted(t *testing.T) {
	eachWorkflow(t, 1500, true, func(t *testing.T, p *plan.Plan, seed uint64) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(seed%300)*time.Millisecond)
		defer cancel()
		tr := try(ctx, p, 1+int(seed%3), func(x *Executor) { x.FailFast = seed%5 == 0 })
		for _, n := range p.Nodes {
			step := tr.state.Step(n.Name)
			switch {
			case step == nil || step.Status == event.Running || step.Status == event.Pending:
				t.Errorf("%s is not settled", n.Name)
			case step.Status == event.Failed && !step.Handled && tr.Status == event.Succeeded:
				t.Errorf("the run succeeded, though %s failed", n.Name)
			case n.RunWhen == workflow.Always && step.Status == event.Cancelled:
				t.Errorf("the clean-up step %s was cancelled: %s", n.Name, step.Reason)
			}
		}
	})
}

func TestAResumeFromAnyEventRedoesNothingAndEndsTheSame(t *testing.T) {
	eachWorkflow(t, 600, false, func(t *testing.T, p *plan.Plan, seed uint64) {
		whole := try(t.Context(), p, 3)
		kept := whole.events[:rand.New(rand.NewPCG(seed, 9)).IntN(len(whole.events)+1)]
		resumed := try(t.Context(), p, 3, recordOf(kept))
		if whole.summary(p) != resumed.summary(p) {
			t.Errorf("undisturbed:\n%s\nresumed:\n%s", whole.summary(p), resumed.summary(p))
		}
		// What follows a failure is redone with it.
		failed := slices.ContainsFunc(whole.state.Steps, func(s *event.Step) bool { return s.Status == event.Failed && !s.Handled })
		for _, e := range kept {
			if !failed && e.Type == event.StepFinished && e.Status == event.Succeeded && slices.Contains(resumed.ran, e.Path) {
				t.Errorf("%s ran again", e.Path)
			}
		}
	})
}
