package executor

import (
	"errors"
	"fmt"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Test evaluates a condition. A nil one is true. One that needs a value which is not there is neither
// true nor false, but an error.
func (s *Scope) Test(c *workflow.Condition) (bool, error) {
	if c == nil {
		return true, nil
	}
	holds, err := c.Expr.Eval(s.Side)
	return holds, undecided(c, err)
}

func undecided(c *workflow.Condition, err error) error {
	if err == nil {
		return nil
	}
	return event.WithCode(event.Unresolved, fmt.Errorf("cannot tell whether %s: %w", strings.TrimSpace(c.Text), err))
}

// Side reads one side of a comparison. It is a condition.Lookup.
func (s *Scope) Side(text string) (string, error) {
	ref := template.Angled(text)
	switch {
	case ref != nil && ref.Source == template.Variable:
		return s.variableSide(ref.Text, ref.Name)
	case ref != nil:
		target, ok := s.Node.Plan.Output(ref.Name)
		if !ok {
			return "", fmt.Errorf("no step is named %q", ref.Name)
		}
		return s.outputSide(text, target, ref.Path)
	}
	name, path, _ := jsontext.Split(text, func(name string) bool {
		_, isOutput := s.Node.SideTarget(name)
		return isOutput || s.hasVariable(name)
	})
	if target, isOutput := s.Node.SideTarget(name); isOutput {
		return s.outputSide(text, target, path)
	}
	return s.variableSide(text, text)
}

// hasVariable reports whether a variable is set, or is one that a step might have set.
func (s *Scope) hasVariable(name string) bool {
	_, set := s.Var(name)
	return set || s.Node.Plan.Names.Known(name) || name == workflow.FailedStepVariable || name == workflow.ErrorVariable
}

func (s *Scope) variableSide(side, named string) (string, error) {
	name, path, known := jsontext.Split(named, s.hasVariable)
	value, set, err := s.Need(name)
	switch {
	case err != nil:
		return "", err
	case !known && (condition.IsNumber(side) || !s.followsMadeUp()):
		return "", &condition.Absent{Err: fmt.Errorf("nothing has set the variable %s", name)}
	case !set:
		return nothing(path), nil
	}
	return s.fieldSide(side, value, path)
}

func (s *Scope) outputSide(side string, target plan.Target, path jsontext.Path) (string, error) {
	value, ok := s.Output(target)
	failed := s.ending(target.Node).status == event.Failed
	if !ok && (!failed || len(path) == 0) {
		return nothing(path), nil
	}
	value, err := s.fieldSide(side, value, path)
	if !failed || ok && err == nil {
		return value, err
	}
	if err := s.failedField(target.Node, side); err != nil {
		return "", &condition.Absent{Err: err}
	}
	return nothing(path), nil
}

func (s *Scope) fieldSide(side, value string, path jsontext.Path) (string, error) {
	field, err := s.frame.x.field(value, path)
	switch {
	case err == nil:
		return field, nil
	case !jsontext.IsContainer(value) && s.followsMadeUp():
		return "", nil
	case errors.Is(err, jsontext.ErrMalformed), errors.Is(err, jsontext.ErrAmbiguous):
		return "", fmt.Errorf("%s: %w: %s", side, err, s.Excerpt(value))
	}
	return "", &condition.Absent{Err: fmt.Errorf("%w: %s; if it may be missing, test %s != '' first", err, s.Excerpt(value), side)}
}

// nothing is what a path gives in the empty value of a step that did not run.
func nothing(path jsontext.Path) string {
	if len(path) > 0 && path[len(path)-1].Key == jsontext.LengthKey {
		return "0"
	}
	return ""
}

// Explain says why a condition does not hold, with the values that it saw.
func (s *Scope) Explain(c *workflow.Condition) string {
	var seen []string
	told := map[string]bool{}
	tell := func(side string, op condition.Operator) {
		if !told[side] {
			told[side] = true
			seen = append(seen, s.describe(side, op))
		}
	}
	for _, group := range c.Expr {
		for _, comparison := range group {
			if !condition.IsNumber(comparison.Left) {
				tell(comparison.Left, comparison.Op)
			}
			if comparison.RightIsValue {
				tell(comparison.Right, comparison.Op)
			}
		}
	}
	return fmt.Sprintf("%s is false (%s)", strings.TrimSpace(c.Text), strings.Join(seen, ", "))
}

func (s *Scope) describe(side string, op condition.Operator) string {
	value, err := s.Side(side)
	if err != nil {
		return side + " has no value"
	}
	text := side + " is " + s.Excerpt(value)
	if value == "" {
		text = side + " is empty"
	}
	if op.Orders() && !condition.IsNumber(value) {
		text += ", which is not a number"
	}
	return text
}
