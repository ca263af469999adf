package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"braidrun/pkg/workflow/diag"
)

// TestDiagnosticsPage holds docs/diagnostics.md to a section for each code, with an input that
// draws it and the real output. With UPDATE=1 it rewrites the outputs.
func TestDiagnosticsPage(t *testing.T) {
	const path = repository + "/docs/diagnostics.md"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// An input is flow.yaml unless its first line is a comment that names it. Each output is of the input before it.
	page, dir := string(data), t.TempDir()
	block := regexp.MustCompile("(?ms)^```(yaml|console)\n(.*?)^```")
	current := block.ReplaceAllStringFunc(page, func(text string) string {
		match := block.FindStringSubmatch(text)
		first, _, _ := strings.Cut(match[2], "\n")
		if match[1] == "console" {
			got := finish(t, command(dir, strings.Fields(strings.TrimPrefix(first, "$ braidrun"))...))
			return "```console\n" + first + "\n" + got.stdout + "```"
		}
		name, named := strings.CutPrefix(first, "# ")
		if !named {
			name = "flow.yaml"
		}
		if err := os.WriteFile(dir+"/"+name, []byte(match[2]), 0o644); err != nil {
			t.Fatal(err)
		}
		return text
	})
	if os.Getenv("UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if current != page {
		t.Error("docs/diagnostics.md is stale; run: UPDATE=1 go test ./cmd/braidrun -run DiagnosticsPage")
	}
	for _, rule := range diag.Rules() {
		_, section, _ := strings.Cut(current, "\n### "+string(rule.Code)+"\n\n"+rule.Summary+".")
		section, _, _ = strings.Cut(section, "\n### ")
		if !strings.Contains(section, " ["+string(rule.Code)+"]\n") {
			t.Errorf("no section opens with the summary of %s and shows it", rule.Code)
		}
	}
}
