package steps

import (
	"context"
	"slices"
	"strings"

	"braidrun/pkg/agent"
	"braidrun/pkg/executor"
	"braidrun/pkg/template"
	"braidrun/pkg/workflow"
)

// runAgent sends the step's input to its agent. The output is the last reply.
func (st *Steps) runAgent(ctx context.Context, s *executor.Scope) (string, error) {
	step := s.Node.Step
	prompt, err := promptOf(s)
	if err != nil {
		return "", err
	}
	if s.Input(prompt); strings.TrimSpace(prompt) == "" {
		s.Warn("the input is empty once its references are filled in")
	}
	q := agent.Question{Prompt: prompt, Session: true}
	if step.Structured != nil {
		if q.Schema, err = st.schema(step.Structured); err != nil {
			return "", err
		}
		q.AllowEmpty = !step.Structured.FailOnEmpty
	}
	return st.ask(ctx, s, step.Agent.Text, q)
}

// promptOf returns the rendered input. Each of parallel.tasks is a prompt itself, unless the input has a place for it.
func promptOf(s *executor.Scope) (string, error) {
	step := s.Node.Step
	if step.Parallel != nil && !slices.ContainsFunc(step.Input.Refs(), isTask) {
		task, _ := s.Var(workflow.TaskVariable)
		return task, nil
	}
	return s.Render(step.Input)
}

func isTask(ref *template.Ref) bool {
	rest, ok := strings.CutPrefix(ref.Name, workflow.TaskVariable)
	return ok && (ref.Source == template.Bare || ref.Source == template.Variable) && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
