package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report/graph"
	"braidrun/pkg/terminal"
)

// What one page holds at most. Each place that leaves something out says so.
const (
	childLimit  = 100 // items of one step, or rows of a batch
	nestedLimit = 5000
	pageLimit   = 24 << 20 // bytes of steps' texts
)

// row is a step as the page shows it.
type row struct {
	ID, Name, Path, Kind string
	Status               event.Status
	Time, Tokens, Cost   string
	Note                 string
	Left, Width          string // of its bar, in percent; empty if it did not run
	Open                 bool
	Entries              []entry
	Partial              bool // Entries is not all that the record holds
	Children             []*row
	Hidden               int
}

// Label is the name as far as it fits a node of the graph.
func (r *row) Label() string { return terminal.Fit(r.Name, 18) }

// Mark tells the status by shape as well as by colour.
func (r *row) Mark() string { return mark(r.Status) }

type rowMaker struct {
	*Run
	count, nested, bytes int
}

// selected returns at most limit of steps in their order, those that went wrong before any others.
func selected(steps []*event.Step, limit int) []*event.Step {
	if len(steps) <= limit {
		return steps
	}
	var kept []*event.Step
	room := limit
	for _, step := range steps {
		if troubled(step) {
			room--
		}
	}
	for _, step := range steps {
		if len(kept) < limit && (troubled(step) || room > 0) {
			kept = append(kept, step)
			if !troubled(step) {
				room--
			}
		}
	}
	return kept
}

func troubled(step *event.Step) bool {
	return step.Status != event.Succeeded && step.Status != event.Skipped
}

func (m *rowMaker) rows(steps []*event.Step) []*row {
	rows := make([]*row, len(steps))
	for i, step := range steps {
		rows[i] = m.row(step)
	}
	return rows
}

func (m *rowMaker) row(step *event.Step) *row {
	d := m.detail(step.Path)
	m.count++
	r := &row{ID: fmt.Sprint("s", m.count), Name: nameOf(step), Path: step.Path, Kind: step.Kind, Status: step.Status,
		Time: m.took(step), Tokens: tokens(step.Usage), Cost: cost(step.Usage), Note: terminal.Fit(remark(step), 200)}
	r.Open = step.Status == event.Held || step.Status == event.Failed && m.State.Finished != nil &&
		m.State.Finished.Cause != "" && event.Within(m.State.Finished.Cause, step.Path)
	if d.ranIn > 0 && graph.Ran(step.Status) && m.elapsed > 0 {
		r.Left = fmt.Sprintf("%.2f", min(99.5, 100*d.start.Seconds()/m.elapsed.Seconds()))
		r.Width = fmt.Sprintf("%.2f", 100*(d.end-d.start).Seconds()/m.elapsed.Seconds())
	}
	r.Entries, r.Partial = m.entries(step, d), d.lostLog+d.lostCalls > 0
	for i, e := range r.Entries {
		m.bytes += len(e.Text) + len(e.Result)
		if m.bytes > pageLimit && !troubled(step) || m.bytes > 2*pageLimit {
			r.Entries, r.Partial = r.Entries[:i], true
			break
		}
	}
	children := selected(step.Children, min(childLimit, nestedLimit-m.nested))
	m.nested += len(children)
	r.Children, r.Hidden = m.rows(children), len(step.Children)-len(children)
	return r
}

func (m *rowMaker) entries(step *event.Step, d *detail) []entry {
	entries := slices.Clone(d.entries)
	add := func(title, text string) {
		if text != "" {
			entries = append(entries, entry{Title: title, Text: text})
		}
	}
	if d.lostLog > 0 {
		add(fmt.Sprintf("log: the last %d of %d lines", len(d.log), len(d.log)+d.lostLog), strings.Join(d.log, "\n"))
	} else {
		add("log", strings.Join(d.log, "\n"))
	}
	add("output", clip(step.Output))
	for _, name := range slices.Sorted(maps.Keys(d.vars)) {
		add("sets "+name, clip(d.vars[name]))
	}
	add("error", clip(step.Error))
	add("reason", clip(step.Reason))
	return entries
}

// took returns how long a step ran, also if the latest attempt only reused it.
func (r *Run) took(step *event.Step) string {
	if d := r.detail(step.Path); d.ranIn > 0 && graph.Ran(step.Status) && step.Status != Interrupted && step.Status != event.Held {
		return wording.Duration(d.spent)
	}
	return ""
}

// nameOf returns the last part of a step's path.
func nameOf(step *event.Step) string {
	name := step.Path
	if step.Parent != nil {
		name = strings.TrimPrefix(name[len(step.Parent.Path):], "/")
	}
	if strings.Contains(name, `\`) {
		name = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(name)
	}
	return name
}

// remark says in one line what is not plain from a step's status.
func remark(step *event.Step) string {
	var parts []string
	if step.Attempts > 1 {
		parts = append(parts, fmt.Sprintf("%d attempts", step.Attempts))
	}
	if step.Handled {
		parts = append(parts, "handled")
	}
	if step.Reused {
		parts = append(parts, "reused")
	}
	first, _, _ := strings.Cut(joined(step.Error, step.Reason), "\n")
	return joined(append(parts, first)...)
}
