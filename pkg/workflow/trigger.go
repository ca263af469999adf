package workflow

import "braidrun/pkg/workflow/diag"

// The variables that triggers set besides their inputs.
const (
	PayloadVariable = "payload"
	MessageVariable = "message"
	HistoryVariable = "history"
)

// Trigger is one way to start a workflow.
type Trigger struct {
	Place
	Name     Name     `key:"name" is:"required text" doc:"The trigger's name"`
	Type     string   `key:"type" is:"required" enum:"manual api webhook schedule form chat" doc:"What starts it"`
	Cron     Name     `key:"cron" doc:"For schedule: five fields, or a descriptor such as @daily or @every 5m"`
	Timezone Name     `key:"timezone" doc:"For schedule: an IANA zone; UTC unless set"`
	Provider string   `key:"provider" default:"generic" enum:"github stripe generic" doc:"For webhook: whose signature to check"`
	Secret   Template `key:"secret" doc:"For webhook: the signing secret, or for generic the token"`
	Events   []Name   `key:"events" doc:"For webhook: the events that start a run; all unless set"`
	Public   bool     `key:"public" doc:"For chat and form: open to all, with no sign-in"`
	Inputs   []Name   `key:"inputs" doc:"The variables that a caller may set"`
	Start    []Name   `key:"start" doc:"The entry steps; all unless set. Steps that only other triggers reach are skipped"`
}

// Check reports keys of another type of trigger.
func (t *Trigger) Check(r diag.Reporter) {
	only := func(fits bool, keys ...string) {
		if !fits && t.Type != "" {
			t.refuse(r, "does not apply to a "+t.Type+" trigger", "remove it", keys...)
		}
	}
	only(t.Type == "schedule", "cron", "timezone")
	only(t.Type == "webhook", "provider", "secret", "events")
	only(t.Type == "chat" || t.Type == "form", "public")
	only(t.Type != "schedule", "inputs")
	switch t.Type {
	case "schedule":
		t.Needs(r, "cron", t.Cron.Text, "a schedule")
	case "webhook":
		t.Needs(r, "secret", t.Secret.Source, "a webhook")
	}
}

// Variables lists the variables that the trigger may set.
func (t *Trigger) Variables() []string {
	names := Texts(t.Inputs)
	switch t.Type {
	case "webhook":
		names = append(names, PayloadVariable)
	case "chat":
		names = append(names, MessageVariable, HistoryVariable)
	}
	return names
}

// DefaultTrigger returns the manual trigger, else the first, else nil.
func (w *Workflow) DefaultTrigger() *Trigger {
	for _, t := range w.Triggers {
		if t.Type == "manual" {
			return t
		}
	}
	if len(w.Triggers) == 0 {
		return nil
	}
	return w.Triggers[0]
}
