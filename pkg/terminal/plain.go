package terminal

import (
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// progressPause is the least time between two lines that count the same loop's items.
const progressPause = 5 * time.Second

// label starts each line about a step, so that parallel steps can be told apart.
func (v *View) label(path string) string {
	if path == "" {
		return ""
	}
	return "[" + Clean(v.name(path)) + "] "
}

// name is a path as people read it: a batch's "[3]/one" is "row 3/one".
func (v *View) name(path string) string {
	if rest, ok := strings.CutPrefix(path, "["); ok {
		return "row " + strings.Replace(rest, "]", "", 1)
	}
	return path
}

// narrate writes an event as whole lines. Work inside loops and batches is counted, not listed.
func (v *View) narrate(e *event.Event, step *event.Step) {
	if v.options.Quiet && (e.Type != event.StepFinished || e.Status != event.Failed || e.Handled) {
		return
	}
	say := func(text string) { v.printLines(v.label(e.Path), color.Reset, text) }
	switch e.Type {
	case event.Log:
		v.printLines(v.label(e.Path)+"| ", color.Reset, e.Text)
	case event.StepStarted:
		if e.Attempt > 1 {
			say("started, attempt " + strconv.Itoa(e.Attempt))
		} else if !repeated(e.Path) {
			say("started")
		}
	case event.StepRetrying:
		say("attempt " + strconv.Itoa(e.Attempt) + " failed, retrying in " + milliseconds(e.DurationMS) + ": " + e.Error)
	case event.AttemptSent, event.AttemptTaken:
		if !repeated(e.Path) {
			say(e.Whereabouts())
		}
	case event.Waiting:
		if e.DurationMS > 0 {
			say(waitingFor(e.Text) + " (" + milliseconds(e.DurationMS) + ")")
		} else {
			say(waitingFor(e.Text))
		}
	case event.ToolCall:
		say(Clean(wording.Join(": ", "tool "+e.Name+" "+head(e.Text, 200), head(e.Error, 200))))
	case event.ApprovalDecided:
		say(Decided(e.Decision))
	case event.Progress:
		if m := &v.running.find(e.Path).meter; e.Time.Sub(m.printed) >= progressPause || e.Done == e.Total && e.Total > 0 && !repeated(e.Path) && e.Path != "" {
			m.printed = e.Time
			say(wording.Join(", ", m.count(), m.rate(e.Time), v.costSoFar(e.Path), m.left(e.Time)))
		}
	case event.StepFinished:
		if text := v.ending(e, step); text != "" {
			say(text)
		}
	}
}

// costSoFar returns the cost of a batch, and nothing for a loop or if no model was called.
func (v *View) costSoFar(path string) string {
	if path != "" || v.state.Usage == (event.Usage{}) {
		return ""
	}
	return v.state.Usage.CostText()
}

// repeated reports whether a path is an item, or lies inside one.
func repeated(path string) bool {
	for ; path != ""; path = event.Parent(path) {
		if event.IsItem(path) {
			return true
		}
	}
	return false
}

func (v *View) ending(e *event.Event, step *event.Step) string {
	if e.Cause != "" {
		return "" // a batch's row, whose step has said why
	}
	if e.Status == event.Failed {
		return "failed after " + milliseconds(e.DurationMS) + ": " + e.Error
	}
	switch {
	case repeated(e.Path):
		return ""
	case e.Status == event.Succeeded && e.Reused:
		return "reused from the record"
	case e.Status == event.Succeeded && step != nil:
		return wording.Join(", ", "done in "+milliseconds(e.DurationMS), step.Usage.Text())
	case e.Status == event.Succeeded:
		return "done in " + milliseconds(e.DurationMS)
	case event.Parent(e.Path) == "":
		return "" // the summary says why
	}
	return wording.Join(": ", string(e.Status), e.Reason)
}

// Decided puts a decision into words.
func Decided(d *event.Decision) string {
	text := "rejected"
	if d.Approved {
		text = "approved"
	}
	return wording.Join(": ", wording.Join(" by ", text, d.By), d.Comment)
}

func (v *View) printWarning(path, text string) {
	v.printLines(v.colours.paint(color.FgYellow, "warning:")+" "+v.label(path), color.Reset, text)
}
