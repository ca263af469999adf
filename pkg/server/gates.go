package server

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/report"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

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
		j, err := s.decide(r, fields, approved)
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
func (s *Server) decide(r *http.Request, fields map[string]string, approved bool) (*job, error) {
	id, who := r.PathValue("run"), s.whoIs(r)
	if who == nil {
		return nil, noToken() // the session has ended this moment
	}
	// A record reads as paused a moment before its job has let go of it.
	if j := s.queue.find(id); j != nil && !j.awaitBriefly(r.Context()) {
		return nil, refuse(http.StatusConflict, "run %s is still going; it can be answered once it has paused", id)
	}
	run, err := s.loadRun(id)
	if err != nil {
		return nil, err
	}
	gate, err := chooseGate(run, fields)
	if err != nil {
		return nil, err
	}
	decision := event.Decision{Approved: approved, Comment: fields["comment"]}
	if decision.By, err = s.signer(who, gate, strings.TrimSpace(fields["by"])); err != nil {
		return nil, err
	}
	vouched := func(settings *runner.Settings) { settings.By = who.Name } // a name that was only typed passes no list of approvers
	taken := make(chan struct{})
	note := sync.OnceFunc(func() { close(taken) })
	j, err := s.goOn(func() (*runner.Run, error) {
		return s.Runner.Decide(runner.Resumption{Record: run.Record, Change: vouched}, gate.Path, decision)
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

// shownDigest identifies a question as a page showed it.
func shownDigest(gate report.Gate) string { return digest(gate.Path, gate.Message) }

// chooseGate returns the gate that a decision is about. It need not be named if only one waits.
func chooseGate(run *report.Run, fields map[string]string) (report.Gate, error) {
	step, shown, gates := fields["step"], fields["shown"], run.Gates()
	if i := slices.IndexFunc(gates, func(g report.Gate) bool {
		return shown != "" && shownDigest(g) == shown || shown == "" && g.Path == step
	}); i >= 0 {
		return gates[i], nil
	}
	named := slices.DeleteFunc(slices.Clone(gates), func(g report.Gate) bool { return step != "" && !event.Names(step, g.Path) })
	var err error
	switch {
	case shown != "":
		err = refuse(http.StatusConflict, "the question has been answered or has changed since the page was loaded; look at the run again")
	case len(gates) == 0:
		err = refuse(http.StatusConflict, "no step of run %s is waiting for approval: its status is %s", run.ID, run.Status)
	case len(named) == 0:
		err = refuse(http.StatusConflict, "%.100q is not waiting for approval in run %s; %q is", step, run.ID, gates[0].Path)
	case len(named) > 1:
		err = refuse(http.StatusBadRequest, `%d steps are waiting; name one, such as {"step": %q}`, len(named), named[0].Path)
	default:
		return named[0], nil
	}
	return report.Gate{}, err
}

// expireGates goes on with each run whose gate has passed its deadline. The gate then fails, and its handlers run.
func (s *Server) expireGates() {
	if s.index.Refresh() != nil {
		return // the page of runs says why
	}
	acted, examined := map[string]time.Time{}, map[string]deadline{}
	for _, run := range s.index.Paused() {
		if s.catalog.flows()[run.Workflow] == nil { // it may be another server's
			continue
		}
		examined[run.ID] = s.deadlineOf(run)
		expires := examined[run.ID].at
		if expires.IsZero() || time.Now().Before(expires) || s.queue.find(run.ID) != nil {
			continue
		}
		acted[run.ID] = expires
		if s.expired[run.ID].Equal(expires) {
			continue
		}
		if err := s.folder.locked(openRuns, run.ID, func() error { return s.expire(run) }); err != nil {
			s.Log("a gate of run %s has expired, but the run cannot go on: %v", run.ID, err)
		}
	}
	s.expired, s.examined = acted, examined
}

// deadline is when the first gate expires of the attempt that began at started.
type deadline struct{ at, started time.Time }

// deadlineOf reads a record only if it names no deadline, and then once for each attempt.
func (s *Server) deadlineOf(paused store.Summary) deadline {
	found := deadline{paused.Expires, paused.Started}
	if !found.at.IsZero() {
		return found
	}
	if known, ok := s.examined[paused.ID]; ok && known.started.Equal(paused.Started) {
		return known
	}
	if run, err := report.Load(paused.Record); err == nil { // the page of runs says what is wrong with it
		found.at = run.FirstDeadline()
	}
	return found
}

func (s *Server) expire(run store.Summary) error {
	// Another process may have got to it first.
	if live, err := run.Live(); live || err != nil {
		return err
	}
	if now, err := run.Summary(); err != nil || now.Status != event.Paused || !now.Started.Equal(run.Started) {
		return err
	}
	_, err := s.goOn(func() (*runner.Run, error) { return s.Runner.Continue(runner.Resumption{Record: run.Record}) })
	return err
}
