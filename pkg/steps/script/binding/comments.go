package binding

import (
	"slices"
	"strings"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Uncommented returns a script without the references that stand in its comments, so that a line
// that was commented out neither orders steps nor needs a value.
func Uncommented(language workflow.Language, script template.Template) template.Template {
	opens := func(comment string) bool { return strings.Contains(script.Source, comment) }
	if script.Parts == nil || !slices.ContainsFunc([]string{"#", "//", "/*", "--", "=begin"}, opens) {
		return script
	}
	program, problems := Compile(language, script)
	if program.commented == nil || slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning }) {
		return script
	}
	script.Parts = slices.Clone(script.Parts)
	for i, part := range script.Parts {
		if program.commented[part.Ref] {
			script.Parts[i] = template.Part{Text: unbound}
		}
	}
	return script
}
