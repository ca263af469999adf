package steps

import (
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
)

// runStub gives a stub's output as the step's, with all that the step would have set or chosen by it.
func runStub(s *executor.Scope, stub executor.Stub) (string, error) {
	s.Input(stubInput(s))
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

// stubInput returns the step's texts that hold references, rendered: what it would have been given.
func stubInput(s *executor.Scope) string {
	var texts []string
	for _, reading := range s.Node.Uses.Texts {
		if reading.After || reading.List {
			continue
		}
		if text, err := s.Render(reading.Template); err == nil && text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}
