package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// recoverRuns takes up the runs that a server has accepted and that no process holds any more.
func (s *Server) recoverRuns() {
	entries, _ := os.ReadDir(s.folder.path(openRuns, "")) // without the folder, accept fails and says why
	var marks []fs.FileInfo
	for _, entry := range entries {
		if id := entry.Name(); s.queue.find(id) == nil && !s.unrecovered[id] {
			if mark, err := entry.Info(); err == nil {
				marks = append(marks, mark)
			}
		}
	}
	slices.SortStableFunc(marks, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, mark := range marks {
		id := mark.Name()
		err := s.folder.locked(openRuns, id, func() error { return s.recoverRun(id) })
		if _, full := errors.AsType[*refusal](err); full {
			return
		} else if err != nil && !errors.Is(err, store.ErrLive) {
			s.unrecovered[id] = true
			s.Log("run %s cannot be taken up: %s", id, describe(err))
		}
	}
}

func (s *Server) recoverRun(id string) error {
	mark, err := os.Stat(s.folder.path(openRuns, id))
	if err != nil {
		return nil // it has ended meanwhile
	}
	record, err := store.Get(s.Runner.StateDir, id)
	if errors.Is(err, store.ErrNotFound) {
		s.folder.unmark(id)
		return nil
	}
	if live, err := record.Live(); live || err != nil {
		return err
	}
	summary, err := record.Summary()
	if err != nil || s.catalog.flows()[summary.Workflow] == nil {
		return err // a workflow that is not served here may be another server's
	}
	last, err := readAttempt(record)
	if err != nil {
		return err
	}
	if end := last.Finished; end != nil && end.Code != event.ServerStopped {
		s.folder.unmark(id)
		return nil
	}
	if err := s.queue.reserve(ordinary, 0); err != nil {
		return err
	}
	run, err := s.reopen(record, last, int(mark.Size()))
	if run == nil {
		s.queue.release(0)
		return err
	}
	s.submit(newJob(run, syncFirstStep(run.Journal())), ordinary)
	return nil
}

// reopen returns a run that may go on, or nil. resumes is how often recovery has resumed it.
func (s *Server) reopen(record store.Record, last *attempt, resumes int) (*runner.Run, error) {
	run, err := s.Runner.Continue(runner.Resumption{Record: record})
	if err != nil || !last.began {
		return run, err
	}
	if why := last.obstacle(run.Workflow.Plan, resumes); why != "" {
		s.folder.unmark(record.ID)
		s.Log("run %s was interrupted, and waits for `%s` or its page: %s", record.ID, terminal.Command(s.stateDir, "resume", record.ID), why)
		return nil, run.Close()
	}
	if err := s.folder.mark(record.ID, "."); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	s.Log("run %s was interrupted, and is resumed", record.ID)
	return run, nil
}

// attempt is how far a run came.
type attempt struct {
	Finished *event.Event
	began    bool            // some step has started
	cutOff   map[string]bool // the paths that started and reached no end of their own
}

func readAttempt(record store.Record) (*attempt, error) {
	a := &attempt{cutOff: map[string]bool{}}
	return a, record.Read(func(e *event.Event) error {
		switch e.Type {
		case event.RunStarted:
			a.Finished = nil
		case event.RunFinished:
			a.Finished = e
		case event.StepStarted:
			a.began, a.cutOff[e.Path] = true, true
		case event.StepFinished:
			if e.Status != event.Cancelled {
				delete(a.cutOff, e.Path)
			}
		}
		return nil
	})
}

// obstacle says why an interrupted run must be left to a person, or returns "".
func (a *attempt) obstacle(p *plan.Plan, resumes int) string {
	switch recovery := p.Workflow.Recovery; {
	case recovery == nil || !recovery.AutoResume:
		return "the workflow does not set recovery.auto_resume_on_restart"
	case resumes >= recovery.MaxAttempts:
		return fmt.Sprintf("max_auto_resume_attempts is %d", recovery.MaxAttempts)
	}
	var unsafe []string
	for path := range a.cutOff {
		// A step that only waits, or holds other steps, does nothing that a second time could harm.
		if n, idempotent := locate(p, path); !idempotent && (n == nil || !n.Uses.Waits) {
			unsafe = append(unsafe, path)
		}
	}
	if unsafe == nil {
		return ""
	}
	return "the step " + slices.Min(unsafe) + " is not marked idempotent"
}

// locate returns the step that a path is, or is a part of, and whether it or one around it is idempotent.
func locate(top *plan.Plan, path string) (n *plan.Node, idempotent bool) {
	parent, plans := event.Parent(path), []*plan.Plan{top}
	if parent != "" {
		n, idempotent = locate(top, parent)
		if n == nil || strings.HasPrefix(path[len(parent):], "[") {
			return n, idempotent
		}
		plans = slices.Clone(n.Bodies)
		if n.Child != nil {
			plans = append(plans, n.Child)
		}
	}
	var found *plan.Node
	for _, p := range plans {
		for _, inner := range p.Nodes {
			// Two states of a machine may each have a step of one name; the one that can do harm counts.
			if event.Child(parent, inner.Name) == path && (found == nil || found.Step.Idempotent || found.Uses.Waits) {
				found = inner
			}
		}
	}
	if found == nil {
		return n, idempotent
	}
	return found, idempotent || found.Step.Idempotent
}
