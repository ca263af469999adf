package diff

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report"
	"braidrun/pkg/terminal"
)

const (
	listed      = 50 // changes or rows of one kind
	listedLines = 60 // of one change
	shortText   = 60 // bytes that fit on a line beside another text
)

type writer struct{ strings.Builder }

func (w *writer) line(format string, args ...any) {
	w.WriteString(terminal.CleanLines(fmt.Sprintf(format, args...)) + "\n")
}

// Text writes the changes for a terminal.
func (d *Diff) Text() string {
	var w writer
	for _, part := range []struct {
		title   string
		changes []Change
	}{{"definitions", d.Files}, {"settings", d.Settings}, {"path taken", d.Path}, {"outputs of steps", d.Outputs}, {"result", d.Result}} {
		list(&w, part.title, part.changes, func(c Change) { w.change("  ", c) })
	}
	if rows := d.Rows; rows != nil {
		list(&w, "rows that changed", rows.Changed, w.row)
		list(&w, "rows only in "+d.Before.Run, rows.Removed, w.row)
		list(&w, "rows only in "+d.After.Run, rows.Added, w.row)
	}
	timeHeading := "TIME"
	if d.Rows != nil {
		timeHeading = "TIME A ROW"
	}
	w.WriteString(report.Table([]string{"RUN", "FILE", "STATUS", "TOKENS", "COST", timeHeading, "NOTE"}, [][]string{d.Before.cells(), d.After.cells()}))
	w.line("\n%s", d.conclusion())
	return w.String()
}

func list[T any](w *writer, title string, items []T, write func(T)) {
	if len(items) == 0 {
		return
	}
	w.line("%s", title)
	for _, item := range items[:min(len(items), listed)] {
		write(item)
	}
	if len(items) > listed {
		w.line("  and %d more; --json has them all", len(items)-listed)
	}
	w.line("")
}

// change puts two short texts on one line, and others in a unified diff.
func (w *writer) change(indent string, c Change) {
	short := func(text string) bool {
		return len(text) <= shortText && text == strings.TrimSpace(terminal.Clean(text))
	}
	name := terminal.Clean(c.Name)
	if short(c.Before) && short(c.After) {
		w.line("%s%s: %s -> %s", indent, name, cmp.Or(c.Before, "(none)"), cmp.Or(c.After, "(none)"))
		return
	}
	w.line("%s%s:", indent, name)
	before, after := c.Before, c.After
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") { // or each would get a remark on that
		before, after = before+"\n", after+"\n"
	}
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("", "", before, after), "\n"), "\n")[2:] // past the two names
	for _, line := range lines[:min(len(lines), listedLines)] {
		w.line("%s  %s", indent, terminal.Fit(terminal.Clean(line), 2000))
	}
	if len(lines) > listedLines {
		w.line("%s  and %s; --json has both texts", indent, wording.Plural(len(lines)-listedLines, "more line"))
	}
}

func (w *writer) row(r Row) {
	place := fmt.Sprint("line ", cmp.Or(r.LineAfter, r.LineBefore))
	if r.LineBefore != 0 && r.LineAfter != 0 && r.LineBefore != r.LineAfter {
		place += fmt.Sprintf(" (was %d)", r.LineBefore)
	}
	w.line("  %s", wording.Join(": ", place, terminal.Fit(terminal.Clean(r.label), 100)))
	for _, c := range r.Path {
		c.Name = "step " + c.Name
		w.change("    ", c)
	}
	for _, c := range r.Result {
		w.change("    ", c)
	}
}

func (s *Side) cells() []string {
	tokens, cost, note := "", "", ""
	if s.usage != (event.Usage{}) {
		tokens, cost = fmt.Sprint(s.usage.Input+s.usage.Output), s.usage.CostText()
	}
	if s.CacheHits > 0 {
		note = "counts " + wording.Plural(s.CacheHits, "cache hit") + " at full cost and time"
	}
	return []string{s.Run, s.File, string(s.Status), tokens, cost, wording.Duration(time.Duration(s.TimeMS) * time.Millisecond), note}
}

func (d *Diff) conclusion() string {
	verdict, rows := "the results differ", d.Rows
	switch {
	case d.Same:
		verdict = "the results are the same"
	case rows == nil && len(d.Result) == 0, rows != nil && len(rows.Changed)+len(rows.Added)+len(rows.Removed) == 0:
		verdict = "the results are not all in"
	}
	if rows == nil {
		return verdict
	}
	some := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprint(n, " ", what)
	}
	cut := ""
	if rows.Cut {
		cut = "and a record lacks some of its rows"
	}
	return verdict + ": " + wording.Join(", ", wording.Plural(rows.Same, "row")+" the same", some(len(rows.Changed), "changed"),
		some(len(rows.Removed), "removed"), some(len(rows.Added), "added"), some(rows.Unfinished, "with no result to compare"), cut)
}
