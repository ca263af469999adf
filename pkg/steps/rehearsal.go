package steps

import (
	"context"
	"errors"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/outbound"
)

// runOrSkip runs a kind, and skips the step if a rehearsal withholds a request that it needs.
func (st *Steps) runOrSkip(ctx context.Context, s *executor.Scope, k kind) (string, error) {
	if !st.Outbound.Rehearsal {
		return k.run(st, ctx, s)
	}
	if k.requests {
		watched, stop := outbound.Watch(ctx)
		defer stop()
		ctx = watched
	}
	output, err := k.run(st, ctx, s)
	if withheld, ok := errors.AsType[*outbound.Withheld](errors.Join(context.Cause(ctx), err)); ok {
		s.Withhold()
		return "", &executor.Skip{Reason: withheld.Error()}
	}
	return output, err
}
