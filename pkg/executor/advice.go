package executor

import (
	"errors"
	"time"
)

// Advice is a kind's error with what the server said about another attempt. Unlike Permanent, it
// binds only the step's own retry: an attempt of a step around it may make another request.
type Advice struct {
	Err     error
	Useless bool          // the same request cannot succeed
	Wait    time.Duration // the least pause before it can
}

func (a *Advice) Error() string { return a.Err.Error() }

func (a *Advice) Unwrap() error { return a.Err }

// adviceIn returns the advice in an error of a step's own, or none.
func adviceIn(err error) Advice {
	advice, found := errors.AsType[*Advice](err)
	if _, nested := errors.AsType[*StepError](err); nested || !found {
		return Advice{}
	}
	return *advice
}
