package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

const (
	listedSteps    = 50 // a run with more gets no table
	listedReasons  = 20
	listedFailures = 10
	listedWarnings = 100
)

// warnings counts each distinct warning, since a loop may give the same one for every item.
type warnings struct {
	list  []*warning
	extra int // past listedWarnings
	// buried counts those, from the first, that other lines have followed. The rest are still the last thing shown.
	buried int
}

type warning struct {
	path, text string
	times      int
}

// add reports whether the warning is news.
func (ws *warnings) add(e *event.Event) bool {
	for _, w := range ws.list {
		if w.text == e.Text && (w.path == e.Path || repeated(w.path) && repeated(e.Path)) {
			w.times++
			return false
		}
	}
	if len(ws.list) < listedWarnings {
		ws.list = append(ws.list, &warning{e.Path, e.Text, 1})
	} else {
		ws.extra++
	}
	return true
}

// summarize queues the end of the display. The first real failure comes last, where people look.
func (v *View) summarize() {
	end := v.state.Finished
	if !v.options.Quiet {
		v.listSteps()
		v.repeatWarnings()
	}
	if marks := end.Marks("output"); len(marks) > 0 {
		v.printWarning("", "the result differs from the step's output: a secret in it was masked as ***")
	}
	if underActions(v.options.Getenv) {
		v.reportToActions()
	}
	if v.options.Quiet && end.Status == event.Succeeded {
		return
	}
	sign, tone := mark(end.Status)
	line := Clean(v.state.Run.Workflow) + " " + v.outcome()
	if v.live() {
		line = v.colours.paint(tone, sign) + " " + line
	}
	v.println(line)
	if v.state.Run.Mock {
		v.println(v.colours.paint(color.FgYellow, "note:") + " model answers were mocked; no model was called")
	}
	if stubbed := v.state.Run.Stubbed; len(stubbed) > 0 {
		v.println(v.colours.paint(color.FgYellow, "note:") + " stubs stood in for " + Clean(strings.Join(stubbed, ", ")))
	}
	v.sayHowToGoOn()
	v.listFailures()
}

// outcome sums a run up in a line.
func (v *View) outcome() string {
	end, counts := v.state.Finished, []string{}
	if v.state.Run.Batch {
		p := v.state.Progress
		counts = append(counts, wording.Plural(p.Done-p.Failed, "row")+" succeeded", some(p.Failed, "failed"), some(max(p.Total-p.Done, 0), "pending"))
	} else {
		for _, status := range []event.Status{event.Succeeded, event.Failed, event.Skipped, event.Blocked, event.Cancelled, event.Held, event.Pending} {
			counts = append(counts, some(v.tally[status], string(status)))
		}
		if n := v.tally[event.Succeeded]; n > 0 {
			counts[0] = wording.Plural(n, "step") + " done"
		}
	}
	when := " after "
	if end.Status == event.Succeeded {
		when = " in "
	}
	text := wording.Join(": ", string(end.Status)+when+milliseconds(end.DurationMS), wording.Join(", ", append(counts, v.state.Usage.Text(), v.state.Cache.Text())...))
	if v.options.Recorded {
		text += " (run " + Clean(v.state.Run.ID) + ")"
	}
	return text
}

func withStatus(steps []*event.Step, wanted ...event.Status) []*event.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step *event.Step) bool { return !slices.Contains(wanted, step.Status) })
}

// listSteps leaves a small run's last frame on the terminal, and says why steps did not run.
func (v *View) listSteps() {
	if v.state.Run.Batch {
		return
	}
	idle := withStatus(v.state.Steps, event.Skipped, event.Blocked, event.Cancelled, event.Held, event.Pending)
	if v.live() && len(v.state.Steps) <= listedSteps {
		rows := make([]row, len(v.state.Steps))
		for i, step := range v.state.Steps {
			rows[i] = v.settledRow(step)
		}
		columns, _ := v.size()
		for i, line := range table(rows, v.colours, columns-1) {
			v.println(line)
			// A reason that the table had to cut is given again below, in full.
			if rows[i].news != "" && strings.Contains(line, rows[i].news) {
				idle = slices.DeleteFunc(idle, func(step *event.Step) bool { return step == v.state.Steps[i] })
			}
		}
	}
	v.explain(idle)
}

// explain gives each reason once, with the steps that it holds for.
func (v *View) explain(idle []*event.Step) {
	type reason struct {
		status event.Status
		text   string
	}
	var order []reason
	names := map[reason][]string{}
	for _, step := range idle {
		r := reason{step.Status, cmp.Or(step.Reason, step.Error)}
		if names[r] == nil {
			order = append(order, r)
		}
		names[r] = append(names[r], step.Path)
	}
	limit := len(order)
	if len(idle) > listedSteps {
		limit = min(limit, listedReasons)
	}
	for _, r := range order[:limit] {
		who := names[r]
		if len(idle) > listedSteps && len(who) > 4 {
			who = []string{who[0], who[1], fmt.Sprintf("%s and %d more", who[2], len(who)-3)}
		}
		_, tone := mark(r.status)
		v.println(wording.Join(": ", v.colours.paint(tone, string(r.status))+" "+Clean(strings.Join(who, ", ")), Clean(head(r.text, keptLine))))
	}
	rest := 0
	for _, r := range order[limit:] {
		rest += len(names[r])
	}
	if rest > 0 {
		v.println(fmt.Sprintf("%s did not run; %s gives each reason", wording.Plural(rest, "more step"), cmp.Or(v.command("show"), "--json")))
	}
}

