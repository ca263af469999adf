package parser

import (
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// checkComment warns of an unquoted text that " #" has cut short: one whose comment holds a
// reference, where the key takes references, or starts as "#41" does.
func (d *decoder) checkComment(n *yaml.Node, takesReferences bool) {
	comment, ok := strings.CutPrefix(n.LineComment, "#")
	if !ok || comment == "" || n.Kind != yaml.ScalarNode || n.Style != 0 || n.Tag != "!!str" {
		return
	}
	parsed, _ := template.Parse(comment, template.Prose)
	refers := slices.ContainsFunc(parsed.Parts, func(part template.Part) bool { return part.Ref != nil || part.Maybe != nil })
	if takesReferences && refers || unicode.IsDigit(rune(comment[0])) {
		d.r.Warnf(position(n), diag.CutValue, "the value ends here, as YAML reads %q as a comment", n.LineComment).
			Fix("put the whole value in quotes; if the comment is meant, put the value alone in quotes")
	}
}
