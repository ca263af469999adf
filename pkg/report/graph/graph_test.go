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

func TestGraphsMarkThePathTaken(t *testing.T) {
	w, _ := parser.Parse(&diag.Source{Name: "flow.yaml", Text: "workflow: [{step: a, wait: 1, on_success: [{next: b}], on_failure: [{next: c}]}, {step: b, wait: 1}, {step: c, wait: 1}]"})
	p, _ := plan.Build(w)
	status := func(step string) event.Status {
		return map[string]event.Status{"a": event.Failed, "b": event.Blocked, "c": event.Succeeded}[step]
	}
	for drawn, lines := range map[string][]string{
		graph.Mermaid(p, status): {`s1["a<br/>wait<br/>failed"]`, "style s3 fill:#dafbe1", "linkStyle 1 stroke"},
		graph.Dot(p, status):     {`s1 -> s2 [label="on success"];`, `s1 -> s3 [label="on failure", color="#1a7f37", penwidth=2];`, `blocked", style=filled`},
	} {
		for _, line := range lines {
			if !strings.Contains(drawn, line) {
				t.Errorf("%s is not in:\n%s", line, drawn)
			}
		}
	}
}
