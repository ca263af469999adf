package report

import (
	"math"
	"strconv"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
)

// Sequel is how a run that has stopped short can go on.
type Sequel struct {
	Command   string
	From      string  // the rejected gate, which must be asked again
	MaxCost   float64 // a higher cap for a run that has reached its own, else 0
	MaxTokens int64
	Capped    bool // it has reached a cap, which may be a server's and not its own
	// Prints says that the run writes rows or a file of results, which only the command does.
	Prints bool
}

// Sequel returns nil for a run that is going, has succeeded or waits at a gate, and for one that a fail step would only end again.
func (r *Run) Sequel() *Sequel {
	if r.Status == event.Succeeded || r.Status == event.Running || len(r.Gates()) > 0 ||
		r.State.Finished != nil && r.State.Finished.Code == event.Verdict {
		return nil
	}
	settings, _ := r.recalled()
	next, end := &Sequel{Prints: r.State.Run.Batch || settings.Output != ""}, r.State.Finished
	var flags []string
	switch {
	case end == nil:
	case end.Paused != nil && end.Paused.Reason == event.ForBudget:
		next.Capped = true
		if settings.MaxCost > 0 {
			next.MaxCost = math.Ceil(200*max(settings.MaxCost, r.Usage.CostUSD)) / 100
			flags = append(flags, "--max-cost", next.Dollars())
		}
		if settings.MaxTokens > 0 {
			next.MaxTokens = 2 * max(settings.MaxTokens, r.Usage.Input+r.Usage.Output)
			flags = append(flags, "--max-tokens", strconv.FormatInt(next.MaxTokens, 10))
		}
	case end.Cause != "" && event.Within(r.rejected, end.Cause):
		next.From = r.rejected
		flags = []string{"--from", r.rejected}
	}
	next.Command = r.Command("resume", flags...)
	return next
}

// Dollars writes MaxCost as its flag takes it.
func (s *Sequel) Dollars() string { return strconv.FormatFloat(s.MaxCost, 'f', -1, 64) }

// recalled returns the flags and the plan of the latest attempt, as far as they can be read.
func (r *Run) recalled() (runner.Settings, *plan.Plan) {
	if r.settings == nil {
		return runner.Settings{}, nil
	}
	return runner.Recalled(r.settings)
}

// Given returns the variables that the run was given, with secrets masked.
func (r *Run) Given() map[string]string {
	if r.settings == nil {
		return nil
	}
	return r.settings.Vars
}
