package workflow

import "braidrun/pkg/workflow/diag"

// The variables that tell actions, and the steps that they choose, about a failure.
const (
	FailedStepVariable = "failed_step"
	ErrorVariable      = "error"
)

// Action is one entry of on_success, on_failure or on_error, or of a state's action lists.
type Action struct {
	Place
	Notify   Name     `key:"notify" doc:"Send message to this channel of notifications"`
	Action   string   `key:"action" enum:"set_variable log goto" doc:"In a state machine: what to do. goto has no effect"`
	Key      Name     `key:"key" doc:"The variable that set_variable sets"`
	Value    Template `key:"value" doc:"Its value"`
	Next     Name     `key:"next" doc:"Choose this step"`
	Parallel []Name   `key:"parallel" is:"null" doc:"Choose these steps"`
	Rollback Name     `key:"rollback" doc:"Run this step to undo the work"`
	Message  Template `key:"message" doc:"The text to send or log"`
	Stop     bool     `key:"stop" doc:"End the workflow, cancelling what is running"`
}

// Targets returns the steps that the action chooses.
func (a *Action) Targets() []Name {
	if a.Next.Blank() {
		return a.Parallel
	}
	return append([]Name{a.Next}, a.Parallel...)
}

// Describe reports what the action reads and writes.
func (a *Action) Describe(u *Uses) {
	for _, t := range [...]Template{a.Message, a.Value} {
		if !t.Static() {
			u.Texts = append(u.Texts, Reading{Template: t, After: true})
		}
	}
	if channel, _ := u.Workflow.Notifications.Get(a.Notify.Text); channel != nil {
		u.Read(channel.URL)
	}
	if a.Action == "set_variable" {
		u.Write(a.Key.Text)
	}
}

func checkStepActions(r diag.Reporter, actions []*Action) {
	stopped := false
	for _, a := range actions {
		a.refuse(r, "works only in a state machine", "use a set step", "action", "key", "value")
		if stopped {
			r.Warnf(a.Pos, diag.NoEffect, "this action comes after \"stop\", so it never runs").Fix("move it before the stop")
		}
		stopped = stopped || a.Stop
	}
	for _, a := range actions {
		if targets := a.Targets(); stopped && len(targets) > 0 {
			r.Warnf(targets[0].Pos, diag.NoEffect, "\"stop\" ends the run before %q starts, unless it has run_when: always", targets[0].Text).
				Fix("remove the stop, or move it to that step's on_success")
		}
	}
}

func checkStateActions(r diag.Reporter, actions []*Action) {
	for _, a := range actions {
		a.refuse(r, "does not work in a state machine", "use a transition, or the outer step's on_success", "next", "parallel", "rollback", "stop", "notify")
		switch a.Action {
		case "set_variable":
			a.Needs(r, "key", a.Key.Text, "set_variable")
		case "log":
			a.Needs(r, "message", a.Message.Source, "log")
		default:
			r.Warnf(a.At("action"), diag.NoEffect, "this action does nothing").Fix("use action: set_variable or action: log")
		}
	}
}

func (p *Place) refuse(r diag.Reporter, why, fix string, keys ...string) {
	for _, key := range keys {
		if p.Has(key) {
			r.Errorf(p.KeyAt(key), diag.Conflict, "%q %s", key, why).Fix("%s", fix)
		}
	}
}
