package suite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// resultName stands for the run's result in a condition.
const resultName = "output"

// operand is what a side of a condition names: a step's output, a variable, or with neither the result.
type operand struct {
	step, suffix string // suffix names a further output
	variable     string
	path         jsontext.Path
}

// operand reads a side as a workflow's own conditions do, but it also reaches steps inside others.
func (t *testCase) operand(side string) (operand, bool) {
	ref := template.Angled(side)
	if ref != nil && ref.Source != template.Variable {
		o, known := t.stepOperand(ref.Name)
		o.path = ref.Path
		return o, known
	}
	if ref != nil {
		name, path, known := jsontext.Split(ref.Name, t.hasVariable)
		return operand{variable: name, path: path}, known
	}
	var o operand
	_, path, known := jsontext.Split(side, func(name string) (known bool) {
		switch {
		case name == resultName:
			o, known = operand{}, true
		case t.hasVariable(name):
			o, known = operand{variable: name}, true
		default:
			o, known = t.stepOperand(name)
		}
		return known
	})
	o.path = path
	if o.suffix == workflow.HTTPSuffix { // the status and each header are outputs of their own
		o.suffix, o.path = o.suffix+strings.ToLower(path.String()), nil
	}
	return o, known
}

func (t *testCase) hasVariable(name string) bool {
	_, given := t.Vars.Get(name)
	return given || t.file.workflow.Plan.Names.Known(name)
}

func (t *testCase) stepOperand(name string) (operand, bool) {
	if target, ok := t.file.workflow.Plan.Output(name); ok {
		return operand{step: target.Node.Name, suffix: target.Suffix}, true
	}
	// In each[0], the index is into the step's output.
	return operand{step: name}, !strings.HasSuffix(name, "]") && len(t.file.steps.matches(name)) > 0
}

// read returns an operand's whole value, and the call whose made-up reply it rests on, if any.
func (v *verdict) read(o operand) (value, madeUp string, err error) {
	if o.variable != "" {
		value, set := v.end.Vars[o.variable]
		if !set {
			err = &condition.Absent{Err: fmt.Errorf("nothing has set the variable %s", o.variable)}
		}
		return value, v.madeUp.variables[variable{v.file.workflow.Plan.Names, o.variable}], err
	}
	if o.step == "" {
		return v.end.Output, v.madeUp.inResult(), nil
	}
	endings := slices.DeleteFunc(v.endings(o.step), func(e *event.Event) bool { return !v.ran(e) })
	switch {
	case len(endings) == 0:
		return "", "", fmt.Errorf("%s did not run", o.step)
	case len(endings) > 1:
		return "", "", fmt.Errorf("%s ran %d times; name one of them, such as %s", o.step, len(endings), endings[0].Path)
	case endings[0].Status == event.Failed && endings[0].Output == "":
		return "", "", fmt.Errorf("%s %s", o.step, fate(endings))
	}
	value, madeUp = endings[0].Output, v.madeUp.steps[v.steps.around(endings[0].Path)]
	if o.suffix == "" {
		return value, madeUp, nil
	}
	value, set := endings[0].Outputs[o.suffix]
	if !set {
		err = &condition.Absent{Err: fmt.Errorf("%s gave no %s", o.step, o.suffix)}
	}
	return value, madeUp, err
}

func (v *verdict) checkCondition(c *workflow.Condition) {
	var got []string
	text := strings.TrimSpace(c.Text)
	holds, err := c.Expr.Eval(func(side string) (string, error) {
		value, err := v.side(c, side)
		if told := side + " = " + quote(value); err == nil && !slices.Contains(got, told) {
			got = append(got, told)
		}
		return value, err
	})
	if rests, ok := errors.AsType[restsOnMadeUp](err); ok {
		v.r.Errorf(c.Pos, codeMadeUp, "%s has no reply, and a made-up one would decide whether %s", string(rests), text).Fix("add it under replies")
	} else if err != nil {
		v.r.Errorf(c.Pos, codeUnexpected, "cannot tell whether %s: %v", text, err)
	} else if !holds && len(got) == 0 {
		v.r.Errorf(c.Pos, codeUnexpected, "expected %s, got no such value", text)
	} else if !holds {
		v.r.Errorf(c.Pos, codeUnexpected, "expected %s, got %s", text, strings.Join(got, ", "))
	}
}

// restsOnMadeUp names the call that a value cannot be known without.
type restsOnMadeUp string

func (r restsOnMadeUp) Error() string { return string(r) + " has no reply" }

func (v *verdict) side(c *workflow.Condition, side string) (string, error) {
	o, known := v.operand(side)
	if !known { // Load has let only a number through
		return side, nil
	}
	whole, madeUp, err := v.read(o)
	value := whole
	if err == nil {
		value, err = o.path.Get(whole)
		if err != nil && jsontext.IsContainer(whole) && !errors.Is(err, jsontext.ErrMalformed) {
			err = v.file.absent(o.path, fmt.Errorf("%w: %s", err, quote(whole)))
		} else if err != nil {
			err = fmt.Errorf("%w: %s", err, quote(whole))
		}
	}
	if madeUp != "" && (err != nil || !v.standsWithout(c, side, whole, value)) {
		return "", restsOnMadeUp(madeUp)
	}
	return value, err
}

// absent returns the error for a field that is not there. To a comparison with the empty text, that is an
// answer, so it takes a sign that the field can be there: a misspelt one is missing from every run.
func (f *File) absent(path jsontext.Path, err error) error {
	for _, segment := range path {
		if key := segment.Key; key != "" && key != jsontext.LengthKey && !f.workflow.Bundle.Spells(key) && !f.expectsField(key) {
			return fmt.Errorf("%w; neither the workflow nor any case has a field %q, so check its spelling, or add a case in which it is there", err, key)
		}
	}
	return &condition.Absent{Err: err}
}

// expectsField reports whether any case gives a field, or needs it to be there.
func (f *File) expectsField(key string) bool {
	var texts []string
	for _, c := range f.cases {
		texts = append(texts, c.Replies.String())
		for _, v := range c.Vars {
			texts = append(texts, v.Value.String())
		}
		for _, stub := range c.Stubs {
			texts = append(texts, stub.Value.Output.String())
		}
		for _, that := range c.Expect.That {
			for _, comparison := range slices.Concat(that.Expr...) {
				if !comparison.TestsPresence() || comparison.Op == condition.NotEqual {
					texts = append(texts, comparison.Left)
				}
			}
		}
	}
	return wording.HasWord(strings.Join(texts, "\n"), key)
}

// standsWithout reports whether the comparisons of a side would go the same way with any reply. That is
// so if the made-up text was only passed along into whole, and they read other parts of it.
func (v *verdict) standsWithout(c *workflow.Condition, side, whole, value string) bool {
	if v.madeUp.blank(whole) == whole {
		return false
	}
	known := v.madeUp.blank(value)
	return known == value || !slices.ContainsFunc(slices.Concat(c.Expr...), func(comparison condition.Comparison) bool {
		if comparison.RightIsValue {
			return comparison.Left == side || comparison.Right == side
		}
		return comparison.Left == side && !comparison.TestsPresence() && (!seeks(comparison.Op) || !comparison.Op.Holds(known, comparison.Right))
	})
}
