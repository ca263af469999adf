package plan

import (
	"slices"
	"strings"
	"time"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/cron"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// checkTriggers reports what would keep a trigger from firing, or would give its callers too much.
func checkTriggers(b *builder) {
	for _, t := range b.w.Triggers {
		for _, name := range t.Start {
			b.sibling(b.top, name)
		}
		if name := t.Name.Text; name == "." || name == ".." {
			b.r.Errorf(t.Name.Pos, diag.BadValue, "%q cannot stand in a URL", name).Fix("rename the trigger")
		}
		workflow.Unique(b.r, "input", t.Inputs, func(n workflow.Name) workflow.Name { return n })
		if t.Type == "manual" {
			continue
		}
		b.checkCallerVariables(t)
		if t.Type == "schedule" && !t.Cron.Blank() {
			b.checkSchedule(t)
		} else if t.Type == "webhook" {
			b.checkWebhook(t)
		}
	}
}

func (b *builder) checkCallerVariables(t *workflow.Trigger) {
	own := t.Variables()[len(t.Inputs):]
	for i, name := range t.Variables() {
		pos := t.At("type")
		if i < len(t.Inputs) {
			pos = t.Inputs[i].Pos
		}
		switch kind, _ := b.w.VariableTypes.Get(name); {
		case strings.TrimSpace(name) == "":
			b.r.Errorf(pos, diag.BadValue, "an input's name cannot be blank")
		case i < len(t.Inputs) && slices.Contains(own, name):
			b.r.Errorf(pos, diag.Conflict, "a %s trigger sets %q itself", t.Type, name).Fix("remove it from inputs")
		case slices.Contains(workflow.Builtins(), name):
			b.r.Errorf(pos, diag.Conflict, "a caller cannot set the built-in variable %q", name).Fix("give the input another name")
		case kind.Text == "file" && t.Type != "form": // a form takes an upload
			b.r.Errorf(pos, diag.Conflict, "%q is a file variable, so a caller could name any file of the server's", name).
				Fix("make it file_or_text, so that what a caller sends is always the text; or use a form, which takes an upload")
		}
	}
}

func (b *builder) checkSchedule(t *workflow.Trigger) {
	zone, err := cron.Zone(t.Timezone.Text)
	if err != nil {
		b.r.Errorf(t.Timezone.Pos, diag.BadValue, "%v", err).Fix("use an IANA name, such as Europe/Madrid, America/New_York or UTC")
		zone = time.UTC
	}
	s, err := cron.Parse(t.Cron.Text, zone)
	if err != nil {
		b.r.Errorf(t.Cron.Pos, diag.BadValue, "bad cron expression: %v", err).
			Fix(`write minute, hour, day, month and weekday, such as "30 9 * * mon-fri"; or "@daily", or "@every 5m"`)
	} else if s.Paced() && t.Has("timezone") {
		b.r.Warnf(t.KeyAt("timezone"), diag.NoEffect, "a time zone does not affect @every").Fix("remove it, or write five fields")
	}
}

func (b *builder) checkWebhook(t *workflow.Trigger) {
	if t.Secret.Static() && !t.Secret.Blank() {
		b.r.Warnf(t.Secret.Pos, diag.BadValue, "the secret is written in the file, and so in the record of every run").
			Fix("write {{secret:NAME}}, and set NAME where the server runs")
	}
	for _, ref := range t.Secret.Refs() {
		if ref.Source != template.Secret && ref.Source != template.Env {
			r, pos := t.Secret.Locate(b.r, ref.Start, ref.Start+len(ref.Text))
			r.Errorf(pos, diag.BadReference, "a delivery is checked before there is a run, so %s has no value", ref.Text).Fix("write {{secret:NAME}}")
		}
	}
	if t.Has("events") && len(t.Events) == 0 {
		b.r.Errorf(t.At("events"), diag.BadValue, "the list of events is empty").Fix("remove it to take every event")
	}
	for _, name := range t.Events {
		if name.Blank() || name.Text != "*" && strings.Contains(strings.TrimSuffix(name.Text, ".*"), "*") {
			b.r.Errorf(name.Pos, diag.BadValue, "%q matches no event", name.Text).Fix("write a name such as push, or a family such as invoice.*")
		}
	}
}
