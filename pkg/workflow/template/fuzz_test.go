package template_test

import (
	"strings"
	"testing"

	"braidrun/pkg/workflow/template"
)

// FuzzTemplate checks that references and faults lie where they say, and that inserted text is never scanned.
func FuzzTemplate(f *testing.F) {
	for _, text := range []string{"a {{ var:x.y[0] }} {{steps.s.output}} {{!env:E}} {{name}} {{{secret:S}}}",
		"<s.result.k> <variable.v> <loop.item> {{steps.s.http.headers.h}} {{var:}} {{steps.s}} $WF_VAR_X__FILE STEP_OUTPUT_s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range template.EnvNames(text) {
			if !strings.HasPrefix(text[name.Start:], name.Prefix+name.Name) {
				t.Fatalf("%+v is not in %q", name, text)
			}
		}
		for _, dialect := range []template.Dialect{template.Prose, template.Script, template.Function} {
			parsed, faults := template.Parse(text, dialect)
			for _, fault := range faults {
				if fault.Start < 0 || fault.Start >= fault.End || fault.End > len(text) {
					t.Fatalf("%+v is outside %q", fault, text)
				}
			}
			calls := 0
			expanded, err := parsed.Expand(func(ref *template.Ref) (string, error) {
				calls++
				if !strings.HasPrefix(text[ref.Start:], ref.Text) {
					t.Fatalf("%+v is not in %q", ref, text)
				}
				return ref.Text, nil
			})
			if err != nil || calls != len(parsed.Refs()) || expanded != text && !strings.Contains(text, "!") {
				t.Fatalf("%q expands to %q in %d calls: %v", text, expanded, calls, err)
			}
		}
	})
}
