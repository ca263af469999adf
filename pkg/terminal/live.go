package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

const maxFrameRows = 40

// row is one step on the screen. Its texts are clean.
type row struct {
	depth      int
	sign       string
	tone       color.Attribute
	name, time string
	facts      string // counts, tokens and cost
	news       string // the latest line, the error or the reason
	streaming  bool   // the end of news matters more than its start
}

// draw returns the sequence that paints a frame below the cursor and puts the cursor back.
func (v *View) draw(now time.Time) string {
	columns, height := v.size()
	lines := v.lines(now, columns-1, max(min(height-2, maxFrameRows), 1))
	// Wrapping is off meanwhile: terminals disagree on the width of some characters.
	return "\r\x1b[K\x1b[?7l\n" + strings.Join(lines, "\x1b[K\n") + "\x1b[J\x1b[?7h\r\x1b[" + strconv.Itoa(len(lines)) + "A"
}

// lines lays out a frame. It looks only at what it can show.
func (v *View) lines(now time.Time, columns, room int) []string {
	var rows []row
	room--
	switch {
	case v.state.Run.Batch:
		rows = v.crowd(now, min(room, 12))
	case len(v.state.Steps) <= room:
		rows = v.everyStep(now, room)
	default:
		rows = v.crowd(now, room)
	}
	return append([]string{v.header(now, columns)}, table(rows, v.colours, columns)...)
}

func (v *View) header(now time.Time, columns int) string {
	m := v.running.root.meter
	elapsed := wording.Duration(now.Sub(v.state.Started))
	var facts string
	if v.state.Run.Batch {
		facts = wording.Join(", ", cmp.Or(m.count(), "0 done"), m.left(now), v.costSoFar(""), m.rate(now), elapsed)
	} else {
		m.Total = len(v.state.Steps)
		m.Done, m.Failed = m.Total-v.tally[event.Pending]-v.tally[event.Running], v.tally[event.Failed]
		facts = wording.Join(", ", m.count(), some(v.tally[event.Running], "running"), elapsed, v.state.Usage.Text())
	}
	if v.state.Run.Mock {
		facts += ", mocked"
	}
	// Widths follow the window alone, so that the figures stay in place as they change.
	name := Fit(Clean(head(v.state.Run.Workflow, keptLine)), columns/4)
	bar, left := "", columns
	if name != "" {
		left -= width(name) + 2
	}
	if cells := min((columns-50)/3, 24); cells >= 6 && m.Total > 0 && (v.state.Run.Batch || m.Total > 20) {
		left -= cells + 2
		filled := min(cells*m.Done/m.Total, cells)
		bar = v.colours.paint(color.FgCyan, strings.Repeat("█", filled)) + v.colours.paint(color.Faint, strings.Repeat("░", cells-filled))
	}
	return wording.Join("  ", v.colours.paint(color.Bold, name), bar, Fit(facts, left))
}

// everyStep lists the top level in file order, and spends the spare room on nested work.
func (v *View) everyStep(now time.Time, room int) (rows []row) {
	spare, parents := room-len(v.state.Steps), 0
	for _, step := range v.state.Steps {
		if a := v.running.byPath[step.Path]; a != nil && a.children.Len() > 0 {
			parents++
		}
	}
	for _, step := range v.state.Steps {
		a := v.running.byPath[step.Path]
		if a == nil {
			rows = append(rows, v.settledRow(step))
			continue
		}
		rows = append(rows, v.activeRow(a, "", 0, now))
		if a.children.Len() > 0 {
			nested := v.activeRows(a, 1, spare/parents, now)
			rows, spare, parents = append(rows, nested...), spare-len(nested), parents-1
		}
	}
	return rows
}

// crowd shows a run too large to list: its first failures, what ended last, and what is running.
func (v *View) crowd(now time.Time, room int) (rows []row) {
	for _, f := range v.failures.list {
		if len(rows) >= room/4 {
			break
		}
		if !f.echo {
			rows = append(rows, row{sign: "✗", tone: color.FgRed, name: Clean(v.name(f.path) + Valued(f.label)), news: Clean(head(f.message, keptLine))})
		}
	}
	active := v.activeRows(&v.running.root, 0, room-len(rows), now)
	ended := slices.DeleteFunc(slices.Clone(v.recent), func(step *event.Step) bool { return step.Status == event.Failed })
	for _, step := range ended[len(ended)-min(len(ended), room-len(rows)-len(active), 5):] {
		rows = append(rows, v.settledRow(step))
	}
	return append(rows, active...)
}

