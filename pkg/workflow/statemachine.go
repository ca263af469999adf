package workflow

import "braidrun/pkg/workflow/diag"

// StateMachine is an automaton inside one step.
type StateMachine struct {
	Place
	InitialState   Name        `key:"initial_state" is:"required" doc:"Where it starts"`
	FinalStates    []Name      `key:"final_states" doc:"Where it ends"`
	MaxTransitions int         `key:"max_transitions" default:"64" min:"1" doc:"Fail rather than take more transitions than this"`
	States         Map[*State] `key:"states" is:"required" min:"1" doc:"The states by name"`
}

// State is one state.
type State struct {
	Place
	Name         Name          `key:"name" is:"required" doc:"The same as the state's key"`
	OnEnter      []*Action     `key:"on_enter" doc:"Actions on entering"`
	Body         *StateBody    `key:"step" doc:"What the state runs"`
	AutoEvent    string        `key:"auto_event" default:"enter" doc:"The event of a state with no step"`
	SuccessEvent string        `key:"success_event" default:"complete" doc:"The event when its step succeeds"`
	FailureEvent string        `key:"failure_event" default:"error" doc:"The event when its step fails"`
	Transitions  []*Transition `key:"transitions" doc:"The first that matches is taken"`
	OnExit       []*Action     `key:"on_exit" doc:"Actions on leaving"`

	// Step is Body as a step named after the state, or nil.
	Step *Step
}

// StateBody is a step without a place in a graph.
type StateBody struct {
	Label string `key:"step" is:"inert"`
	Body
}

// Transition leads from one state to another.
type Transition struct {
	Event     Name       `key:"event" is:"required text" doc:"The event that it answers"`
	Condition *Condition `key:"condition" doc:"Take it only if this holds"`
	Target    Name       `key:"target" is:"required" doc:"The next state"`
	Actions   []*Action  `key:"actions" doc:"Actions on the way"`
}

// Check makes the state's step, and reports transitions that no event can take.
func (s *State) Check(r diag.Reporter) {
	events := []string{s.AutoEvent}
	if s.Body != nil {
		s.Step = &Step{Name: s.Name, Body: s.Body.Body, Unnamed: true}
		events = []string{s.SuccessEvent, s.FailureEvent}
	}
	checkStateActions(r, s.OnEnter)
	checkStateActions(r, s.OnExit)
	for _, t := range s.Transitions {
		checkStateActions(r, t.Actions)
		if event := t.Event.Text; !t.Event.Blank() && event != events[0] && event != events[len(events)-1] {
			r.Warnf(t.Event.Pos, diag.NoEffect, "this state never raises the event %q", event).Fix("use one of %s", OneOf(events))
		}
	}
}

// Check reports names that are no state's.
func (m *StateMachine) Check(r diag.Reporter) {
	names := m.States.Keys()
	Among(r, "a state", m.InitialState, names)
	for _, final := range m.FinalStates {
		Among(r, "a state", final, names)
	}
	if len(m.FinalStates) == 0 {
		r.Warnf(m.Pos, diag.MissingKey, "with no \"final_states\", the state machine can only fail")
	}
	for _, entry := range m.States {
		state := entry.Value
		if entry.Key.Blank() || state.Has("name") && state.Name.Text != entry.Key.Text {
			r.Errorf(state.At("name"), diag.Conflict, "the state's key %q and its name %q must be the same, and not blank", entry.Key.Text, state.Name.Text)
		}
		for _, t := range state.Transitions {
			Among(r, "a state", t.Target, names)
		}
	}
}

// StateOutputVariable names the variable that holds a state's output.
func StateOutputVariable(step, state string) string {
	return Word(step) + "_" + Word(state) + "_output"
}

// Describe implements Kind.
func (m *StateMachine) Describe(u *Uses) {
	u.Waits, u.Loops = true, true
	for _, suffix := range []string{"_current_state", "_history_size", "_last_output", "_last_error", "_final_state", "_transition_count", "_history"} {
		u.Write(Word(u.Step) + suffix)
	}
	describe := func(actions []*Action) {
		for _, a := range actions {
			a.Describe(u)
		}
	}
	for _, entry := range m.States {
		state := entry.Value
		describe(state.OnEnter)
		describe(state.OnExit)
		for _, t := range state.Transitions {
			u.Test(t.Condition)
			describe(t.Actions)
		}
		if state.Step != nil {
			u.Bodies = append(u.Bodies, []*Step{state.Step})
			u.Outputs = append(u.Outputs, "."+entry.Key.Text)
			u.Write(StateOutputVariable(u.Step, entry.Key.Text))
		}
	}
}
