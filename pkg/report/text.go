package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// nestedShown is how many items of a step the overview lists.
const nestedShown = 10

// rowsShown is the same for a batch's rows, of which those that went wrong are chosen first.
const rowsShown = 30

// printer writes lines of text that is safe for a terminal. Flush reports a failed write.
type printer struct{ *bufio.Writer }

func (p printer) line(text string) {
	_, _ = p.WriteString(strings.TrimRight(terminal.CleanLines(text), " ") + "\n")
}

func (p printer) indented(text string) {
	for line := range strings.Lines(text) {
		p.line("  " + strings.TrimRight(line, "\r\n"))
	}
}

func (p printer) section(title, text string) {
	if text != "" {
		p.line("\n" + title)
		p.indented(text)
	}
}

// table aligns cells under a heading, and leaves out the columns that have none.
func (p printer) table(heading []string, rows [][]string) {
	widths := make([]int, len(heading))
	for _, cells := range rows {
		for i := range cells {
			cells[i] = terminal.Clean(cells[i])
			if cells[i] != "" {
				widths[i] = max(widths[i], len(heading[i]), min(uniseg.StringWidth(cells[i]), 60))
			}
		}
	}
	for _, cells := range append([][]string{heading}, rows...) {
		var b strings.Builder
		for i, cell := range cells {
			if widths[i] > 0 {
				b.WriteString(cell + strings.Repeat(" ", 2+max(0, widths[i]-uniseg.StringWidth(cell))))
			}
		}
		p.line(b.String())
	}
}

// WriteList writes a line for each run.
func WriteList(w io.Writer, runs []store.Summary) error {
	rows := make([][]string, len(runs))
	for i, s := range runs {
		l := LineOf(s)
		rows[i] = []string{l.ID, l.Workflow, string(l.Status), l.When, l.Time, l.Cost, l.Note}
	}
	p := printer{bufio.NewWriter(w)}
	p.table([]string{"RUN", "WORKFLOW", "STATUS", "STARTED", "TIME", "COST", "NOTE"}, rows)
	return p.Flush()
}

// WriteText writes an overview of the run.
func (r *Run) WriteText(w io.Writer) error {
	p := printer{bufio.NewWriter(w)}
	p.line(terminal.Clean(fmt.Sprintf("%s %s (run %s)", r.Workflow, r.Status, r.ID)))
	for _, f := range append(r.facts(), fact{"folder", r.Dir}) {
		p.line(fmt.Sprintf("%-8s %s", f.Name, terminal.Clean(f.Value)))
	}
	if r.State.Run.Batch {
		shown := r.selected(r.State.Steps, rowsShown)
		r.writeSteps(p, shown, len(shown))
		if _, total := r.counts(); total > len(shown) {
			p.line(fmt.Sprintf("  and %d more; to see one: %s", total-len(shown), r.Command("show", "[N]")))
		}
	} else {
		r.writeSteps(p, r.State.Steps, len(r.State.Steps))
	}
	listed := entryLimit
	if r.State.Run.Batch {
		listed = nestedShown // its rows give the same ones
	}
	for _, warning := range r.State.Warnings[:min(len(r.State.Warnings), listed)] {
		p.line(terminal.Clean(wording.Join(": ", "warning", warning.Path, warning.Text)))
	}
	if more := len(r.State.Warnings) - listed; more > 0 {
		p.line(fmt.Sprintf("and %d more warnings", more))
	}
	if end := r.State.Finished; end != nil {
		p.section("result", clip(end.Output))
		p.section("error", clip(end.Error))
		if max(len(end.Output), len(end.Error)) > textLimit {
			p.line("\nto see all of it: " + r.Command("show", "--json"))
		}
	}
	gates := r.Gates()
	for i, gate := range gates {
		if r.State.Run.Batch && i == nestedShown {
			p.line("\nmore rows need approval; to pass a gate in all of them: " + r.Command("resume", "--approve", "STEP"))
			break
		}
		p.line("\n" + terminal.Clean(gate.Path+terminal.Valued(gate.Label)) + wording.Join(" by ", " needs approval", gate.Deadline()))
		p.indented(gate.Message)
		p.line("to approve: " + r.Answer("approve", gate) + "\nto reject: " + r.Answer("reject", gate))
	}
	if next := r.Sequel(); next != nil {
		p.line("\nto go on: " + next.Command)
	}
	return p.Flush()
}

// writeSteps lists up to limit of steps, and below each, the nested work that went wrong.
func (r *Run) writeSteps(p printer, steps []*event.Step, limit int) {
	var rows [][]string
	var list func(steps []*event.Step, limit int, indent string)
	list = func(steps []*event.Step, limit int, indent string) {
		shown := r.selected(steps, limit)
		for _, step := range shown {
			rows = append(rows, []string{indent + mark(step.Status) + " " + step.Path + terminal.Valued(terminal.Fit(step.Label, 30)), string(step.Status), r.took(step),
				tokens(step.Usage), cost(step.Usage), terminal.Fit(terminal.Clean(remark(step)), 300)})
			if troubled(step) {
				list(step.Children, nestedShown, indent+"  ")
			}
		}
		if more := len(steps) - len(shown); more > 0 {
			rows = append(rows, []string{fmt.Sprintf("%s  and %d more", indent, more)})
		}
	}
	list(steps, limit, "")
	if len(rows) > 0 {
		p.line("")
		p.table([]string{"  STEP", "STATUS", "TIME", "TOKENS", "COST", "NOTE"}, rows)
	}
}

// Line is a run as a list shows it.
type Line struct {
	store.Summary
	Mark, When, Time, Cost, Note string
}

// LineOf puts a summary into words.
func LineOf(s store.Summary) Line {
	l := Line{Summary: s, Mark: mark(s.Status), When: s.Started.Local().Format(time.DateTime),
		Time: wording.Duration(time.Duration(s.DurationMS) * time.Millisecond), Cost: cost(s.Usage)}
	if s.Err != nil {
		l.Note = s.Err.Error()
	} else if s.Paused != nil {
		l.Note = wording.Join(" at ", s.Paused.Reason, s.Paused.Step)
	} else if s.Status == event.Failed && s.Progress == nil { // a batch has its count of failed rows
		l.Note = s.Error // which starts with the name of the step
	}
	l.Note = wording.Join("; ", rowsDone(s.Progress), l.Note)
	return l
}
