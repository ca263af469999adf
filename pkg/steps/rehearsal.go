package steps

import (
	"context"
	"errors"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/outbound"
)

// runOrSkip runs a kind, and skips the step if a rehearsal withholds a request that it needs.
// In a test, any request fails the step.
func (st *Steps) runOrSkip(ctx context.Context, s *executor.Scope, k kind) (string, error) {
	if !st.Outbound.Rehearsal {
		return k.run(st, ctx, s)
	}
	if k.requests || st.Outbound.Offline {
		watched, stop := outbound.Watch(ctx)
		defer stop()
		ctx = watched
	}
	output, err := k.run(st, ctx, s)
	if withheld, ok := errors.AsType[*outbound.Withheld](errors.Join(context.Cause(ctx), err)); ok {
		s.Withhold()
		if st.Outbound.Offline {
			s.Emit(event.Event{Type: event.Notice, Code: event.RequestWithheld, Text: withheld.Error()})
			return "", &executor.Permanent{Err: errors.New(withheld.Error())} // as text, or each step around it would report it too
		}
		return "", &executor.Skip{Reason: withheld.Error()}
	}
	return output, err
}
