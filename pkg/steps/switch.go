package steps

import (
	"context"
	"strings"

	"braidrun/pkg/executor"
)

// runSwitch gives the name of the step that it chose, or nothing if no row holds.
func (*Steps) runSwitch(_ context.Context, s *executor.Scope) (chosen string, _ error) {
	var passed []string
	for _, row := range s.Node.Step.Switch.Rows {
		holds, err := s.Test(row.Condition)
		if err != nil {
			return "", err
		}
		if holds {
			chosen = row.Next.Text
			s.Choose(chosen)
			break
		}
		passed = append(passed, "not "+row.Next.Text+": "+s.Explain(row.Condition))
	}
	if passed != nil {
		s.Input(strings.Join(passed, "\n"))
	}
	return chosen, nil
}
