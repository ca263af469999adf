package steps

import (
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// MadeUp implements executor.Steps.
func (st *Steps) MadeUp(n *plan.Node, suffix string) (asks, madeUp bool) {
	if !st.Models.Mocked() {
		return false, false
	}
	if suffix != "" {
		return true, !st.scripted(n, suffix)
	}
	note := func(n *plan.Node) {
		if len(n.Uses.Agents)+len(n.Uses.Inline) > 0 {
			asks, madeUp = true, madeUp || !st.scripted(n, "")
		}
	}
	note(n)
	for _, body := range n.Bodies {
		body.Walk(note)
	}
	if n.Child != nil {
		n.Child.Walk(note)
	}
	return asks, madeUp
}

// scripted reports whether --replies gives a step's output, or its further one with that suffix.
func (st *Steps) scripted(n *plan.Node, suffix string) bool {
	if st.Replies == nil {
		return false
	}
	if suffix != "" {
		return st.Replies.Covers(n.Name, suffix)
	}
	for _, suffix := range append(replySuffixes(n.Step), "") {
		if suffix != workflow.VerdictSuffix && st.Replies.Covers(n.Name, suffix) {
			return true
		}
	}
	return false
}
