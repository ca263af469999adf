package steps

import (
	"cmp"
	"context"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
)

func (*Steps) runFail(_ context.Context, s *executor.Scope) (string, error) {
	written := s.Node.Step.Fail.Template
	message, err := s.Render(written)
	if err != nil {
		return "", err
	}
	return "", &executor.Permanent{Err: &event.CodedError{Code: event.Verdict, Text: cmp.Or(strings.TrimSpace(message), written.Source)}}
}
