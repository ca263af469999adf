package runner

import (
	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/store"
)

// Getenv returns the environment that a run with these env files would have.
func (r *Runner) Getenv(files []string) (func(name string) string, error) {
	env, err := r.environment(files)
	if err != nil {
		return nil, err
	}
	return env.get, nil
}

// Continue is Resume with the workflow that was recorded, whatever its file holds now. Only what
// never ended is run: a step that failed stays failed.
func (r *Runner) Continue(req Resumption) (*Run, error) {
	return r.reopen(req, func(state *resumed) error {
		state.keep = true
		return nil
	})
}

// Journal returns the open record, for a caller that holds a run back before Execute. It is nil
// with NoRecord.
func (run *Run) Journal() *store.Run { return run.record }

// Environment returns the same as NAME=value entries.
func (r *Runner) Environment(files []string) ([]string, error) {
	env, err := r.environment(files)
	if err != nil {
		return nil, err
	}
	return env.list, nil
}

// Masked returns a text with the run's secrets hidden.
func (run *Run) Masked(text string) string { return run.env.secrets.Masked(text) }

// Recalled returns, for display, the flags and the plan that a store.Settings event holds. The plan
// is nil if the workflow cannot be read with its secrets masked.
func Recalled(e *event.Event) (Settings, *plan.Plan) {
	s, err := readSaved("", e)
	if err != nil {
		return Settings{}, nil
	}
	return s.Settings, s.maskedPlan()
}
