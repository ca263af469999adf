package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/workflow"
)

// Question is an approval gate that has been reached.
type Question struct {
	Path, Step string
	Message    string // masked
	event.Terms
	// Repeated says that an earlier attempt at the run showed this very question.
	Repeated bool
}

// Approver answers a gate. With no decision and no error, the run pauses there.
type Approver func(ctx context.Context, q Question) (*event.Decision, error)

// approve returns nil once the gate is passed. A decision holds only for what it was given on: the
// message, the step, and the work before it.
func (s *Scope) approve(ctx context.Context, a *workflow.Approval) error {
	message, err := s.Render(a.Message)
	if err != nil {
		return err
	}
	x := s.frame.x
	hash := s.work.Gate(message)
	g, known := s.frame.record.gate(s.Path)
	repeated := known && keys.SameGate(hash, g.hash)
	if !repeated {
		if g.decision != nil {
			s.Notice("the earlier decision is void: what it was given on has changed")
		}
		g = gate{asked: time.Now()}
	}
	if g.decision == nil {
		terms, patience := event.Terms{Approvers: workflow.Texts(a.Approvers)}, a.Patience()
		if patience > 0 {
			terms.Expires = g.asked.Add(patience).UTC()
		}
		s.Emit(event.Event{Type: event.ApprovalAsked, Text: message, Hash: hash, Terms: terms})
		q := Question{s.Path, s.Node.Name, x.Events.Secrets.Masked(message), terms, repeated}
		g.decision, err = s.ask(ctx, q, patience)
		if _, waits := errors.AsType[*event.Pause](err); waits && !a.Notify.Blank() {
			s.announce(ctx, a.Notify.Text, q, hash)
		}
		if err != nil {
			return err
		}
		s.Emit(event.Event{Type: event.ApprovalDecided, Decision: g.decision, Hash: hash})
	} else if !g.decision.Approved {
		s.Emit(event.Event{Type: event.Notice, Code: event.RejectionStands, Text: "the rejection stands; to ask again, resume with --from " + s.Path})
	}
	return s.applyDecision(g.decision)
}

func (s *Scope) ask(ctx context.Context, q Question, patience time.Duration) (*event.Decision, error) {
	s.release()
	defer holdLimits(ctx)()
	if patience > 0 {
		var cancel context.CancelFunc
		expired := &Permanent{fmt.Errorf("the approval expired: no one answered within %s", patience)}
		ctx, cancel = context.WithDeadlineCause(ctx, q.Expires, expired)
		defer cancel()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if ask := s.frame.x.Ask; ask != nil {
		if decision, err := ask(ctx, q); decision != nil || err != nil {
			return decision, err
		}
	}
	return nil, &event.Pause{Reason: event.ForApproval, Step: s.Path, Detail: "it needs approval"}
}

// announce sends a question to a channel once, however often the run pauses at it.
func (s *Scope) announce(ctx context.Context, channel string, q Question, hash string) {
	x := s.frame.x
	heading := wording.Join(" from ", s.Workflow().Name+": "+q.Path+" needs approval", strings.Join(q.Approvers, " or "))
	if !q.Expires.IsZero() {
		heading += ", by " + q.Expires.Local().Format("2006-01-02 15:04:05 MST")
	}
	message := wording.Join("\n", heading, strings.TrimSpace(q.Message))
	if x.HowToAnswer != nil {
		message = wording.Join("\n", message, x.HowToAnswer(q))
	}
	s.Send(ctx, "notify approval", hash, channel, message)
}

// applyDecision sets a decision's variables, and returns the error of a rejection.
func (s *Scope) applyDecision(d *event.Decision) error {
	word := "rejected"
	if d.Approved {
		word = "approved"
	}
	decision, comment, count := workflow.DecisionVariables(s.Node.Step.Name.Text)
	for i := range decision {
		s.SetVar(decision[i], word)
		s.SetVar(comment[i], d.Comment)
		s.SetVar(count[i], "0") // it counts reviewable_actions, which only the hosted service has
	}
	if d.Approved {
		return nil
	}
	if d.By != "" {
		word += " by " + d.By
	}
	if d.Comment != "" {
		word += ": " + d.Comment
	}
	return &Permanent{errors.New(word)}
}
