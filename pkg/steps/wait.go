package steps

import (
	"context"
	"fmt"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/workflow"
)

func (*Steps) runWait(ctx context.Context, s *executor.Scope) (string, error) {
	text, err := s.Render(s.Node.Step.Wait.Template)
	if err != nil {
		return "", err
	}
	d, err := workflow.ParseDuration(text)
	if err != nil || d < 0 {
		return "", fmt.Errorf("%s is not a time to wait; %s", s.Excerpt(text), workflow.DurationHint)
	}
	s.Input(d.String())
	return "", backoff.Sleep(ctx, d)
}
