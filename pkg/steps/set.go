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
	values, members := make([]string, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		var err error
		if values[i], err = renderData(s, entry.Value, s.Render); err != nil {
			return "", err
		}
		members[i] = jsontext.Quote(entry.Key.Text) + ":" + embed(s, entry.Value.Template, values[i])
	}
	for i, entry := range entries {
		s.SetVar(entry.Key.Text, values[i])
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// renderData gives text as text, and a list or map as JSON. There, a reference that stands alone
// goes in as embed says; any other text is a string.
func renderData(s *executor.Scope, d workflow.Data, render func(workflow.Template) (string, error)) (string, error) {
	if d.Form == workflow.Text {
		return render(d.Template)
	}
	if d.Form < workflow.List {
		return d.Text, nil
	}
	return d.Encode(func(leaf workflow.Value) (string, error) {
		text, err := render(leaf.Template)
		if leaf.Template.Only() != nil {
			return embed(s, leaf.Template, text), err
		}
		return jsontext.Quote(text), err
	})
}

// embed returns, as JSON, the text that a template gave. A field taken by path keeps its type.
func embed(s *executor.Scope, t workflow.Template, text string) string {
	if ref := t.Only(); ref != nil && ref.AsText {
		return jsontext.Quote(text)
	} else if ref != nil {
		if raw, isField := s.Field(ref); isField {
			return raw
		}
	}
	return jsontext.Embed(text)
}
