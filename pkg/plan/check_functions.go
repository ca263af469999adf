package plan

import (
	"errors"
	"strings"

	"braidrun/pkg/steps/function"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checkFunctions reports JavaScript that does not compile, at its line.
func checkFunctions(b *builder) {
	for _, n := range b.nodes {
		for _, body := range n.Uses.Texts {
			if body.Language != workflow.FunctionLanguage {
				continue
			}
			f, err := function.Bind(body.Template.Template)
			if err == nil {
				err = f.Check()
			}
			bad, ok := errors.AsType[*function.SyntaxError](err)
			if !ok {
				continue // checkScripts reports references that cannot be bound
			}
			lines := strings.SplitAfter(body.Source, "\n")
			lines = lines[:min(bad.Line, len(lines))]
			line := strings.TrimSpace(lines[len(lines)-1])
			start := strings.LastIndex(strings.Join(lines, ""), line)
			r, pos := body.Locate(b.r, start, start+len(line))
			r.Errorf(pos, diag.BadValue, "the function is not valid JavaScript: %v", bad)
		}
	}
}
