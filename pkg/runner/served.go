package runner

import "braidrun/pkg/store"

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
