package report

import (
	"cmp"
	"fmt"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// batch keeps the fold of a batch small, however many rows it has. A row that has ended stays only if
// it is among the first, among the first that went wrong, or asked for; the others are just counted.
type batch struct {
	wanted   []string
	dropped  []event.Status // by row; empty for one that is in the state
	outdated [][2]int       // see event.Event.Pending
	troubled map[int]bool   // those that are kept for having gone wrong
}

// sift looks at an event once it is folded in.
func (r *Run) sift(e *event.Event) {
	if e.Type == event.Progress && e.Path == "" {
		r.batch.outdated = e.Pending
	}
	row, ok := event.Row(e.Path)
	if !ok || event.Parent(e.Path) != "" || e.Type != event.StepStarted && e.Type != event.StepFinished {
		return
	}
	b, step := &r.batch, r.State.Step(e.Path)
	for len(b.dropped) <= row {
		b.dropped = append(b.dropped, "")
	}
	b.dropped[row] = ""
	delete(b.troubled, row)
	switch {
	case e.Type == event.StepStarted || row < childLimit:
	case slices.ContainsFunc(b.wanted, func(path string) bool { return event.Within(path, e.Path) }):
	case troubled(step) && len(b.troubled) < childLimit:
		b.troubled[row] = true
	default:
		b.dropped[row] = step.Status
		r.dropDetails(step)
		r.State.Drop(step)
	}
}

func (r *Run) dropDetails(step *event.Step) {
	delete(r.details, step.Path)
	for _, child := range step.Children {
		r.dropDetails(child)
	}
}

// markOutdated makes pending the rows whose earlier result no longer stands.
func (r *Run) markOutdated() {
	for _, span := range r.batch.outdated {
		for row := max(span[0], 0); row <= min(span[1], len(r.batch.dropped)-1); row++ {
			r.batch.dropped[row] = ""
			if step := r.State.Step(event.Item("", row)); step != nil {
				step.Status, step.Reason, step.Error = event.Pending, "it is to run again", ""
			}
		}
	}
}

// sortRows puts rows, which start in any order, in that of their numbers.
func (r *Run) sortRows() {
	r.markOutdated()
	slices.SortFunc(r.State.Steps, func(a, b *event.Step) int {
		return cmp.Or(len(a.Path)-len(b.Path), cmp.Compare(a.Path, b.Path))
	})
}

// counts returns how many of the top-level steps, or of all rows, have each status.
func (r *Run) counts() (counts map[event.Status]int, total int) {
	counts = map[event.Status]int{}
	for _, step := range r.State.Steps {
		counts[step.Status]++
	}
	for _, status := range r.batch.dropped {
		counts[status]++
	}
	delete(counts, "")
	for _, n := range counts {
		total += n
	}
	// A row that has not started has no events, and one that is skipped has left the input.
	counts[event.Pending] += max(r.State.Progress.Total-total+counts[event.Skipped], 0)
	// A resume that has not ended has yet to check some of the earlier results. `runs` leaves those out too.
	if p := r.Progress; p != nil && r.State.Finished == nil && counts[event.Succeeded]+counts[event.Failed] > p.Done {
		counts[event.Pending] += counts[event.Succeeded] + counts[event.Failed] - p.Done
		counts[event.Succeeded], counts[event.Failed] = p.Done-p.Failed, p.Failed
	}
	return counts, total
}

// rowsDone says how far a batch has come, in a list of runs.
func rowsDone(c *event.Count) string {
	if c == nil {
		return ""
	}
	text := wording.Plural(c.Done, "row")
	if c.Total > c.Done {
		text = fmt.Sprintf("%d of %s", c.Done, wording.Plural(c.Total, "row"))
	}
	if c.Failed > 0 {
		text += fmt.Sprintf(", %d failed", c.Failed)
	}
	return text
}
