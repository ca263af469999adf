package report

import (
	"cmp"
	"crypto/sha256"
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

const stdoutTitle = "printed so far"

// row is a step as the page shows it.
type row struct {
	ID, Name, Label, Path, Kind string
	Status                      event.Status
	Time, Tokens, Cost          string
	Note                        string
	Left, Width                 string // of its bar, in percent; empty if it did not run
	Open                        bool
	Entries                     []entry
	Partial                     bool // Entries is not all that the record holds
	Children                    []*row
	Hidden                      int
	Command                     string // prints what is left out
}

type rowMaker struct {
	*Run
	nested, bytes int
}

// anchor is the id of a step's row. It stays the same as the run goes on, so that a page can be updated in place.
func anchor(path string) string { return fmt.Sprintf("s%.6x", sha256.Sum256([]byte(path))) }

// urgency orders steps by how much a reader needs to see them, the least first.
func (r *Run) urgency(step *event.Step) int {
	switch {
	case slices.ContainsFunc(r.wanted, func(path string) bool { return event.Within(path, step.Path) }):
		return 3
	case step.Status == event.Failed || step.Status == event.Held:
		return 2
	case troubled(step):
		return 1
	}
	return 0
}

// selected returns at most limit of steps in their order, those that went wrong before any others.
func (r *Run) selected(steps []*event.Step, limit int) []*event.Step {
	if len(steps) <= limit {
		return steps
	}
	var byUrgency [4][]int
	for i, step := range steps {
		u := r.urgency(step)
		byUrgency[u] = append(byUrgency[u], i)
	}
	places := slices.Concat(byUrgency[3], byUrgency[2], byUrgency[1], byUrgency[0])[:limit]
	slices.Sort(places)
	kept := make([]*event.Step, limit)
	for i, place := range places {
		kept[i] = steps[place]
	}
	return kept
}

func troubled(step *event.Step) bool {
	return step.Status != event.Succeeded && step.Status != event.Skipped
}

func (m *rowMaker) rows(steps []*event.Step) []*row {
	var first, rest []*row
	for _, step := range steps {
		r := m.row(step)
		if step.Status == event.Failed && strings.HasPrefix(step.Path[len(event.Parent(step.Path)):], "[") {
			r.Open = r.Open && len(first) == 0
			first = append(first, r)
		} else {
			rest = append(rest, r)
		}
	}
	return append(first, rest...) // among hundreds of items, a failed one would be out of sight
}

func (m *rowMaker) row(step *event.Step) *row {
	d := m.detail(step.Path)
	r := &row{ID: anchor(step.Path), Name: nameOf(step), Label: step.Label, Path: step.Path, Kind: step.Kind, Status: step.Status,
		Time: m.took(step), Tokens: tokens(step.Usage), Cost: cost(step.Usage), Note: terminal.Fit(remark(step), 200)}
	r.Open = step.Status == event.Failed && !step.Handled
	if step.Parent != nil && step.Kind == step.Parent.Kind {
		r.Kind = ""
	}
	if d.ranIn > 0 && graph.Ran(step.Status) && m.elapsed > 0 {
		r.Left = fmt.Sprintf("%.2f", min(99.5, 100*d.start.Seconds()/m.elapsed.Seconds()))
		r.Width = fmt.Sprintf("%.2f", 100*(d.end-d.start).Seconds()/m.elapsed.Seconds())
	}
	r.Entries, r.Partial = m.entries(step, d), d.log.lost+d.lostCalls > 0 || d.clipped || len(step.Output) > textLimit
	for i, e := range r.Entries {
		m.bytes += len(e.Text) + len(e.Result)
		if m.bytes > pageLimit && !troubled(step) || m.bytes > 2*pageLimit {
			r.Entries, r.Partial = r.Entries[:i], true
			break
		}
	}
	children := m.selected(step.Children, min(childLimit, nestedLimit-m.nested))
	m.nested += len(children)
	r.Children, r.Hidden = m.rows(children), len(step.Children)-len(children)
	if r.Partial || r.Hidden > 0 {
		r.Command = m.Command("show", step.Path)
	}
	return r
}

func (m *rowMaker) entries(step *event.Step, d *detail) []entry {
	entries := slices.Clone(d.entries)
	for i, e := range entries {
		entries[i].Text = cmp.Or(e.Text, clip(m.prompts[e.prompt]))
	}
	add := func(title, text string) {
		if text != "" {
			entries = append(entries, entry{Title: title, Text: indented(text)})
		}
	}
	stream := func(title, key string, t tail) {
		if t.lost > 0 {
			title += fmt.Sprintf(": the last %d of %d lines", len(t.lines), len(t.lines)+t.lost)
		}
		if t.lines != nil {
			entries = append(entries, entry{Title: title, Text: strings.Join(t.lines, "\n"), Key: fmt.Sprint(key, d.ranIn), First: t.lost + 1})
		}
	}
	stream("log", "log", d.log)
	if step.Output == "" {
		stream(stdoutTitle, "out", d.stdout)
	}
	add("output", clip(step.Output))
	for _, name := range slices.Sorted(maps.Keys(d.vars)) {
		add("sets "+name, clip(d.vars[name]))
	}
	// A step that failed for one inside it would only repeat that one's error.
	if !slices.ContainsFunc(step.Children, func(inner *event.Step) bool { return inner.Error != "" && strings.HasSuffix(step.Error, inner.Error) }) {
		add("error", clip(step.Error))
	}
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
