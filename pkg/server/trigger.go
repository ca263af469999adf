package server

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/cron"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// flow is one version of a workflow.
type flow struct {
	*runner.Workflow
	name     string
	triggers []*trigger
}

// trigger is a trigger that is ready to fire.
type trigger struct {
	*workflow.Trigger
	flow     *flow
	settings runner.Settings
	required []string // the inputs that have no value unless the caller gives one

	fault    string // why a manual trigger cannot be run from its page
	secret   string // of a webhook
	schedule *cron.Schedule
	zone     *time.Location
	due      time.Time // when to look at the schedule again; only fireSchedules uses it
}

// newFlow makes every check that needs no caller, so that a fault shows now and not at three in the morning.
func newFlow(w *runner.Workflow, options *Options, getenv func(string) string) (*flow, error) {
	if w.Plan == nil {
		return nil, &runner.Invalid{Faults: w.Faults}
	}
	f := &flow{Workflow: w, name: w.Plan.Workflow.Name}
	for _, declared := range w.Plan.Workflow.Triggers {
		t := &trigger{Trigger: declared, flow: f, settings: options.Settings}
		err := t.prepare(options, getenv)
		// A manual trigger may be meant for the command line, where it gets what the server lacks.
		if err != nil && t.Type != "manual" {
			return nil, err
		}
		t.fault = describe(err)
		f.triggers = append(f.triggers, t)
	}
	// A file with no trigger may be a module that is valid only where it is called.
	if w.Faults.Fatal() && f.hidesTriggers() {
		return nil, &runner.Invalid{Faults: w.Faults}
	}
	return f, nil
}

// hidesTriggers reports whether a fault may be the reason that a file seems to have no trigger.
func (f *flow) hidesTriggers() bool {
	const key = "triggers"
	w := f.Plan.Workflow
	return len(w.Triggers) == 0 && w.Has(key) ||
		!f.automatic() && slices.ContainsFunc(f.Faults, func(d *diag.Diagnostic) bool { return d.Code == diag.Syntax || d.Meant == key })
}

// automatic reports whether a workflow has a trigger that only a server can fire.
func (f *flow) automatic() bool {
	return slices.ContainsFunc(f.triggers, func(t *trigger) bool { return t.Type != "manual" })
}

func (t *trigger) prepare(o *Options, getenv func(string) string) (err error) {
	names := t.flow.Plan.Names
	t.settings.Trigger, t.settings.Served, t.settings.Variables = t.Name.Text, true, maps.Clone(t.settings.Variables)
	maps.DeleteFunc(t.settings.Variables, func(name, _ string) bool { return !names.Mentions(name) })
	samples := map[string]string{}
	for _, name := range t.Variables() {
		samples[name] = sample(t.terms(name))
		if t.takesFile(name) {
			samples[name], t.settings.Uploaded = "", append(t.settings.Uploaded, name)
		}
	}
	for _, name := range workflow.Texts(t.Inputs) {
		needed := slices.ContainsFunc(names.Needs, func(need plan.Need) bool { return need.Text == name })
		if _, given := t.settings.Variables[name]; !given && t.terms(name).Default.Blank() && (needed || t.terms(name).Required) {
			t.required = append(t.required, name)
		}
	}
	rehearsal, err := o.Runner.Rehearse(t.request(samples))
	if err == nil {
		err = rehearsal.Fault
	}
	if err == nil {
		err = t.checkPrices(o, samples)
	}
	if err != nil {
		return err
	}
	switch t.Type {
	case "schedule":
		t.zone, err = cron.Zone(t.Timezone.Text)
		if err == nil {
			t.schedule, err = cron.Parse(t.Cron.Text, t.zone)
		}
	case "webhook":
		t.secret, err = t.Secret.Expand(func(ref *template.Ref) (string, error) {
			if value := getenv(ref.Name); value != "" {
				return value, nil
			}
			return "", errors.New("the secret " + ref.Name + " is not set; export it, or put it in a file for --env-file")
		})
	}
	if err != nil {
		return fmt.Errorf("%s:%d: trigger %s: %w", t.flow.Bundle.Name, t.Pos.Line, t.Name.Text, err)
	}
	return nil
}

// request asks for a run. Of the variables, it takes only those that the trigger may set, and no path of a file.
func (t *trigger) request(variables map[string]string) runner.Request {
	request := runner.Request{Workflow: t.flow.Workflow, Settings: t.settings}
	request.Variables = make(map[string]string, len(variables))
	maps.Copy(request.Variables, t.settings.Variables)
	for _, name := range t.Variables() {
		if value, ok := variables[name]; ok && (value == "" || !t.takesFile(name)) {
			request.Variables[name] = value
		}
	}
	return request
}

// key tells the trigger from any other, in the state folder.
func (t *trigger) key() string { return t.flow.name + "\x00" + t.Name.Text }

// path returns where the trigger is reached, with a query of names and values in turn.
func (t *trigger) path(query ...string) string {
	name := url.PathEscape(t.flow.name)
	path := "/" + t.Type + "/" + name
	switch t.Type {
	case "schedule":
		return ""
	case "webhook":
		return "/hooks/" + name + "/" + url.PathEscape(t.Name.Text)
	case "manual":
		path = "/run/" + name
	case "api":
		path = "/api/workflows/" + name + "/execute"
	}
	values := url.Values{}
	if t.flow.find(t.Type, "") != t {
		values.Set("trigger", t.Name.Text)
	}
	for pair := range slices.Chunk(query, 2) {
		values.Set(pair[0], pair[1])
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}

// find returns the trigger of a type with that name, or with "" the first.
func (f *flow) find(kind, name string) *trigger {
	for _, t := range f.triggers {
		if t.Type == kind && (name == "" || name == t.Name.Text) {
			return t
		}
	}
	return nil
}

// find returns the trigger that a request's path names.
func (s *Server) find(r *http.Request, kind, name string) (*trigger, error) {
	wanted := r.PathValue("workflow")
	if f := s.catalog.flows()[wanted]; f != nil {
		if t := f.find(kind, name); t != nil {
			return t, nil
		}
	}
	if name != "" {
		kind += fmt.Sprintf(" and the name %.100q", name)
	}
	return nil, refuse(http.StatusNotFound, "no workflow named %.100q has a trigger with the type %s", wanted, kind)
}

// Entry describes a trigger that is served.
type Entry struct {
	Workflow, Description string
	Trigger, Type         string
	Path                  string // empty for a schedule
	Note                  string
	Asks                  bool   // it has inputs
	Fault                 string // see trigger.fault
}

// Entries lists what is served.
func (s *Server) Entries() (entries []Entry) {
	for _, t := range s.catalog.triggers() {
		e := Entry{Workflow: t.flow.name, Description: t.flow.Plan.Workflow.Description, Trigger: t.Name.Text, Type: t.Type, Path: t.path(),
			Asks: len(t.Inputs) > 0, Fault: t.fault}
		switch {
		case t.schedule != nil:
			e.Note = t.Cron.Text + ", next at " + t.schedule.Next(s.now()).In(t.zone).Format("2006-01-02 15:04:05 MST")
		case t.Type == "webhook":
			e.Note = t.Provider
		case t.Public:
			e.Note = "public"
		}
		entries = append(entries, e)
	}
	return entries
}

// UnusedVariables returns the names among Settings.Variables that no served workflow mentions.
func (s *Server) UnusedVariables() []string {
	triggers := s.catalog.triggers()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Settings.Variables)), func(name string) bool {
		return slices.ContainsFunc(triggers, func(t *trigger) bool { return t.flow.Plan.Names.Mentions(name) })
	})
}
