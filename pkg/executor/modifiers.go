package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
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

// Split cuts text into items at a delimiter, trims them and drops the blank ones.
func Split(text, delimiter string) (items []string) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.Trim(delimiter, "\n") == "" { // lines or paragraphs, however they end
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	for item := range strings.SplitSeq(text, delimiter) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (s *Scope) iterate(ctx context.Context, it *workflow.Iterate) (string, error) {
	source, err := s.Render(it.Source)
	if err != nil {
		return "", err
	}
	var items []string
	if it.Delimiter != "json_array" {
		items = Split(source, it.Delimiter)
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
		// After a miss, the next round reads what the first one did.
		maps.DeleteFunc(s.vars, func(_ string, v variable) bool { return v.miss != "" })
		output, err = s.Round(ctx, i, nil, func(ctx context.Context, round *Scope) (string, error) { return round.judged(ctx, p) })
		if err != nil {
			return "", err
		}
		done, err := s.converged(p.Condition)
		if err != nil {
			s.Forget() // replaying the same rounds could only fail again
			return output, err
		}
		if done || s.stopped {
			s.SetVar(converged, strconv.FormatBool(done))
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

// converged tests a repeat_until. An alternative that reads what this round's extract missed does
// not hold, so a miss means another round.
func (s *Scope) converged(c *workflow.Condition) (bool, error) {
	for i := range c.Expr {
		holds, err := c.Expr[i : i+1].Eval(s.Side)
		if miss, ok := errors.AsType[*missError](err); ok && s.vars[miss.name].miss != "" {
			continue
		}
		if holds || err != nil {
			return holds, undecided(c, err)
		}
	}
	return false, nil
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
	verdict, suffix := output, ""
	if !p.EvaluateAgent.Blank() {
		verdict, err = s.Work(ctx, func(ctx context.Context) (string, error) {
			return Within(ctx, s.timeLimit(), func(ctx context.Context) (string, error) { return s.frame.x.Steps.Judge(ctx, s, output) })
		})
		if err != nil {
			return "", fmt.Errorf("the judge %s gave no verdict: %w", p.EvaluateAgent.Text, err)
		}
		suffix = workflow.VerdictSuffix
		s.SetOutput(suffix, verdict)
	}
	if !p.ExtractVariable.Blank() {
		err = s.take(&workflow.Extract{Variable: p.ExtractVariable, Pattern: p.ExtractPattern}, verdict, suffix)
	}
	return output, err
}
