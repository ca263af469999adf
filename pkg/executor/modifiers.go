package executor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// joiner stands between the outputs of items.
const joiner = "\n---\n"

func (s *Scope) renderAll(templates []workflow.Template) (texts []string, err error) {
	texts = make([]string, len(templates))
	for i, t := range templates {
		if texts[i], err = s.Render(t); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (s *Scope) aggregate(a *workflow.Aggregate) error {
	if a == nil {
		return nil
	}
	texts, err := s.renderAll(a.Sources)
	if err != nil {
		return err
	}
	byLength := func(a, b string) int { return utf8.RuneCountInString(a) - utf8.RuneCountInString(b) }
	var merged string
	switch a.Strategy {
	case "json_array":
		for i := range texts {
			texts[i] = jsontext.Quote(texts[i])
		}
		merged = jsontext.Array(texts)
	case "numbered_list":
		for i := range texts {
			texts[i] = strconv.Itoa(i+1) + ". " + texts[i]
		}
		merged = strings.Join(texts, "\n\n")
	case "pick_longest":
		merged = slices.MaxFunc(texts, byLength)
	case "pick_shortest":
		merged = slices.MinFunc(texts, byLength)
	default:
		merged = strings.Join(texts, a.Separator)
	}
	s.SetVar(a.OutputVariable.Text, merged)
	return nil
}

func (s *Scope) iterate(ctx context.Context, it *workflow.Iterate) (string, error) {
	source, err := s.Render(it.Source)
	if err != nil {
		return "", err
	}
	var items []string
	if it.Delimiter != "json_array" {
		if strings.Trim(it.Delimiter, "\n") == "" { // lines or paragraphs, however they end
			source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
		}
		for item := range strings.SplitSeq(source, it.Delimiter) {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
	} else if list, ok := jsontext.Items(source); ok || strings.TrimSpace(source) == "" {
		items = list
	} else {
		return "", fmt.Errorf("the source of iterate_over is not a JSON array: %s", s.Excerpt(source))
	}
	if it.MaxItems > 0 && len(items) > it.MaxItems {
		s.Notice("taking the first %d of %d items, as max_items says", it.MaxItems, len(items))
		items = items[:it.MaxItems]
	}
	each := Items{Count: len(items), Limit: 1, Private: true, Value: it.ItemVariable, Index: it.IndexVariable, Locals: func(i int) map[string]string {
		return map[string]string{it.ItemVariable: items[i], it.IndexVariable: strconv.Itoa(i), it.ItemVariable + "_total": strconv.Itoa(len(items))}
	}}
	if it.Parallel {
		each.Limit = it.MaxParallel
	}
	outputs, err := s.Each(ctx, each, func(ctx context.Context, item *Scope) (string, error) { return item.retry(ctx) })
	if err != nil {
		return "", err
	}
	output := strings.Join(outputs, joiner)
	s.SetVar(it.ResultsVariable, output)
	return output, nil
}

func (s *Scope) runTasks(ctx context.Context, p *workflow.Parallel) (string, error) {
	tasks, err := s.renderAll(p.Tasks)
	if err != nil {
		return "", err
	}
	each := Items{Count: len(tasks), Limit: p.MaxParallel, Private: true, Value: workflow.TaskVariable,
		Locals: func(i int) map[string]string { return map[string]string{workflow.TaskVariable: tasks[i]} }}
	outputs, err := s.Each(ctx, each, func(ctx context.Context, item *Scope) (string, error) { return item.retry(ctx) })
	if err != nil {
		return "", err
	}
	if !p.Aggregate {
		return outputs[len(outputs)-1], nil
	}
	return strings.Join(outputs, joiner), nil
}

func (s *Scope) repeat(ctx context.Context, p *workflow.Repeat) (output string, err error) {
	converged := s.Node.Step.Name.Text + workflow.ConvergedSuffix
	for i := range p.MaxIterations {
		output, err = s.Round(ctx, i, nil, func(ctx context.Context, round *Scope) (string, error) { return round.judged(ctx, p) })
		if err != nil {
			return "", err
		}
		if s.Test(p.Condition) || s.stopped {
			s.SetVar(converged, strconv.FormatBool(s.Test(p.Condition)))
			return output, nil
		}
	}
	s.SetVar(converged, "false")
	exhausted := fmt.Errorf("repeat_until ran out of its %d rounds: %s", p.MaxIterations, s.Explain(p.Condition))
	if p.OnExhausted == "fail" {
		s.Forget() // replaying the same rounds could only fail again
		return "", exhausted
	}
	s.Warn("%v", exhausted)
	return output, nil
}

// judged runs one round of a repeat_until, with its extracts and its verdict.
func (s *Scope) judged(ctx context.Context, p *workflow.Repeat) (string, error) {
	output, err := s.round(ctx)
	if err == nil {
		s.SetOutput("", output)
		err = s.extract(output)
	}
	if err != nil {
		return "", err
	}
	verdict := output
	if !p.EvaluateAgent.Blank() {
		verdict, err = s.Work(ctx, func(ctx context.Context) (string, error) {
			return Within(ctx, s.timeLimit(), func(ctx context.Context) (string, error) { return s.frame.x.Steps.Judge(ctx, s, output) })
		})
		if err != nil {
			return "", fmt.Errorf("the judge %s gave no verdict: %w", p.EvaluateAgent.Text, err)
		}
		s.SetOutput(workflow.VerdictSuffix, verdict)
	}
	if !p.ExtractVariable.Blank() {
		err = s.take(&workflow.Extract{Variable: p.ExtractVariable, Pattern: p.ExtractPattern}, verdict)
	}
	return output, err
}
