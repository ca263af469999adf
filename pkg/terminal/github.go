package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/workflow/diag"
)

const (
	maxAnnotations = 10  // all that GitHub shows for one step of a job
	maxTableRows   = 200 // a job summary past 1 MiB is dropped whole
)

func underActions(getenv func(string) string) bool { return getenv("GITHUB_ACTIONS") == "true" }

// inWorkspace returns a path as GitHub wants it, from the root of the checkout.
func inWorkspace(path string, getenv func(string) string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		if inside, err := filepath.Rel(getenv("GITHUB_WORKSPACE"), absolute); err == nil && filepath.IsLocal(inside) {
			return inside
		}
	}
	return filepath.Clean(path)
}

// annotation returns the workflow command that marks a line.
func annotation(f Finding, title string, getenv func(string) string) string {
	data := func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(CleanLines(text), "%", "%25"), "\n", "%0A")
	}
	property := func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(data(text), ":", "%3A"), ",", "%2C")
	}
	place := fmt.Sprintf("file=%s,line=%d", property(filepath.ToSlash(inWorkspace(f.File, getenv))), max(f.Line, 1))
	if f.Column > 0 {
		place += fmt.Sprintf(",col=%d,endColumn=%d", f.Column, f.EndColumn)
	}
	return fmt.Sprintf("::%s %s,title=%s::%s\n", f.Severity, place, property(title), data(wording.Join("\n", f.Message, f.Hint)))
}

// reportToActions marks the failed steps in the file and adds the run to the job's summary.
func (v *View) reportToActions() {
	for _, f := range v.failures.unhandled(maxAnnotations) {
		finding := Finding{File: v.state.Run.File, Line: v.lineOf(f.path), Severity: diag.Error,
			Message: head(f.message, 4096), Hint: strings.Join(f.log.lines(), "\n")}
		v.pending = append(v.pending, annotation(finding, v.subject(f.path)+" failed", v.options.Getenv)...)
	}
	if path := v.options.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendFile(path, v.jobSummary()); err != nil {
			v.printWarning("", "cannot write the job summary: "+err.Error())
		}
	}
}

// lineOf returns the line of the declared step that holds path.
func (v *View) lineOf(path string) int {
	if v.state.Run.Batch {
		_, path, _ = strings.Cut(path, "/")
	}
	for _, declared := range v.state.Run.Steps {
		if event.Within(path, event.Child("", declared.Name)) {
			return declared.Line
		}
	}
	return 0
}

func appendFile(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}

func (v *View) jobSummary() string {
	var b strings.Builder
	sign, _ := mark(v.state.Status)
	fmt.Fprintf(&b, "\n### %s %s\n\n%s\n\n", sign, markdown(v.state.Run.Workflow), markdown(v.outcome()))
	steps := v.state.Steps
	if len(steps) == 0 {
		return b.String()
	}
	if len(steps) > maxTableRows {
		steps = slices.Concat(withStatus(steps, event.Failed), withStatus(steps, event.Held, event.Cancelled, event.Blocked,
			event.Skipped, event.Pending), withStatus(steps, event.Succeeded))
	}
	b.WriteString("| Step | Status | Time | Tokens and cost | Detail |\n|---|---|--:|---|---|\n")
	for _, step := range steps[:min(len(steps), maxTableRows)] {
		sign, _ := mark(step.Status)
		fmt.Fprintf(&b, "| %s | %s %s | %s | %s | %s |\n", markdown(step.Path), sign, step.Status, took(step),
			markdown(step.Usage.Text()), markdown(remark(step)))
	}
	if more := len(steps) - maxTableRows; more > 0 {
		fmt.Fprintf(&b, "\nand %s\n", wording.Plural(more, "more step"))
	}
	return b.String()
}

// markdown keeps users' text from becoming markup, a link, a mention or another cell.
func markdown(text string) string {
	var b strings.Builder
	for _, r := range Clean(head(text, 300)) {
		if strings.ContainsRune("\\`*_[]<>|&~$@#!:", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
