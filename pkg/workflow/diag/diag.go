// Package diag holds faults found in a file as data. Rendering comes last, elsewhere.
package diag

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says whether a diagnostic stops a run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is one fault at one place.
type Diagnostic struct {
	Source   *Source
	Pos      Pos
	Severity Severity
	Code     Code
	Message  string
	Hint     string // the fix or the near miss; may be empty
	// Runnable marks an error that validate reports but a run can start with.
	Runnable bool
	// Variable names the variable whose value, if a run is given one, makes the fault moot.
	Variable string
	// Meant is the key that an unknown one may have been meant as: its near miss, or else itself.
	Meant string
}

// Fix sets the hint.
func (d *Diagnostic) Fix(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// Suggest sets the hint to the near miss of word among known, if there is one.
func (d *Diagnostic) Suggest(word string, known []string) *Diagnostic {
	if near := Nearest(word, known); near != "" {
		d.Fix("did you mean %q?", near)
	}
	return d
}

func (d *Diagnostic) String() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s [%s]", d.Source.Name, d.Pos.Line, d.Pos.Col, d.Severity, d.Message, d.Code)
}

// List gathers the diagnostics of one or more files.
type List []*Diagnostic

// Count returns how many diagnostics have the severity.
func (l List) Count(s Severity) int {
	n := 0
	for _, d := range l {
		if d.Severity == s {
			n++
		}
	}
	return n
}

// Fatal reports whether the list holds an error that no run can start with.
func (l List) Fatal() bool {
	return slices.ContainsFunc(l, func(d *Diagnostic) bool { return d.Severity == Error && !d.Runnable })
}

// Sorted orders the list by file and position, and drops the repeats that an alias used twice causes.
func (l List) Sorted() List {
	order := func(a, b *Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Source.Name, b.Source.Name), cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Col, b.Pos.Col), cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(l, order)
	return slices.CompactFunc(l, func(a, b *Diagnostic) bool { return order(a, b) == 0 })
}

// Reporter adds one file's diagnostics to a list.
type Reporter struct {
	Source *Source
	List   *List
}

// Errorf adds an error.
func (r Reporter) Errorf(pos Pos, code Code, format string, args ...any) *Diagnostic {
	d := &Diagnostic{Source: r.Source, Pos: pos, Severity: Error, Code: code, Message: fmt.Sprintf(format, args...)}
	*r.List = append(*r.List, d)
	return d
}

// Warnf adds a warning.
func (r Reporter) Warnf(pos Pos, code Code, format string, args ...any) *Diagnostic {
	d := r.Errorf(pos, code, format, args...)
	d.Severity = Warning
	return d
}

// In returns a reporter for another file that adds to the same list.
func (r Reporter) In(src *Source) Reporter { return Reporter{Source: src, List: r.List} }
