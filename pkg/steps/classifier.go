package steps

import (
	"context"
	"errors"

	"braidrun/pkg/executor"
	"braidrun/pkg/steps/agent"
)

// runClassifier gives the category alone. The default stands in for an answer that names none,
// never for a model that gave no answer.
func (st *Steps) runClassifier(ctx context.Context, s *executor.Scope) (_ string, err error) {
	classifier := s.Node.Step.Classifier
	c := &choice{noun: "category"}
	for _, category := range classifier.Categories {
		c.offer(category.Name.Text, category.Description)
	}
	if c.input, err = s.Render(classifier.Input); err != nil {
		return "", err
	}
	if c.instructions, err = s.Render(classifier.Instructions); err != nil {
		return "", err
	}
	category, err := st.choose(ctx, s, classifier.Agent.Text, c)
	if unusable, ok := errors.AsType[*agent.Unusable](err); ok && unusable.Reply != "" && !classifier.Default.Blank() {
		category = classifier.Default.Text
		s.Warn("taking the default_category, %s: the reply names no one category: %s", category, s.Excerpt(unusable.Reply))
	} else if err != nil {
		return "", err
	}
	s.SetVar(classifier.OutputVariable.Text, category)
	return category, nil
}
