package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// machine is one run of a state machine. Each visit to a state is a round whose output is the
// transition that it took, so a resume follows the same way without running any of it again.
type machine struct {
	*workflow.StateMachine
	prefix  string // of its variables
	history []string
}

func (*Steps) runStateMachine(ctx context.Context, s *executor.Scope) (string, error) {
	m := &machine{StateMachine: s.Node.Step.StateMachine, prefix: workflow.Word(s.Node.Name)}
	state, _ := m.States.Get(m.InitialState.Text) // the parser has refused unknown states
	s.SetVar(m.prefix+"_last_output", "")
	s.SetVar(m.prefix+"_last_error", "")
	if err := m.enter(s, state, 0); err != nil {
		return "", err
	}
	last, produced := "", false
	for {
		if !m.isFinal(state) && len(m.history) == m.MaxTransitions {
			s.Forget() // replaying the same visits could only fail again
			return "", fmt.Errorf("no final state was reached in %d transitions, the last being %s; raise max_transitions if it needs more",
				m.MaxTransitions, m.history[len(m.history)-1])
		}
		taken, err := s.Round(ctx, len(m.history), nil, func(ctx context.Context, visit *executor.Scope) (string, error) {
			return m.visit(ctx, visit, state)
		})
		if err != nil {
			return "", err
		}
		last, _ = s.Var(m.prefix + "_last_output")
		s.SetOutput("", last)
		failure, _ := s.Var(m.prefix + "_last_error")
		produced = produced || state.Step != nil && failure == ""
		i := slices.IndexFunc(state.Transitions, func(t *workflow.Transition) bool { return arrow(state, t) == taken })
		if i < 0 {
			break
		}
		m.history = append(m.history, taken)
		state, _ = m.States.Get(state.Transitions[i].Target.Text)
	}
	s.SetVar(m.prefix+"_final_state", state.Name.Text)
	s.SetVar(m.prefix+"_transition_count", strconv.Itoa(len(m.history)))
	s.SetVar(m.prefix+"_history", strings.Join(m.history, " | "))
	if !produced {
		return "the state machine ended in the state " + state.Name.Text, nil
	}
	return last, nil
}

func arrow(from *workflow.State, t *workflow.Transition) string {
	return from.Name.Text + " --" + t.Event.Text + "--> " + t.Target.Text
}

func (m *machine) isFinal(state *workflow.State) bool {
	return slices.ContainsFunc(m.FinalStates, func(name workflow.Name) bool { return name.Text == state.Name.Text })
}

func (m *machine) enter(s *executor.Scope, state *workflow.State, transitions int) error {
	s.SetVar(m.prefix+"_current_state", state.Name.Text)
	s.SetVar(m.prefix+"_history_size", strconv.Itoa(transitions))
	return runActions(s, state.OnEnter)
}

// visit runs a state's step and leaves the state. It returns the transition, or nothing at the end.
func (m *machine) visit(ctx context.Context, s *executor.Scope, state *workflow.State) (string, error) {
	raised, failure := state.AutoEvent, error(nil)
	if state.Step != nil {
		outcome := m.runState(ctx, s, state)
		if outcome.Status == event.Paused || ctx.Err() != nil {
			return "", cmp.Or(outcome.Err, context.Cause(ctx))
		}
		raised, failure = state.SuccessEvent, outcome.Err
		if failure != nil {
			raised = state.FailureEvent
		}
	}
	if m.isFinal(state) {
		return "", failure
	}
	var passed []string
	for _, t := range state.Transitions {
		if t.Event.Text != raised {
			continue
		}
		holds, err := s.Test(t.Condition)
		if err != nil {
			s.Forget() // the same output could only fail again
			return "", errors.Join(failure, err)
		}
		if !holds {
			passed = append(passed, "; "+s.Explain(t.Condition))
			continue
		}
		if err := runActions(s, slices.Concat(state.OnExit, t.Actions)); err != nil {
			return "", err
		}
		target, _ := m.States.Get(t.Target.Text)
		return arrow(state, t), m.enter(s, target, len(m.history)+1)
	}
	if failure != nil {
		return "", failure
	}
	s.Forget() // the same output could only lead nowhere again
	return "", fmt.Errorf("no transition leaves the state %s on the event %q%s", state.Name.Text, raised, strings.Join(passed, ""))
}

func (m *machine) runState(ctx context.Context, s *executor.Scope, state *workflow.State) *executor.Outcome {
	i := slices.IndexFunc(s.Node.Bodies, func(body *plan.Plan) bool { return body.Nodes[0].Step == state.Step })
	outcome := s.RunBody(ctx, s.Node.Bodies[i])
	// A failed visit empties the state's output, or an earlier visit's would pass for it.
	s.SetOutput("."+state.Name.Text, outcome.Output)
	s.SetVar(workflow.StateOutputVariable(s.Node.Name, state.Name.Text), outcome.Output)
	if outcome.Err != nil {
		s.SetVar(m.prefix+"_last_error", outcome.Err.Error())
	} else {
		s.SetVar(m.prefix+"_last_error", "")
		s.SetVar(m.prefix+"_last_output", outcome.Output)
	}
	return outcome
}

func runActions(s *executor.Scope, actions []*workflow.Action) error {
	for _, a := range actions {
		switch a.Action {
		case "set_variable":
			value, err := s.Render(a.Value)
			if err != nil {
				return err
			}
			s.SetVar(a.Key.Text, value)
		case "log":
			message, err := s.Render(a.Message)
			if err != nil {
				return err
			}
			s.Log(message)
		}
	}
	return nil
}
