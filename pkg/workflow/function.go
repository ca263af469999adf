package workflow

import (
	"strings"

	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// Function is the body of an async JavaScript function.
type Function struct{ Template }

// Set implements Scalar.
func (f *Function) Set(text string, pos diag.Pos, r diag.Reporter) {
	f.parse(text, template.Function, pos, r)
	if f.Blank() {
		r.Errorf(pos, diag.BadValue, "the function is empty").Fix("write JavaScript that returns the output")
	}
}

// Describe implements Kind.
func (f *Function) Describe(u *Uses) {
	u.Acts = strings.Contains(f.Source, "fetch")
	u.Texts = append(u.Texts, Reading{Template: f.Template, Language: FunctionLanguage})
}
