// Package backoff computes and sleeps the pauses between attempts.
package backoff

import (
	"context"
	"math"
	"time"
)

// Growth is how the pause changes from one attempt to the next.
type Growth string

// The growths. Anything else counts as Exponential.
const (
	Constant    Growth = "constant"
	Linear      Growth = "linear"
	Exponential Growth = "exponential"
)

// Policy is a series of pauses.
type Policy struct {
	Growth       Growth
	Initial, Max time.Duration
}

// After returns the pause after failed attempt n, counted from 1.
func (p Policy) After(n int) time.Duration {
	factor := math.Exp2(float64(min(n-1, 62)))
	switch p.Growth {
	case Constant:
		factor = 1
	case Linear:
		factor = float64(n)
	}
	if pause := float64(p.Initial) * factor; pause < float64(p.Max) {
		return time.Duration(pause)
	}
	return p.Max
}

// Sleep waits for d, or returns the cause of ctx ending first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
