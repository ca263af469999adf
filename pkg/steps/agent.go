package steps

import (
	"context"
	"slices"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// runAgent sends the step's input to its agent. The output is the last reply.
func (st *Steps) runAgent(ctx context.Context, s *executor.Scope) (string, error) {
	prompt, err := promptOf(s)
	if err != nil {
		return "", err
	}
	s.Input(prompt)
	warnIfBlank(s, prompt)
	q, err := st.forOutput(s, prompt)
	if err != nil {
		return "", err
	}
	q.Session = true
	return st.ask(ctx, s, s.Node.Step.Agent.Text, q)
}

// forOutput returns the question whose answer is the step's output, which structured_output may shape.
func (st *Steps) forOutput(s *executor.Scope, prompt string) (q agent.Question, err error) {
	q.Prompt = prompt
	if structured := s.Node.Step.Structured; structured != nil {
		q.Schema, err = st.compiled(structured.JSON)
		q.AllowEmpty = !structured.FailOnEmpty
	}
	return q, err
}

// promptOf returns the rendered input. Each of parallel.tasks is a prompt itself, unless the input has a place for it.
func promptOf(s *executor.Scope) (string, error) {
	step := s.Node.Step
	if step.Parallel != nil && !slices.ContainsFunc(step.Message().Refs(), isTask) {
		task, _ := s.Var(workflow.TaskVariable)
		return task, nil
	}
	return s.Render(step.Message())
}

func isTask(ref *template.Ref) bool {
	rest, ok := strings.CutPrefix(ref.Name, workflow.TaskVariable)
	return ok && (ref.Source == template.Bare || ref.Source == template.Variable) && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