func (v *View) repeatWarnings() {
	buried := v.warnings.buried
	for i, w := range v.warnings.list {
		if w.times > 1 {
			v.printWarning(w.path, fmt.Sprintf("%s (%d times)", w.text, w.times))
		} else if i < buried {
			v.printWarning(w.path, w.text)
		}
	}
	if v.warnings.extra > 0 {
		v.printWarning("", fmt.Sprintf("and %d more, shown above", v.warnings.extra))
	}
}

// command returns a command line about this run, or nothing if the run has no record.
func (v *View) command(verb string, args ...string) string {
	if !v.options.Recorded {
		return ""
	}
	return Command(v.options.StateDir, append([]string{verb, v.state.Run.ID}, args...)...)
}

func (v *View) offer(purpose, command string) {
	if command != "" {
		v.println("to " + purpose + ": " + v.colours.paint(color.Bold, command))
	}
}

func (v *View) sayHowToGoOn() {
	end := v.state.Finished
	if end.Status == event.Succeeded || end.Code == event.Verdict { // a resume would only give the same verdict
		return
	}
	if end.Paused == nil && end.Cause != "" && event.Within(v.rejected, end.Cause) {
		v.offer("ask again", v.command("resume", "--from", v.rejected))
		return
	}
	if end.Paused == nil {
		v.offer("go on from here", v.command("resume"))
		return
	}
	gates := v.gates
	if len(gates) == 0 && end.Paused.Reason == event.ForApproval {
		gates = []*event.Event{{Path: end.Paused.Step}}
	}
	for _, gate := range gates[:min(len(gates), listedFailures)] {
		v.printLines(v.label(gate.Path), color.Reset, wording.Join(": ", "needs approval", gate.Text))
		v.offer("approve", v.command("approve", append([]string{gate.Path}, gate.Terms.By()...)...))
		v.offer("reject", v.command("reject", append([]string{gate.Path}, gate.Terms.By()...)...))
	}
	if more := len(gates) - listedFailures; more > 0 {
		v.println(fmt.Sprintf("more steps need approval; %s lists them", cmp.Or(v.command("show"), "--events")))
	}
	if v.state.Run.Batch && len(gates) > 1 && !event.IsItem(gates[0].Path) {
		path := gates[0].Path
		v.offer("approve in every row", v.command("resume", "--approve", path[len(event.Parent(path))+1:]))
	}
	if end.Paused.Reason != event.ForApproval {
		v.printLines("", color.Reset, cmp.Or(end.Paused.Detail, end.Error, end.Paused.Error()))
		if end.Paused.Reason == event.ForBudget {
			v.offer("go on, add a higher --max-cost or --max-tokens to", v.command("resume"))
		} else {
			v.offer("go on", v.command("resume"))
		}
	}
	if !v.options.Recorded {
		v.println("the run has no record, so it cannot go on: run it without --no-record")
	}
}

// subject names what stands at a path, for the start of a sentence.
func (v *View) subject(path string) string {
	if name := v.name(path); name != path {
		return name
	}
	return "step " + path
}

func (v *View) listFailures() {
	end := v.state.Finished
	if end.Status == event.Succeeded {
		return
	}
	prefix := v.colours.paint(color.FgRed, "error:") + " "
	var cause *failure
	if end.Cause != "" {
		cause = v.failures.first(end.Cause)
	}
	// Plain lines gave the other failures as they happened, but a long log may have buried them.
	others := slices.DeleteFunc(v.failures.unhandled(listedFailures+2), func(f *failure) bool { return f == cause })
	for i, f := range others {
		if v.options.Quiet {
			break
		}
		if i == listedFailures {
			v.println(fmt.Sprintf("more failed; %s lists them", cmp.Or(v.command("show"), "--json")))
			break
		}
		v.println(prefix + Clean(v.subject(f.path)+Valued(f.label)+" failed: "+head(f.message, keptLine)))
	}
	if cause == nil {
		if end.Paused == nil && end.Error != "" {
			v.printLines(prefix, color.Reset, end.Error)
		}
		return
	}
	if end.Code == event.Verdict {
		v.printLines(v.colours.paint(color.FgRed, "verdict:")+" ", color.Reset, cause.message)
		return
	}
	// The run's own error is news only when it is more than the step's.
	if end.Paused == nil && end.Error != "" && !strings.Contains(end.Error, strings.TrimSuffix(cause.message, "…")) {
		v.printLines(prefix, color.Reset, end.Error)
	}
	lines := cause.log.lines()
	if len(lines) < cause.log.count {
		v.println(v.label(cause.path) + v.colours.paint(color.Faint, fmt.Sprintf("the last %d of %d log lines:", len(lines), cause.log.count)))
	}
	for _, line := range lines {
		v.printLines(v.colours.paint(color.Faint, v.label(cause.path)+"| "), color.Reset, line)
	}
	first, rest, more := strings.Cut(strings.TrimSpace(cause.message), "\n")
	v.println(prefix + Clean(v.subject(cause.path)+Valued(cause.label)+" failed: "+first))
	if more {
		v.printLines("  ", color.Reset, rest)
	}
}
