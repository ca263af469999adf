// Package condition parses and evaluates conditions: comparisons joined by && and ||, with no grouping.
package condition

import "strings"

// Operator compares two texts.
type Operator string

// The operators.
const (
	Equal        Operator = "=="
	NotEqual     Operator = "!="
	Less         Operator = "<"
	LessEqual    Operator = "<="
	Greater      Operator = ">"
	GreaterEqual Operator = ">="
	Contains     Operator = "contains"
	ContainsCS   Operator = "contains_cs"
	ContainsCI   Operator = "contains_ci"
)

// Orders reports whether the operator compares numbers.
func (o Operator) Orders() bool { return o[0] == '<' || o[0] == '>' }

// Comparison tests what a name holds against literal text.
type Comparison struct {
	Left  string // a name, which may go on with a JSON path, or a number
	Op    Operator
	Right string // without its quotes
}

// Expr is true if all the comparisons of any one group hold. The nil Expr is false.
type Expr [][]Comparison

// Lookup returns the value of a left side, and whether anything has that name.
type Lookup func(left string) (value string, ok bool)

// Value returns what the left side reads as: its value, else itself if it is a number, else nothing.
func (c Comparison) Value(lookup Lookup) string {
	if value, ok := lookup(c.Left); ok {
		return value
	}
	if IsNumber(c.Left) {
		return c.Left
	}
	return ""
}

// Holds reports whether the comparison is true of the left side's value.
func (c Comparison) Holds(left string) bool {
	switch c.Op {
	case Equal:
		return left == c.Right
	case NotEqual:
		return left != c.Right
	case Contains, ContainsCS:
		return strings.Contains(left, c.Right)
	case ContainsCI:
		return strings.Contains(strings.ToLower(left), strings.ToLower(c.Right))
	}
	order, ok := Compare(left, c.Right)
	return ok && (order < 0 && c.Op[0] == '<' || order > 0 && c.Op[0] == '>' || order == 0 && len(c.Op) == 2)
}

// Eval evaluates the condition.
func (e Expr) Eval(lookup Lookup) bool {
groups:
	for _, group := range e {
		for _, c := range group {
			if !c.Holds(c.Value(lookup)) {
				continue groups
			}
		}
		return true
	}
	return false
}
