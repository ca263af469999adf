package parser_test

import (
	"fmt"
	"strings"
	"testing"

	"braidrun/pkg/parser"
	"braidrun/pkg/workflow/diag"
)

func TestLimits(t *testing.T) {
	const step = "workflow: [{step: a, wait: 1}]\n"
	doubling := "x-0: &a0 [x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	steps := func(count int) string {
		return strings.Repeat(`{"step":"s","wait":1},`, count-1) + `{"step":"s","wait":1}`
	}
	for _, c := range []struct{ name, text, want string }{
		{"the most steps", `{"workflow":[` + steps(100_000) + "]}", ""},
		{"one step more", `{"workflow":[` + steps(100_001) + "]}", "more steps than the limit of 100,000 a file"},
		{"steps in a loop count", `{"workflow":[{"step":"l","loop":{"count":1,"steps":[` + steps(100_000) + "]}}]}", "more steps than the limit of 100,000 a file"},
		{"too many values", step + "x-a: [" + strings.Repeat("1,", 8_000_000) + "]", "more values than the limit of 2,000,000 a file"},
		{"too many values in JSON", `{"x-a":[` + strings.Repeat("1,", 8_000_000) + "1]}", "more values than the limit of 2,000,000 a file"},
		{"aliases that double", doubling + step, "aliases expand to more than the limit of 20 times the file"},
		{"aliases of a long text", "x-a: &a " + strings.Repeat("x", 1<<20) + "\nx-b: [" + strings.Repeat("*a,", 300) + "]\n" + step,
			"aliases expand to more than the limit of 20 times the file"},
		{"the deepest nesting", "x-a: " + nested(200) + "\n" + step, ""},
		{"one level more", "x-a: " + nested(201) + "\n" + step, "nested deeper than the limit of 200 levels"},
		{"nesting through an alias", "x-a: &a " + nested(150) + "\nx-b: " + strings.Replace(nested(150), "[]", "[*a]", 1) + "\n" + step,
			"nested deeper than the limit of 200 levels"},
		{"endless nesting", "x-a: " + nested(100_000) + "\n" + step, "nested deeper than the limit of 200 levels"},
		{"nesting in JSON", `{"x-a":` + nested(300) + "}", "nested deeper than the limit of 200 levels"},
		{"endless nesting in JSON", `{"x-a":` + nested(100_000) + "}", "nested deeper than the limit of 200 levels"},
	} {
		t.Run(c.name, func(t *testing.T) {
			name := "flow.yaml"
			if c.text[0] == '{' {
				name = "flow.json"
			}
			_, faults := parser.Parse(&diag.Source{Name: name, Text: c.text})
			if c.want == "" && len(faults) > 0 || c.want != "" && (len(faults) != 1 || faults[0].Code != diag.Limit || faults[0].Message != c.want) {
				t.Errorf("got %.300v, want %q", fmt.Sprint(faults), c.want)
			}
		})
	}
}
