package steps

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// runStub gives a stub's output as the step's, with all that the step would have set or chosen by it.
// In a test, a stub does not hide a reference that leads nowhere.
func (st *Steps) runStub(s *executor.Scope, stub executor.Stub) (string, error) {
	input, fault := stubInput(s)
	s.Input(input)
	if fault != nil && st.Outbound.Offline {
		return "", &executor.Permanent{Err: fault}
	}
	if stub.Error != "" {
		return "", errors.New(stub.Error)
	}
	step, text := s.Node.Step, stub.Output
	if routes := workflow.Texts(s.Node.Uses.Routes); len(routes) > 0 && (text != "" || step.Switch == nil) {
		if !slices.Contains(routes, text) {
			return "", notAChoice(s, text, routes)
		}
		s.Choose(text)
	}
	switch {
	case step.Classifier != nil:
		var categories []string
		for _, category := range step.Classifier.Categories {
			categories = append(categories, category.Name.Text)
		}
		if !slices.Contains(categories, text) {
			return "", notAChoice(s, text, categories)
		}
		s.SetVar(step.Classifier.OutputVariable.Text, text)
	case step.API != nil:
		s.SetOutput(workflow.HTTPSuffix+".status", "200")
	case step.Response != nil:
		s.Respond(event.Response{Status: http.StatusOK})
	case step.Set != nil, step.Evaluator != nil, step.SubWorkflow != nil:
		setFromStub(s, text)
	}
	return text, nil
}

func notAChoice(s *executor.Scope, text string, choices []string) error {
	return &executor.Permanent{Err: fmt.Errorf("its stub gives %s; use one of %s", s.Excerpt(text), workflow.OneOf(choices))}
}

// setFromStub sets the variables of a step whose output is an object that holds them.
func setFromStub(s *executor.Scope, text string) {
	step := s.Node.Step
	for key, member := range gjson.Parse(text).ForEach {
		if score := member.Get("score"); step.Evaluator != nil && score.Exists() {
			member = score
		}
		if slices.Contains(s.Node.Uses.Writes, key.Str) {
			s.SetVar(key.Str, jsontext.Text(member.Raw))
		}
		if step.SubWorkflow == nil {
			continue
		}
		for _, mapped := range step.SubWorkflow.Outputs {
			if mapped.Value.Source == key.Str {
				s.SetVar(mapped.Key.Text, jsontext.Text(member.Raw))
			}
		}
	}
}

// stubInput returns what the step would have been given: its request or prompt, or else its texts that hold
// references. The error is for a text that the step itself would have failed on.
func stubInput(s *executor.Scope) (input string, fault error) {
	step := s.Node.Step
	_, prompts := step.Kind.(*workflow.Prompt)
	// Other kinds, and a repeat_until, have texts that can be read only once some work is done.
	readsAtOnce := (prompts || step.API != nil || step.Code != nil) && step.Repeat == nil
	var texts []string
	for _, reading := range s.Node.Uses.Texts {
		if reading.After || reading.List {
			continue
		}
		text, err := s.Render(reading.Template)
		if err == nil && text != "" {
			texts = append(texts, text)
		} else if readsAtOnce && !slices.ContainsFunc(reading.Refs(), readsEnvironment) {
			fault = cmp.Or(fault, err)
		}
	}
	if step.API != nil {
		if request, err := apiRequest(s, step.API); err == nil {
			return showRequest(request), fault
		}
	} else if prompts {
		if prompt, err := promptOf(s); err == nil {
			return prompt, fault
		}
	}
	return strings.Join(texts, "\n"), fault
}

// readsEnvironment reports a reference that a stubbed step does without.
func readsEnvironment(ref *template.Ref) bool {
	return ref.Source == template.Env || ref.Source == template.Secret
}
