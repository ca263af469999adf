package workflow

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"braidrun/pkg/workflow/diag"
)

// WorkerLabel returns the label of the workers that the step's script is for, or "".
func (b *Body) WorkerLabel() string {
	if b.Code == nil {
		return ""
	}
	return cmp.Or(b.RunsOn, b.Code.RunsOn)
}

// CheckLabel reports a text that cannot be a worker's label.
func CheckLabel(label string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if label == "" || len(label) > 100 || strings.ContainsFunc(label, odd) {
		return fmt.Errorf("%q cannot be a label: it takes up to 100 letters, digits, '-', '_' and '.'", label)
	}
	return nil
}

func (b *Body) checkRunsOn(r diag.Reporter) {
	if b.Code == nil || !b.Has("runs_on") && !b.Code.Has("runs_on") {
		return
	}
	written := &b.Place
	if !b.Has("runs_on") {
		written = &b.Code.Place
	} else if b.Code.Has("runs_on") {
		r.Errorf(b.KeyAt("runs_on"), diag.Conflict, "\"runs_on\" is both on the step and under \"code\"").Fix("keep one of them")
	}
	if err := CheckLabel(b.WorkerLabel()); err != nil {
		r.Errorf(written.KeyAt("runs_on"), diag.BadValue, "%v", err).Fix("write a plain name, such as heavy")
	}
}
