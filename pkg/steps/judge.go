package steps

import (
	"context"
	"slices"
	"strconv"

	"braidrun/pkg/executor"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
)

// Judge implements executor.Steps. The judge keeps its tools: the work may be in files.
func (st *Steps) Judge(ctx context.Context, s *executor.Scope, output string) (_ string, err error) {
	repeat := s.Node.Step.Repeat
	q := agent.Question{Suffix: workflow.VerdictSuffix}
	if repeat.EvaluatePrompt.Blank() {
		q.Prompt = judgePrompt(s.Node.Name, repeat, output)
	} else if q.Prompt, err = s.Render(repeat.EvaluatePrompt); err != nil {
		return "", err
	}
	if st.Models.Mocked() {
		q.Mock = passingVerdict(s, repeat)
	}
	ask := func(st *Steps, ctx context.Context, s *executor.Scope) (string, error) {
		return st.ask(ctx, s, repeat.EvaluateAgent.Text, q)
	}
	if st.Outbound.Offline { // a request of its tools fails a test, as that of any step does
		return st.runOrSkip(ctx, s, kind{run: ask})
	}
	return ask(st, ctx, s)
}

func judgePrompt(step string, repeat *workflow.Repeat, output string) string {
	form := ""
	if !repeat.ExtractVariable.Blank() {
		form = "Give your verdict once, on a line that matches this regular expression:\n" + repeat.ExtractPattern.Text
	}
	return agent.Paragraphs("Judge this output of the step "+strconv.Quote(step)+", and say what would make it better.", enclosed("output", output), form)
}

// passingVerdict makes up a verdict that ends the loop, from the values that its condition names.
// It is empty if there is none, as when the condition waits for something else.
func passingVerdict(s *executor.Scope, repeat *workflow.Repeat) string {
	own := s.Node.Name + workflow.VerdictSuffix
	label := llm.MockText(repeat.EvaluateAgent.Text, s.Path+workflow.VerdictSuffix)
	for _, comparison := range slices.Concat(repeat.Condition.Expr...) {
		if comparison.RightIsValue {
			comparison.Right, _ = s.Side(comparison.Right) // the test itself reports an error
		}
		values := []string{comparison.Right}
		if n, err := strconv.ParseFloat(comparison.Right, 64); err == nil {
			for _, change := range []float64{1, -1, 0.05, -0.05} {
				values = append(values, strconv.FormatFloat(n+change, 'f', -1, 32))
			}
		}
		for _, value := range append(values, "mock") {
			switch {
			case !comparison.Op.Holds(value, comparison.Right):
			case comparison.Left == own:
				return value
			case comparison.Left == repeat.ExtractVariable.Text:
				text := llm.Capturing(repeat.ExtractPattern.Text, value)
				for _, verdict := range []string{label + "\n" + text, text} {
					if got, _, _ := repeat.ExtractPattern.Find(verdict); got == value {
						return verdict
					}
				}
			}
		}
	}
	return ""
}
