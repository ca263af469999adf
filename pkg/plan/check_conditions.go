package plan

import (
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// checkConditions reports conditions that cannot be parsed, and comparisons that cannot mean what they seem to.
func checkConditions(b *builder) {
	for _, n := range b.nodes {
		for _, c := range n.Uses.Conditions {
			if c.Err != nil {
				b.reportUnparsable(n, c)
			}
			for _, comparison := range slices.Concat(c.Expr...) {
				b.checkComparison(n, c, comparison)
			}
		}
	}
}

func (b *builder) reportUnparsable(n *Node, c *workflow.Condition) {
	fault := b.r.Errorf(c.Pos, diag.BadCondition, "the condition of %q cannot be parsed: %s", n.Name, c.Err.Message).Fix("%s", c.Err.Hint)
	if c.Err.Rewrite != "" {
		fault.Fix("write: %s", c.Err.Rewrite)
	}
	// A step's own condition skips it and blocks what follows. Any other has no such safe reading, and
	// a run that cannot reach its gate is not worth starting.
	fault.Runnable = c == n.Step.Condition && !n.Step.Gated()
}

func (b *builder) checkComparison(n *Node, c *workflow.Condition, comparison condition.Comparison) {
	right := comparison.Right
	quoted := strings.Contains(c.Text, "'"+right+"'") || strings.Contains(c.Text, `"`+right+`"`)
	name, _, isName := jsontext.Split(right, func(name string) bool {
		_, isOutput := n.Plan.Output(name)
		return isOutput || b.names.Known(name) || n.SeesLocal(name)
	})
	switch {
	case comparison.RightIsValue:
	case comparison.Op.Orders() && !condition.IsNumber(right) && (isName || b.isReference(right)):
		// The author meant the value. As text it would close a branch, or open a gate, whatever the number is.
		value := "<variable." + right + ">"
		if _, isOutput := n.SideTarget(name); isOutput {
			value = "<" + name + ".result" + right[len(name):] + ">"
		} else if !isName {
			value = right + ", with no quotes"
		}
		b.r.Errorf(c.Pos, diag.NeverTrue, "%s compares numbers, and %q is not one, so this is always false", comparison.Op, right).
			Fix("for the value, write %s", value)
	case b.isReference(right):
		b.r.Warnf(c.Pos, diag.NeverTrue, "%s is in quotes, so it is compared as that text", right).Fix("for the value, leave the quotes out")
	case !quoted && (strings.Contains(right, "&&") || strings.Contains(right, "||")):
		b.r.Warnf(c.Pos, diag.NeverTrue, "%q is read as one value", right).Fix("put spaces around && and ||, and quote any value that holds an apostrophe")
	case comparison.Op.Orders() && !condition.IsNumber(right):
		b.r.Warnf(c.Pos, diag.NeverTrue, "%s compares numbers, and %q is not one, so this is always false", comparison.Op, right)
	case !quoted && b.names.Known(right):
		b.r.Warnf(c.Pos, diag.NeverTrue, "%s is compared as the text %q, not as the variable", right, right).
			Fix("write <variable.%s>; if the text is meant, put it in quotes", right)
	}
}

// isReference reports whether a text is a reference in angle brackets to a name that the file knows.
func (b *builder) isReference(text string) bool {
	ref := template.Angled(text)
	if ref == nil {
		return false
	}
	_, isStep := b.top.Output(ref.Name)
	_, _, isVariable := jsontext.Split(ref.Name, b.names.Known)
	return ref.OfStep() && isStep || !ref.OfStep() && isVariable
}
