package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/outbound"
	"braidrun/pkg/workflow"
)

// notify sends the messages of a step that has ended. It runs in the step's goroutine, so a slow
// channel holds up only what follows the step.
func (s *Scope) notify(ctx context.Context) {
	r := s.ended
	if r.status == event.Failed {
		s.setFailure(s.Node.Name, r.err)
	}
	s.notifyAll(ctx, "own", s.actions())
	if r.status == event.Failed && s.frame.isWorkflow() {
		s.notifyAll(ctx, "on_error", s.Workflow().OnError())
	}
}

func (s *Scope) notifyAll(ctx context.Context, list string, actions []*workflow.Action) {
	actions, _ = untilStop(actions)
	for i, a := range actions {
		if a.Notify.Blank() && a.Message.Blank() {
			continue
		}
		message, err := s.Render(a.Message)
		message = cmp.Or(message, s.headline())
		switch {
		case err != nil:
			s.noteUnsent(cmp.Or(a.Notify.Text, "the log"), a.Message.Source, err)
		case a.Notify.Blank():
			s.Notice("%s", message)
		default:
			withheld := s.Send(ctx, fmt.Sprintf("notify %s %d", list, i), s.ended.token, a.Notify.Text, message)
			if withheld {
				s.Withhold()
			}
		}
	}
}

// ErrNoChannel is what Steps.Notify wraps for a channel that no one has set up.
var ErrNoChannel = errors.New("the channel is not set up")

// Send sends a message to a channel, unless the record says that it was delivered: name and inputs
// are as for Once. A rehearsal prints it, and reports it withheld. If it cannot be delivered, the
// other steps go on and the run fails at its end, so that a resume sends it.
func (s *Scope) Send(ctx context.Context, name, inputs, channel, message string) (withheld bool) {
	x := s.frame.x
	s.release()
	ctx, stop := s.shield(ctx)
	defer stop()
	_, err := s.Once(name, inputs, func() (string, error) {
		return "", x.Steps.Notify(ctx, s, channel, x.Events.Secrets.Masked(message))
	})
	_, withheld = errors.AsType[*outbound.Withheld](err)
	switch {
	case withheld:
		s.Emit(event.Event{Type: event.Notice, Code: event.MessageWithheld, Name: channel, Output: message,
			Text: fmt.Sprintf("the message to %s, which a rehearsal sends only with --send: %s", channel, message)})
	case errors.Is(err, ErrNoChannel):
		s.Warn("the message to %s was not sent (%v): %s", channel, err, message)
	case err != nil:
		s.noteUnsent(channel, message, err)
	}
	return withheld
}

func (s *Scope) noteUnsent(channel, message string, err error) {
	s.Warn("the message to %s was not sent (%v): %s", channel, err, message)
	s.frame.unsent.CompareAndSwap(nil, &Permanent{fmt.Errorf("a message to %s was not sent: %w", channel, err)})
}

// Withhold notes that a rehearsal kept back something that the step would have sent. A resume that
// may send then enters the work around the step again.
func (s *Scope) Withhold() { s.work.Withhold() }

// headline is the message of a notify that gives none.
func (s *Scope) headline() string {
	text := s.Workflow().Name + ":"
	if s.Node.Name != "" {
		text += fmt.Sprintf(" step %s %s", s.Node.Name, s.ended.status)
	}
	if s.ended.status == event.Failed {
		text += ":"
	}
	if s.ended.status != event.Succeeded {
		text += " " + s.locals[workflow.ErrorVariable]
	}
	return text
}
