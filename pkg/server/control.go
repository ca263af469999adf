package server

import (
	"context"
	"errors"
	"net/http"
	"sync"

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

func (s *Server) loadRun(id string) (*report.Run, error) {
	record, err := s.record(id)
	if err != nil {
		return nil, err
	}
	return report.Load(record)
}

// runAnswer is the object of `run --json`, with the questions that the run waits on.
type runAnswer struct {
	*event.Result
	Approvals []approval `json:"approvals,omitempty"`
}

type approval struct {
	Step    string `json:"step"`
	Message string `json:"message"`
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
		answer.Approvals = append(answer.Approvals, approval{gate.Path, gate.Message})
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

// decideRun answers once the run has ended or paused again, or with "Prefer: respond-async" once
// the decision is recorded.
func (s *Server) decideRun(approved bool) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		fields, err := s.readFields(w, r, false)
		if err == nil {
			err = onlyFields(fields, "step", "by", "comment")
		}
		if err != nil {
			return err
		}
		j, err := s.decide(r.Context(), r.PathValue("run"), fields, approved)
		switch {
		case err != nil:
			return err
		case says(r, "Prefer", "respond-async"):
			return s.writeRun(w, r, http.StatusAccepted)
		case j.await(r.Context()):
			return s.getRun(w, r)
		}
		return nil
	}
}

// decide returns once a decision is on disk. fields may hold step, by, comment, and shown: the
// digest of the message that the person saw.
func (s *Server) decide(ctx context.Context, id string, fields map[string]string, approved bool) (*job, error) {
	// A record reads as paused a moment before its job has let go of it.
	if j := s.queue.find(id); j != nil && !j.awaitBriefly(ctx) {
		return nil, refuse(http.StatusConflict, "run %s is still going; it can be answered once it has paused", id)
	}
	run, err := s.loadRun(id)
	if err != nil {
		return nil, err
	}
	step, err := chooseGate(run, fields)
	if err != nil {
		return nil, err
	}
	decision := event.Decision{Approved: approved, By: fields["by"], Comment: fields["comment"]}
	taken := make(chan struct{})
	note := sync.OnceFunc(func() { close(taken) })
	j, err := s.goOn(func() (*runner.Run, error) {
		return s.Runner.Decide(runner.Resumption{Record: run.Record}, step, decision)
	}, func(e *event.Event) error {
		if e.Type == event.ApprovalDecided {
			note()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	select {
	case <-taken:
	case <-j.done:
	}
	select {
	case <-taken:
		return j, nil
	default:
		return nil, refuse(http.StatusConflict, "the answer was not taken: the gate has expired, or what it showed has changed; run %s is now %s",
			id, j.state.Status)
	}
}

// chooseGate returns the step that a decision is about. It need not be named if only one waits.
func chooseGate(run *report.Run, fields map[string]string) (string, error) {
	step, gates := fields["step"], run.Gates()
	if shown := fields["shown"]; shown != "" {
		for _, gate := range gates {
			if digest(gate.Path, gate.Message) == shown {
				return gate.Path, nil
			}
		}
		return "", refuse(http.StatusConflict, "the question has been answered or has changed since the page was loaded; look at the run again")
	}
	switch {
	case step != "":
		return step, nil
	case len(gates) == 0:
		return "", refuse(http.StatusConflict, "no step of run %s is waiting for approval: its status is %s", run.ID, run.Status)
	case len(gates) > 1:
		return "", refuse(http.StatusBadRequest, `%d steps are waiting; name one, such as {"step": %q}`, len(gates), gates[0].Path)
	}
	return gates[0].Path, nil
}
