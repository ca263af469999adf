package graph_test

import (
	"strings"
	"testing"

	"braidrun/pkg/event"
	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/report/graph"
	"braidrun/pkg/workflow/diag"
)

func TestGraphsMarkTheChoicesThatWereMade(t *testing.T) {
	w, _ := parser.Parse(&diag.Source{Name: "flow.yaml", Text: `
variables: {n: 1}
workflow:
  - {step: pick, switch: [{condition: "n == 1", next: arm}, {next: join}]}
  - {step: arm, wait: 1, on_success: [{next: join}], on_failure: [{next: sorry}]}
  - {step: join, wait: 1, on_failure: [{next: sorry}]}
  - {step: sorry, loop: {count: 2, steps: [{step: one, wait: 1}, {step: two, wait: 1, depends_on: [one]}]}}
`})
	p, faults := plan.Build(w)
	if faults.Fatal() {
		t.Fatal(faults)
	}
	run := &event.State{}
	for _, e := range []event.Event{{Path: "pick", Status: event.Succeeded, Chosen: []string{"arm"}}, {Path: "arm", Status: event.Succeeded},
		{Path: "join", Status: event.Failed}, {Path: "sorry[0]/one", Status: event.Succeeded}, {Path: "sorry[0]/two", Status: event.Succeeded},
		{Path: "sorry[1]/one", Status: event.Failed}, {Path: "sorry[1]/two", Status: event.Blocked}, {Path: "sorry", Status: event.Failed}} {
		e.Type = event.StepFinished
		_ = run.Apply(&e)
	}
	const taken = `color="#1a7f37", penwidth=2];`
	for drawn, lines := range map[string][]string{
		graph.Mermaid(p, run): {`s3["join<br/>wait<br/>failed"]`, "style s6 fill:#dafbe1", "legend["},
		graph.Dot(p, run): {`== 1", ` + taken, `s1 -> s3 [label="else"];`, `s2 -> s3 [label="on success", ` + taken, `s2 -> s4 [label="on failure"];`,
			`s3 -> s4 [label="on failure", ` + taken, "s5 -> s6 [" + taken, `failed in 1 of 2"`},
	} {
		for _, line := range lines {
			if !strings.Contains(drawn, line) {
				t.Errorf("%s is not in:\n%s", line, drawn)
			}
		}
	}
	d := graph.LayOut(p, run)
	if inner := d.Nodes[3].Body.Nodes[0]; inner.Path != "sorry[1]/one" || len(d.Labels) != 4 {
		t.Errorf("the loop's first step leads to %s, and the labels are %v", inner.Path, d.Labels)
	}
}
