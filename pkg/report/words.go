package report

import (
	"fmt"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

func stamp(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func mark(status event.Status) string {
	switch status {
	case event.Running:
		return "●"
	case Interrupted, store.Dead:
		return "!"
	}
	return terminal.Mark(status)
}

// joined joins the parts that are not empty.
func joined(parts ...string) string { return wording.Join(" · ", parts...) }

func tokens(u event.Usage) string {
	if u == (event.Usage{}) {
		return ""
	}
	return fmt.Sprintf("%d in, %d out", u.Input, u.Output)
}

func cost(u event.Usage) string {
	if u == (event.Usage{}) {
		return ""
	}
	return strings.TrimPrefix(u.CostText(), "cost ")
}

// clip keeps both ends of a long text, and says what it left out.
func clip(text string) string {
	if len(text) <= textLimit {
		return text
	}
	const half = textLimit/2 - 100
	return fmt.Sprintf("%s\n[%d bytes are left out here]\n%s",
		strings.ToValidUTF8(text[:half], ""), len(text)-2*half, strings.ToValidUTF8(text[len(text)-half:], ""))
}

// Command returns the command line that does verb to this run.
func (r *Run) Command(verb string, args ...string) string {
	return terminal.Command(r.StateDir, append([]string{verb, r.ID}, args...)...)
}
