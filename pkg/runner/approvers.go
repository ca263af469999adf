package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"braidrun/pkg/executor"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// answer passes the gates that --approve names, and asks about the others if there is anyone to ask.
func (run *Run) answer(ctx context.Context, q executor.Question) (*event.Decision, error) {
	v := run.verdict()
	decided := v != nil && v.path == q.Path && q.Repeated
	if !decided && !slices.Contains(run.Approve, q.Step) && !slices.Contains(run.Approve, q.Path) {
		if run.Approver == nil {
			return nil, nil
		}
		return run.Approver(ctx, q)
	}
	if !decided && run.By == "" && run.mocked() && !run.Send { // a rehearsal publishes nothing, so it needs no one's word
		return &event.Decision{Approved: true, By: event.ByFlag}, nil
	}
	// Decide has checked its own answer, unless an earlier release recorded the question without its terms.
	name, err := run.Signer(q)
	if err != nil {
		return nil, err
	}
	decision := event.Decision{Approved: true, By: cmp.Or(run.By, event.ByFlag)}
	if decided {
		decision = v.Decision
		v.given.Store(true)
	}
	if len(q.Approvers) > 0 {
		decision.By = name
	}
	return &decision, nil
}

// Signer returns the name of whoever answers, as the gate spells it. If the gate lists only others, the error is an *event.Pause.
func (s *Settings) Signer(q executor.Question) (string, error) {
	name, admitted := q.Admit(cmp.Or(s.By, s.User))
	if !admitted {
		return "", &event.Pause{Reason: event.ForApproval, Step: q.Path, Detail: notListed(q.Path, q.Terms, name).Error()}
	}
	return name, nil
}

// checkApprover refuses someone whom the gate at path does not list, before the run goes on.
func checkApprover(record store.Record, path, by string) error {
	var terms event.Terms
	err := record.Read(func(e *event.Event) error {
		if e.Type == event.ApprovalAsked && e.Path == path {
			terms = e.Terms
		}
		return nil
	})
	if _, admitted := terms.Admit(by); err == nil && !admitted {
		return notListed(path, terms, by)
	}
	return err
}

func notListed(path string, terms event.Terms, by string) error {
	return fmt.Errorf("%s can be answered only by %s, not by %s; say who you are with --by NAME",
		path, workflow.OneOf(terms.Approvers), cmp.Or(by, "someone with no name"))
}
