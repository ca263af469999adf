package steps

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/steps/fetch"
	"braidrun/pkg/workflow"
)

func (*Steps) runResponse(_ context.Context, s *executor.Scope) (string, error) {
	given := s.Node.Step.Response
	status, err := renderWhole(s, "status", given.Status, 200, 599)
	if err != nil {
		return "", err
	}
	header, err := renderHeaders(given.Headers, s.Render)
	if err != nil {
		return "", err
	}
	body, err := renderData(s, given.Body, s.Render)
	if err != nil {
		return "", err
	}
	response := event.Response{Status: status, Headers: make(map[string]string, len(header))}
	for name, values := range header {
		response.Headers[name] = strings.Join(values, ", ")
	}
	s.Respond(response)
	return body, nil
}

func renderHeaders(headers workflow.Map[workflow.Template], render func(workflow.Template) (string, error)) (http.Header, error) {
	all := http.Header{}
	for _, entry := range headers {
		value, err := render(entry.Value)
		if err == nil {
			err = fetch.AddHeader(all, entry.Key.Text, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// renderWhole returns a whole number from least to most.
func renderWhole(s *executor.Scope, key string, n workflow.Number, least, most int) (int, error) {
	text, err := s.Render(n.Template)
	if err != nil {
		return 0, err
	}
	whole, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || whole < least || whole > most {
		return 0, fmt.Errorf("%s must be a whole number from %d to %d, not %s", key, least, most, s.Excerpt(text))
	}
	return whole, nil
}
