package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"braidrun/pkg/event"
	"braidrun/pkg/report"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

func (s *Server) record(id string) (store.Record, error) {
	record, err := store.Get(s.Runner.StateDir, id)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, "there is no run %.100q", id)
	}
	return record, err
}

func (s *Server) loadRun(id string, wanted ...string) (*report.Run, error) {
	record, err := s.record(id)
	if err != nil {
		return nil, err
	}
	run, err := report.Load(record, wanted...)
	if err == nil {
		run.StateDir = s.stateDir // the reader's shell may be anywhere
	}
	return run, err
}

// runAnswer is the object of `run --json`, with the questions that the run waits on.
type runAnswer struct {
	*event.Result
	Approvals []approval `json:"approvals,omitempty"`
}

type approval struct {
	Step    string `json:"step"`
	Message string `json:"message"`
	event.Terms
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request) error {
	return s.writeRun(w, r, http.StatusOK)
}

func (s *Server) writeRun(w http.ResponseWriter, r *http.Request, status int) error {
	run, err := s.loadRun(r.PathValue("run"))
	if err != nil {
		return err
	}
	answer := runAnswer{Result: run.Result()}
	for _, gate := range run.Gates() {
		answer.Approvals = append(answer.Approvals, approval{gate.Path, gate.Message, gate.Terms})
	}
	return writeJSON(w, status, answer)
}

func (s *Server) cancelRun(w http.ResponseWriter, r *http.Request) error {
	if err := s.cancel(r.Context(), r.PathValue("run")); err != nil {
		return err
	}
	return s.getRun(w, r)
}

// cancel returns once a run has been stopped, and its clean-up steps have run.
func (s *Server) cancel(ctx context.Context, id string) error {
	record, err := s.record(id)
	if err != nil {
		return err
	}
	j := s.queue.find(id)
	if j != nil {
		j.cancel(runner.ErrCancelled)
		if !j.await(ctx) {
			return nil
		}
	}
	// A job may have paused just before it was told to stop.
	if j == nil || j.state.Status == event.Paused {
		j, err = s.goOn(func() (*runner.Run, error) { return s.Runner.Cancel(ctx, runner.Resumption{Record: record}) })
		if err != nil || j != nil && !j.await(ctx) {
			return err
		}
	}
	s.index.Touch(id)
	summary, err := record.Summary()
	if err == nil && summary.Status != event.Cancelled {
		return refuse(http.StatusConflict, "run %s could not be cancelled: its status is %s", id, summary.Status)
	}
	return err
}

// goOn starts the run that reopen returns, if any, ahead of the queue.
func (s *Server) goOn(reopen func() (*runner.Run, error), sinks ...event.Sink) (*job, error) {
	if err := s.queue.reserve(urgent, 0); err != nil {
		return nil, err
	}
	run, err := reopen()
	if err != nil {
		err = refuse(http.StatusConflict, "%s", describe(err)) // only those who are signed in come this far
	} else if run != nil && run.Served {
		if err = s.folder.mark(run.ID, ""); err != nil {
			err = errors.Join(err, run.Close())
		}
	}
	if err != nil || run == nil {
		s.queue.release(0)
		return nil, err
	}
	j := newJob(run, sinks...)
	s.submit(j, urgent)
	return j, nil
}

// resume goes on with a run as its page offers to. fields may hold higher caps.
func (s *Server) resume(id string, fields map[string]string) (*job, error) {
	run, err := s.loadRun(id)
	if err != nil {
		return nil, err
	}
	next := run.Sequel()
	if next == nil || next.Prints || s.queue.find(id) != nil {
		return nil, refuse(http.StatusConflict, "run %s cannot be resumed from here: its status is %s", id, run.Status)
	}
	if next.MaxCost > 0 {
		next.MaxCost, err = strconv.ParseFloat(fields["max_cost"], 64)
		if err != nil || !(next.MaxCost > run.Usage.CostUSD) {
			return nil, refuse(http.StatusBadRequest, "the new cap must be more than the %s that is spent", run.Usage.CostText())
		}
	}
	if spent := run.Usage.Input + run.Usage.Output; next.MaxTokens > 0 {
		next.MaxTokens, err = strconv.ParseInt(fields["max_tokens"], 10, 64)
		if err != nil || next.MaxTokens <= spent {
			return nil, refuse(http.StatusBadRequest, "the new cap must be more than the %d tokens that are spent", spent)
		}
	}
	request := runner.Resumption{Record: run.Record, Change: func(settings *runner.Settings) {
		settings.MaxCost, settings.MaxTokens = cmp.Or(next.MaxCost, settings.MaxCost), cmp.Or(next.MaxTokens, settings.MaxTokens)
		settings.Public = false // from here on, it is no stranger who spends
	}}
	if next.From != "" {
		request.From = []string{next.From}
	}
	return s.goOn(func() (*runner.Run, error) { return s.Runner.Resume(request) })
}
