package suite

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/plan"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow/diag"
)

// Formats lists the forms of a report. The first two are written a case at a time.
func Formats() []string { return []string{"text", "github", "json", "junit"} }

// Report is how all the cases went.
type Report struct {
	Results   []*Result
	Unreached []Unreached
	Duration  time.Duration
}

// Unreached lists the steps of a workflow that no case began. Those inside them are left out.
type Unreached struct {
	Workflow string   `json:"workflow"`
	Steps    []string `json:"steps"`
}

// unreached goes by where a step is written, so that a sub-workflow's own cases count for its callers.
func unreached(cases []*testCase, results []*Result) (all []Unreached) {
	type place struct {
		file string
		at   diag.Pos
		name string
	}
	placeOf := func(n *plan.Node) place {
		w := n.Plan.Workflow
		return place{filepath.Join(w.Dir, filepath.Base(w.Source.Name)), n.Step.Name.Pos, n.Name}
	}
	reached, told := map[place]bool{}, map[string]bool{}
	for _, result := range results {
		for _, n := range result.reached {
			reached[placeOf(n)] = true
		}
	}
	for _, c := range cases {
		bundle := c.file.workflow.Bundle
		if told[bundle.Root] {
			continue
		}
		told[bundle.Root] = true
		var missed []string
		for _, s := range c.file.steps.all {
			inMissed := len(missed) > 0 && event.Within(s.outline, missed[len(missed)-1])
			if !inMissed && !reached[placeOf(s.node)] {
				missed = append(missed, s.outline)
			}
		}
		if missed != nil {
			all = append(all, Unreached{bundle.Name, missed})
		}
	}
	return all
}

// Failed counts the cases that failed, and the files that could not be run.
func (r *Report) Failed() (n int) {
	for _, result := range r.Results {
		if !result.Passed() {
			n++
		}
	}
	return n
}

// Printer writes results in one of Formats.
type Printer struct {
	Out      io.Writer
	Format   string
	StateDir string // as --state-dir gave it, for the command that shows a run
	Getenv   func(string) string
}

// Result writes one result, in the formats that do not wait for the end.
func (p *Printer) Result(r *Result) error {
	if p.Format == "json" || p.Format == "junit" {
		return nil
	}
	title := terminal.Clean(wording.Join(": ", r.File, r.Name))
	if r.Passed() {
		_, err := fmt.Fprintf(p.Out, "ok    %s (%s)\n", title, wording.Duration(r.Duration))
		return err
	}
	_, err := fmt.Fprintf(p.Out, "FAIL  %s\n", title)
	if err = cmp.Or(err, terminal.Diagnostics(p.Out, r.Failures, p.Format)); err != nil {
		return err
	}
	_, err = io.WriteString(p.Out, p.howToShow(r)+"\n")
	return err
}

func (p *Printer) howToShow(r *Result) string {
	if r.Run == "" {
		return ""
	}
	return "to see the run: " + terminal.Command(p.StateDir, "show", r.Run) + "\n"
}

// Summary writes the end of the report, or in json and junit all of it.
func (p *Printer) Summary(r *Report) error {
	switch p.Format {
	case "json":
		return p.writeJSON(r)
	case "junit":
		return p.writeJUnit(r)
	}
	var b strings.Builder
	for _, u := range r.Unreached {
		b.WriteString(terminal.Clean(fmt.Sprintf("no case reached these steps of %s: %s", u.Workflow, strings.Join(u.Steps, ", "))) + "\n")
	}
	_, err := fmt.Fprintf(p.Out, "%s%d passed, %d failed in %s\n", b.String(), len(r.Results)-r.Failed(), r.Failed(), wording.Duration(r.Duration))
	return err
}

func (p *Printer) writeJSON(r *Report) error {
	type jsonCase struct {
		File       string             `json:"file"`
		Line       int                `json:"line"`
		Name       string             `json:"name"`
		Status     string             `json:"status"`
		Run        string             `json:"run,omitempty"`
		DurationMS int64              `json:"duration_ms"`
		Failures   []terminal.Finding `json:"failures"`
	}
	cases := make([]jsonCase, len(r.Results))
	for i, result := range r.Results {
		cases[i] = jsonCase{result.File, result.Line, result.Name, "failed", result.Run, result.Duration.Milliseconds(), terminal.Findings(result.Failures)}
		if result.Passed() {
			cases[i].Status = "passed"
		}
	}
	text, err := jsontext.Marshal(struct {
		Passed     int         `json:"passed"`
		Failed     int         `json:"failed"`
		DurationMS int64       `json:"duration_ms"`
		Cases      []jsonCase  `json:"cases"`
		Unreached  []Unreached `json:"unreached"`
	}{len(cases) - r.Failed(), r.Failed(), r.Duration.Milliseconds(), cases, append([]Unreached{}, r.Unreached...)})
	if err != nil {
		return err
	}
	return terminal.WriteJSON(p.Out, text+"\n", p.Getenv)
}

// The part of the JUnit report that CI systems read.
type (
	junitSuites struct {
		XMLName  xml.Name      `xml:"testsuites"`
		Tests    int           `xml:"tests,attr"`
		Failures int           `xml:"failures,attr"`
		Time     string        `xml:"time,attr"`
		Suites   []*junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr"`
		Line    int           `xml:"line,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitFailure `xml:"failure"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

func (p *Printer) writeJUnit(r *Report) error {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	all := junitSuites{Tests: len(r.Results), Failures: r.Failed(), Time: seconds(r.Duration)}
	for _, result := range r.Results {
		file := terminal.Clean(result.File)
		if len(all.Suites) == 0 || all.Suites[len(all.Suites)-1].Name != file {
			all.Suites = append(all.Suites, &junitSuite{Name: file})
		}
		suite := all.Suites[len(all.Suites)-1]
		c := junitCase{Name: cmp.Or(terminal.Clean(result.Name), file), Class: file, File: file, Line: result.Line, Time: seconds(result.Duration)}
		if !result.Passed() {
			var text strings.Builder
			_ = terminal.Diagnostics(&text, result.Failures, "text") // a builder takes every write
			first := slices.IndexFunc(result.Failures, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error })
			c.Failure = &junitFailure{terminal.Clean(result.Failures[first].Message), text.String() + p.howToShow(result)}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(p.Out, "%s%s\n", xml.Header, text)
	}
	return err
}
