package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

func (st *Steps) runSubWorkflow(ctx context.Context, s *executor.Scope) (string, error) {
	call := s.Node.Step.SubWorkflow
	if call.Child == nil { // under the policy "error", the run does not start
		missing := fmt.Sprintf("the sub-workflow %s was not found", call.Target().Text)
		if call.MissingPolicy == "skip_step" {
			return "", &executor.Skip{Reason: missing}
		}
		s.Warn("%s", missing)
		return `{"warn":` + jsontext.Quote(missing) + "}", nil
	}
	given, err := childInputs(s, call)
	if err != nil {
		return "", &executor.Permanent{Err: err}
	}
	variables, err := st.childVariables(s, call, given)
	if err != nil {
		return "", err
	}
	for _, warning := range st.MissingTexts(s.Node.Child, variables) {
		s.Warn("%s", warning)
	}
	outcome := s.RunChild(ctx, variables)
	if outcome.Err != nil {
		return "", outcome.Err
	}
	return childOutputs(s, call, outcome)
}

// childInputs returns the child's variables that the call or the contract's defaults fill.
func childInputs(s *executor.Scope, call *workflow.SubWorkflow) (map[string]string, error) {
	inputs := make(map[string]string, len(call.Inputs))
	var shown []string
	for _, input := range call.Inputs {
		value, err := s.Render(input.Value)
		if err != nil {
			return nil, err
		}
		inputs[input.Key.Text] = value
		shown = append(shown, input.Key.Text+" is "+s.Excerpt(value))
	}
	if shown != nil {
		s.Input(strings.Join(shown, "\n"))
	}
	contract := call.Child.Contract()
	if contract == nil {
		for _, name := range call.RequiredInputs {
			if strings.TrimSpace(inputs[name.Text]) == "" {
				return nil, fmt.Errorf("the required input %q is blank", name.Text)
			}
		}
		return inputs, nil
	}
	variables := make(map[string]string, len(contract.Inputs))
	for _, input := range contract.Inputs {
		value, passed := inputs[input.Name.Text]
		if !passed || input.Omits(value) {
			value = input.Default.Text
			if input.Default.Blank() {
				continue
			}
		}
		if err := input.Accepts(value); err != nil {
			return nil, err
		}
		variables[input.Variable().Text] = value
	}
	return variables, nil
}

// childOutputs sets the variables that the call maps, all or none, and returns the step's output.
func childOutputs(s *executor.Scope, call *workflow.SubWorkflow, outcome *executor.Outcome) (string, error) {
	child, contract := outcome.Scope(), call.Child.Contract()
	var names, values []string
	if contract != nil {
		for _, output := range contract.Outputs {
			value, err := child.Render(output.Source)
			if err != nil {
				return "", fmt.Errorf("the output %s: %w", output.Name.Text, err)
			}
			names, values = append(names, output.Name.Text), append(values, value)
		}
	}
	mapped := make([]string, len(call.Outputs))
	for at, entry := range call.Outputs {
		var err error
		if i := slices.Index(names, entry.Value.Source); i >= 0 {
			mapped[at] = values[i]
		} else if mapped[at], err = childValue(child, entry.Value); err != nil {
			return "", fmt.Errorf("the output %s: %w", entry.Key.Text, err)
		}
	}
	for at, entry := range call.Outputs {
		s.SetVar(entry.Key.Text, mapped[at])
	}
	if names == nil {
		names, values = call.Outputs.Keys(), mapped
	}
	if call.OutputFormat == "text" {
		return append(values, outcome.Output)[0], nil
	}
	for i, name := range names {
		values[i] = jsontext.Quote(name) + ":" + jsontext.Quote(values[i])
	}
	return "{" + strings.Join(values, ",") + "}", nil
}

// childValue renders a template in a child. One that is just a name is the variable or step of that name.
func childValue(child *executor.Scope, t workflow.Template) (string, error) {
	if value, ok, err := child.Need(t.Source); ok || child.Node.Plan.Names.Known(t.Source) {
		return value, err
	}
	if target, ok := child.Node.Plan.Output(t.Source); ok {
		value, _ := child.Output(target)
		return value, nil
	}
	return child.Render(t)
}
