package parser_test

import (
	"strings"
	"testing"

	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/diag"
)

// FuzzParse checks that any text gives a plan or a fault, and that each fault is inside the file.
func FuzzParse(f *testing.F) {
	f.Add(`{"workflow": [{"step": "a", "dependsOn": ["a"], "set": {"x": "{{var:x}}\ud83c\udf89"}, "onFailure": [{"rollback": "a"}]}]}`)
	f.Add(`x-a: &a {retry: {max_attempts: 2}}
agents: {m: {preset: chat, overrides: {llm_config: {models: [{provider: p, model: m}]}}}}
workflow:
- {step: a, <<: *a, agent: m, input: "{{steps.b.output.x[0]}}", condition: (x > 1), extract: [{variable: x, pattern: (a)}]}
- {step: b, code: {language: bash, script: "echo $WF_VAR_X '{{var:x}}'"}, on_success: [{next: c}], timeout: 1m}
- {step: c, switch: [{condition: x == 1, next: d}, {next: a}]}
`)
	f.Add(`module: {inputs: [{name: n, type: number, min: 1}], outputs: [{name: o, source: "{{l}}"}]}
triggers: [{name: t, type: schedule, cron: "0 3 * * *", start: [l]}]
error_handling: {on_error: [{next: m}]}
workflow:
- {step: l, loop: {over: [1], steps: [{step: f, function: "return <loop.item>"}]}}
- {step: m, state_machine: {initial_state: s, final_states: [s], states: {s: {name: s, step: {wait: 1s}}}}}
- {step: j, classifier: {input: i, jev: {questions: [{id: q, type: noul, instructions: i}]}, categories: [{name: a, description: a}]}}
`)
	f.Fuzz(func(t *testing.T, text string) {
		w, faults := parser.Parse(&diag.Source{Name: "flow.yaml", Text: text})
		if w != nil {
			_, more := plan.Build(w)
			faults = append(faults, more...)
		} else if !faults.Fatal() {
			t.Fatal("no workflow and no error")
		}
		// YAML counts these as line ends too.
		if strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
			return
		}
		for _, fault := range faults {
			if line := int(fault.Pos.Line); line < 1 || line > strings.Count(text, "\n")+2 || fault.Message == "" {
				t.Fatalf("%v is outside the file", fault)
			}
		}
	})
}
