package steps

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/condition"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsoncheck"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
)

// runEvaluator gives {METRIC: {score, reason}}, and sets a variable to each score.
func (st *Steps) runEvaluator(ctx context.Context, s *executor.Scope) (string, error) {
	evaluator := s.Node.Step.Evaluator
	input, err := s.Render(evaluator.Input)
	if err != nil {
		return "", err
	}
	warnIfBlank(s, input)
	card := scorecard(evaluator.Metrics)
	q := agent.Question{Prompt: card.prompt(input), Decision: true, Check: card.read, Mock: card.mock()}
	if q.Schema, err = st.compiled(card.schema()); err != nil {
		return "", err
	}
	s.Input(q.Prompt)
	output, err := st.ask(ctx, s, evaluator.Agent.Text, q)
	if err != nil {
		return "", err
	}
	for name, mark := range gjson.Parse(output).ForEach {
		s.SetVar(name.Str, mark.Get("score").Raw)
	}
	return output, nil
}

type scorecard []*workflow.Metric

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func span(m *workflow.Metric) string { return "from " + decimal(m.Min) + " to " + decimal(m.Max) }

func (card scorecard) prompt(input string) string {
	lines := make([]string, len(card))
	for i, m := range card {
		lines[i] = entry(m.Name.Text+" ("+span(m)+")", strings.TrimSpace(m.Description))
	}
	return agent.Paragraphs("Score the input on each of these metrics, with a short reason for each score.", strings.Join(lines, "\n"), enclosed("input", input))
}

// object returns a JSON object with a member for each metric.
func (card scorecard) object(value func(*workflow.Metric) string) string {
	members := make([]string, len(card))
	for i, m := range card {
		members[i] = jsontext.Quote(m.Name.Text) + ":" + value(m)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// schema puts the reason first, so that a model gives the score after it has thought.
func (card scorecard) schema() string {
	const object = `{"type":"object","properties":%s,"required":%s,"additionalProperties":false}`
	var names []string
	properties := card.object(func(m *workflow.Metric) string {
		names = append(names, jsontext.Quote(m.Name.Text))
		return fmt.Sprintf(object, `{"reason":{"type":"string"},"score":{"type":"number","minimum":`+decimal(m.Min)+`,"maximum":`+decimal(m.Max)+`}}`,
			`["reason","score"]`)
	})
	return fmt.Sprintf(object, properties, jsontext.Array(names))
}

func mark(score float64, reason string) string {
	return `{"score":` + decimal(score) + `,"reason":` + jsontext.Quote(reason) + "}"
}

// mock gives top marks, so that a gate behind the step opens.
func (card scorecard) mock() string {
	return card.object(func(m *workflow.Metric) string { return mark(m.Max, "mock") })
}

// read takes more than the schema does: names in any case, and a score with no reason. A score that
// is missing or out of range is refused, never taken as 0.
func (card scorecard) read(reply string) (string, error) {
	return jsoncheck.Sole(reply, func(doc string) (string, error) {
		var faults []string
		output := card.object(func(m *workflow.Metric) string {
			text, err := readMark(m, gjson.Parse(doc))
			if err != nil {
				faults = append(faults, err.Error())
			}
			return text
		})
		if faults != nil {
			return "", errors.New(strings.Join(faults, "; "))
		}
		return output, nil
	})
}

func readMark(m *workflow.Metric, marks gjson.Result) (string, error) {
	var score, reason gjson.Result
	for name, value := range marks.ForEach {
		if strings.EqualFold(name.Str, m.Name.Text) {
			score = value
			if value.IsObject() {
				score, reason = value.Get("score"), value.Get("reason")
			}
		}
	}
	switch n := score.Float(); {
	case score.Type != gjson.Number && !condition.IsNumber(score.Str):
		return "", fmt.Errorf("it has no number as the score for %s", m.Name.Text)
	case n < m.Min || n > m.Max:
		return "", fmt.Errorf("the score for %s is %s, not %s", m.Name.Text, decimal(n), span(m))
	default:
		return mark(n, reason.String()), nil
	}
}
