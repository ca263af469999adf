package steps

import (
	"context"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// runSet renders every value before it sets any, so two variables can be swapped. The output is
// an object of what it set.
func (st *Steps) runSet(_ context.Context, s *executor.Scope) (string, error) {
	entries := s.Node.Step.Set.Values
	values := make([]string, len(entries))
	for i, entry := range entries {
		var err error
		if values[i], err = renderData(entry.Value, s.Render); err != nil {
			return "", err
		}
	}
	for i, entry := range entries {
		s.SetVar(entry.Key.Text, values[i])
		values[i] = jsontext.Quote(entry.Key.Text) + ":" + jsontext.Embed(values[i])
	}
	return "{" + strings.Join(values, ",") + "}", nil
}

// renderData gives text as text, and a list or map as JSON. There, a reference that stands alone
// and holds a JSON object or array is inserted as such; any other text is a string.
func renderData(d workflow.Data, render func(workflow.Template) (string, error)) (string, error) {
	if d.Form == workflow.Text {
		return render(d.Template)
	}
	if d.Form < workflow.List {
		return d.Text, nil
	}
	return d.Encode(func(leaf workflow.Value) (string, error) {
		text, err := render(leaf.Template)
		if leaf.Template.Only() != nil {
			return jsontext.Embed(text), err
		}
		return jsontext.Quote(text), err
	})
}
