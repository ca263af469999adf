// Package condition parses and evaluates conditions: comparisons joined by && and ||, with no grouping.
package condition

import (
	"errors"
	"strings"
)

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

// Comparison tests what a name holds against literal text, or against another value.
type Comparison struct {
	Left  string // a name, which may go on with a JSON path, a reference in angle brackets, or a number
	Op    Operator
	Right string // without its quotes
	// RightIsValue is set if Right is a reference in angle brackets, and not literal text.
	RightIsValue bool
}

// Expr is true if all the comparisons of any one group hold. The nil Expr is false.
type Expr [][]Comparison

// Lookup returns the value of one side of a comparison, given as it is written: review.score or
// <review.result.score>. Its error is, or wraps, an *Absent if there is no such value.
type Lookup func(side string) (string, error)

// Absent says that a side has no value, as with a missing field. A comparison with the empty text
// asks about just that, and reads the side as empty. Any other cannot be decided.
type Absent struct{ Err error }

func (a *Absent) Error() string { return a.Err.Error() }

func (a *Absent) Unwrap() error { return a.Err }

// TestsPresence reports whether the comparison asks only whether its left side is empty.
func (c Comparison) TestsPresence() bool { return c.Right == "" && (c.Op == Equal || c.Op == NotEqual) }

// IsBare reports whether the right side stands without quotes in the text of its condition.
func (c Comparison) IsBare(text string) bool {
	return !c.RightIsValue && !strings.Contains(text, "'"+c.Right+"'") && !strings.Contains(text, `"`+c.Right+`"`)
}

// Sides returns the two texts to compare. A number on the left is itself, unless something has that name.
func (c Comparison) Sides(lookup Lookup) (left, right string, err error) {
	left, err = lookup(c.Left)
	_, absent := errors.AsType[*Absent](err)
	switch {
	case absent && IsNumber(c.Left):
		left = c.Left
	case absent && c.TestsPresence():
		left = ""
	case err != nil:
		return "", "", err
	}
	if !c.RightIsValue {
		return left, c.Right, nil
	}
	right, err = lookup(c.Right)
	return left, right, err
}

// Holds reports whether the operator is true of two texts.
func (o Operator) Holds(left, right string) bool {
	switch o {
	case Equal:
		return left == right
	case NotEqual:
		return left != right
	case Contains, ContainsCS:
		return strings.Contains(left, right)
	case ContainsCI:
		return strings.Contains(strings.ToLower(left), strings.ToLower(right))
	}
	order, ok := Compare(left, right)
	return ok && (order < 0 && o[0] == '<' || order > 0 && o[0] == '>' || order == 0 && len(o) == 2)
}

// Eval evaluates the condition from left to right, and reads no more values than it needs to.
func (e Expr) Eval(lookup Lookup) (bool, error) {
groups:
	for _, group := range e {
		for _, c := range group {
			left, right, err := c.Sides(lookup)
			if err != nil {
				return false, err
			}
			if !c.Op.Holds(left, right) {
				continue groups
			}
		}
		return true, nil
	}
	return false, nil
}