// activeRows shows the work inside parent, oldest first, in at most room rows.
func (v *View) activeRows(parent *activity, depth, room int, now time.Time) (rows []row) {
	count := parent.children.Len()
	shown := min(count, room)
	if shown < count && shown > 1 {
		shown-- // for the row that counts the rest
	}
	spare := max(room-count, 0)
	for i, at := 0, parent.children.Front(); i < shown; i, at = i+1, at.Next() {
		a := at.Value.(*activity)
		// An item with one step running takes one row, not two.
		for event.IsItem(a.path) && a.children.Len() == 1 && a.meter.Total == 0 {
			a = a.children.Front().Value.(*activity)
		}
		nested := v.activeRows(a, depth+1, (spare+shown-i-1)/(shown-i), now)
		rows, spare = append(append(rows, v.activeRow(a, parent.path, depth, now)), nested...), spare-len(nested)
	}
	if shown < count && shown < room {
		rows = append(rows, row{depth: depth, sign: "…", tone: color.Faint, name: fmt.Sprintf("%d more", count-shown)})
	}
	return rows
}

func (v *View) activeRow(a *activity, under string, depth int, now time.Time) row {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	name := v.name(a.path)
	if under != "" {
		name = strings.TrimPrefix(a.path[len(under):], "/")
	}
	r := row{depth: depth, sign: string(spinner[now.UnixMilli()/framePause.Milliseconds()%10]), tone: color.FgCyan,
		name: Clean(head(name+Valued(a.item()), keptLine)), news: strings.TrimSpace(Clean(a.latest)), streaming: a.replying}
	if !a.started.IsZero() {
		r.time = fmt.Sprintf("%.1fs", max(now.Sub(a.started), 0).Seconds())
		if now.Sub(a.started) > time.Second {
			r.time = wording.Duration(now.Sub(a.started))
		}
	}
	r.facts = wording.Join(", ", a.meter.count(), a.meter.left(now))
	if a.attempt > 1 {
		r.facts = wording.Join(", ", "attempt "+strconv.Itoa(a.attempt), r.facts)
	}
	if step := v.state.Step(a.path); step != nil {
		r.facts = wording.Join(", ", r.facts, step.Usage.Text())
	}
	if a.until.After(now) {
		r.sign, r.tone, r.facts = "◷", color.FgYellow, wording.Join(", ", r.facts, roughly(a.until.Sub(now))+" to go")
	} else if !a.until.IsZero() {
		r.news = ""
	}
	return r
}

func (v *View) settledRow(step *event.Step) row {
	r := row{name: Clean(head(step.Path, keptLine)), time: took(step), news: Clean(head(remark(step), keptLine))}
	r.sign, r.tone = mark(step.Status)
	if step.Attempts > 1 {
		r.facts = wording.Plural(step.Attempts, "attempt")
	}
	items := meter{Count: step.Progress}
	r.facts = wording.Join(", ", r.facts, items.count(), step.Usage.Text())
	return r
}

// took returns how long a step ran, or nothing if it never started.
func took(step *event.Step) string {
	if step.Started.IsZero() || step.Reused {
		return ""
	}
	return milliseconds(step.DurationMS)
}

// remark says what a step's sign leaves open.
func remark(step *event.Step) string {
	switch {
	case step.Status == event.Failed && step.Handled:
		return "handled: " + step.Error
	case step.Status == event.Failed:
		return step.Error
	case step.Status == event.Succeeded && step.Reused:
		return "reused"
	case step.Status == event.Succeeded || step.Status == event.Pending && step.Reason == "":
		return ""
	}
	return wording.Join(": ", string(step.Status), cmp.Or(step.Reason, step.Error))
}

// table aligns rows. Names take up to half of the columns, and news takes what is left.
func table(rows []row, p painter, columns int) []string {
	const timeColumns = 6
	names := 0
	for _, r := range rows {
		names = max(names, 2*r.depth+width(r.name))
	}
	names = min(names, max(columns/2, min(columns-timeColumns-3, 24)))
	lines := make([]string, len(rows))
	for i, r := range rows {
		indent := min(2*r.depth, names/2)
		line := strings.Repeat(" ", indent) + p.paint(r.tone, r.sign) + " "
		left := columns - 2 - names - 1 - timeColumns
		if left < 0 {
			lines[i] = Fit(r.sign+" "+r.name, columns)
			continue
		}
		line += pad(r.name, names-indent) + " " + p.paint(color.Faint, fmt.Sprintf("%*s", timeColumns, r.time))
		if facts := Fit(r.facts, left-2); facts != "" {
			line, left = line+"  "+facts, left-2-width(facts)
		}
		left -= 2
		if left > 3 && r.news != "" {
			tone := color.Faint
			if r.tone == color.FgRed {
				tone = color.FgRed
			}
			if r.streaming {
				r.news = fitEnd(r.news, left)
			}
			line += "  " + p.paint(tone, Fit(r.news, left))
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}
