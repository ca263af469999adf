package format_test

import (
	"fmt"
	"strings"
	"testing"

	"braidrun/pkg/format"
	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/diag"
)

// manySteps is not in the canonical style, so that formatting it does all its work.
func manySteps(count int) string {
	var b strings.Builder
	b.WriteString("workflow:\n- step: s0\n  wait: 1s\n")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&b, "\n# step %d\n- step: s%[1]d\n  code:\n    language: bash\n    script: |\n      echo %[1]d\n  depends_on: ['s%d']\n", i, i/2)
	}
	return b.String()
}

func BenchmarkCommands(b *testing.B) {
	validate := func(src *diag.Source) (string, diag.List) {
		w, faults := parser.Parse(src)
		_, more := plan.Build(w)
		return "", append(faults, more...)
	}
	for _, steps := range []int{500, 5_000, 50_000} {
		text := manySteps(steps)
		dto := must(b, "")(format.ToJSON(asYAML(text), true))
		for _, command := range []struct {
			name string
			run  func() (string, diag.List)
		}{
			{"validate", func() (string, diag.List) { return validate(asYAML(text)) }},
			{"fmt", func() (string, diag.List) { return format.Format(asYAML(text)) }},
			{"export", func() (string, diag.List) { return format.ToJSON(asYAML(text), true) }},
			{"validate-json", func() (string, diag.List) { return validate(asJSON(dto)) }},
			{"export-yaml", func() (string, diag.List) { return format.ToYAML(asJSON(dto), true) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", command.name, steps), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					must(b, "")(command.run())
				}
			})
		}
	}
}
