package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/store"
)

// saved is the Text of a store.Settings event. The event's Vars are the variables given, and its
// Outputs the workflow's files by path, so that each is masked and restored on its own.
type saved struct {
	Settings Settings          `json:"flags"`
	Home     home              `json:"home"`
	Root     string            `json:"root"`
	Found    map[string]string `json:"found,omitempty"`
	// Start has a digest of each value that the run hands to all its scripts: see changes.go.
	Start map[string]string `json:"start,omitempty"`
	// Rotated has the digests of secrets' old values that a resume has dealt with: see rotated.go.
	Rotated []string `json:"rotated,omitempty"`
	// Stubbed names the stubs, which are the event's Output.
	Stubbed []string `json:"stubbed,omitempty"`
	// ByWords says that the run began with secrets told by the words of their names. Its keys hold masked
	// values, so they stay with the rule that it began with.
	ByWords bool `json:"secrets_by_words,omitempty"`

	event *event.Event
}

func (run *Run) recordSettings() error {
	bundle := run.Workflow.Bundle
	e := event.Event{Type: store.Settings, Seq: run.executor.Events.Seq, Time: time.Now().UTC(), Name: run.Workflow.Plan.Workflow.Name,
		Vars: run.Variables, Outputs: bundle.Files}
	s := saved{Settings: run.Settings, Home: *run.home, Root: bundle.Root, Found: bundle.Found, Start: run.digests,
		Stubbed: slices.Sorted(maps.Keys(run.Stubs)), ByWords: true}
	if state := run.resumed; state != nil {
		s.Rotated, s.ByWords = state.rotated, state.past.saved.ByWords
	}
	var err error
	if len(run.Stubs) > 0 {
		if e.Output, err = jsontext.Marshal(run.Stubs); err != nil {
			return err
		}
	}
	e.Mask(run.env.secrets)
	e.Seal(run.env.secrets)
	// Not masked: it holds only flags, paths and digests, and it names the env files that restore the rest.
	if e.Text, err = jsontext.Marshal(s); err != nil {
		return err
	}
	return run.record.Append(&e)
}

func readSaved(id string, e *event.Event) (*saved, error) {
	if e == nil {
		return nil, fmt.Errorf("run %s ended before its workflow was recorded, and ran nothing; start it again with `braidrun run`", id)
	}
	s := &saved{event: e}
	if err := json.Unmarshal([]byte(e.Text), s); err != nil {
		return nil, fmt.Errorf("the run's recorded settings are damaged: %w", err)
	}
	return s, nil
}

// restore unmasks one field of the event.
func (s *saved) restore(env *environment, field, text string) (string, error) {
	e := event.Event{Text: text, Secrets: []event.Secrets{{Field: "text", Marks: s.event.Marks(field)}}}
	err := env.unmask(&e)
	return e.Text, err
}

// variables returns the recorded variables, overridden by those that are given now.
func (s *saved) variables(env *environment, given map[string]string) (map[string]string, error) {
	all := map[string]string{}
	maps.Copy(all, given)
	for _, name := range slices.Sorted(maps.Keys(s.event.Vars)) {
		if _, replaced := given[name]; replaced {
			continue
		}
		var err error
		if all[name], err = s.restore(env, "variables."+name, s.event.Vars[name]); err != nil {
			return nil, fmt.Errorf("%w, or resume with --var %s=VALUE", err, name)
		}
	}
	return all, nil
}

// restorable returns the recorded variables, but for those whose secret is gone or has changed.
func (s *saved) restorable(env *environment) map[string]string {
	all := map[string]string{}
	for name, masked := range s.event.Vars {
		if value, err := s.restore(env, "variables."+name, masked); err == nil {
			all[name] = value
		}
	}
	return all
}

// readVarFiles reads the files of --var-file again, for the variables that are not given now.
func (req *Request) readVarFiles(h *home, read func(path string) (string, error)) (notes []string, err error) {
	given := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(req.VarFiles)) {
		path := req.VarFiles[name]
		if _, replaced := req.Variables[name]; replaced {
			continue
		}
		if !textfile.Rereadable(h.path(path)) {
			notes = append(notes, path+" is not here, so "+name+" keeps the text that was recorded")
		} else if given[name], err = read(h.path(path)); err != nil {
			return nil, fmt.Errorf("--var-file %s: %w", name, err)
		}
	}
	maps.Copy(given, req.Variables)
	req.Variables = given
	return notes, nil
}

func (s *saved) bundle(files map[string]string) *parser.Bundle {
	bundle := &parser.Bundle{Name: s.Home.File, Root: s.Root, Files: files, Found: map[string]string{}}
	maps.Copy(bundle.Found, s.Found)
	return bundle
}

// maskedPlan returns the plan of the workflow as it ran, or nil. It needs no secret, and is not for running.
func (s *saved) maskedPlan() *plan.Plan { return Check(s.bundle(s.event.Outputs).Load(true)).Plan }

// RecordedPlan returns the plan of a run's latest attempt, for display. The run may be live.
func RecordedPlan(record store.Record) (*plan.Plan, error) {
	s, err := lastSaved(record)
	if err != nil {
		return nil, err
	}
	if p := s.maskedPlan(); p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("the workflow of run %s cannot be read with its secrets masked; see `braidrun show %s --html`", record.ID, record.ID)
}

// recorded returns the workflow as it ran.
func (s *saved) recorded(env *environment, h *home) (*Workflow, error) {
	bundle := s.bundle(map[string]string{})
	for path, masked := range s.event.Outputs {
		var err error
		if bundle.Files[path], err = s.restore(env, "outputs."+path, masked); err != nil {
			return nil, err
		}
	}
	h.follow(bundle)
	return Check(bundle.Load(true)), nil
}

// current returns the workflow as it is now, or nil if its file is not there.
func (s *saved) current(h *home) (*Workflow, error) {
	path := h.path(h.File)
	if !textfile.Rereadable(path) {
		return nil, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	bundle, err := parser.NewBundle(path, text)
	if err != nil {
		return nil, err
	}
	if h.away {
		maps.Copy(bundle.Found, s.Found) // a child called by name may be below the run's folder, not this one
	}
	w := Check(bundle.Load(false))
	if h.moved != "" && w.Plan != nil && w.Plan.Workflow.Name != s.event.Name {
		return nil, nil // another project's file of the same name
	}
	return w, nil
}

// workflow picks the workflow to go on with, and says so if it is not the one that was asked for.
func (s *saved) workflow(env *environment, h *home, asItRan bool) (w *Workflow, note string, err error) {
	if asItRan {
		w, err = s.recorded(env, h)
		if err == nil {
			return w, "", nil
		}
		// A key that is written in the file is masked in the record, and only the file has it.
		w, _ = s.current(h)
		if w == nil {
			return nil, "", err
		}
		return w, "the recorded workflow holds a secret, so " + h.File + " is read again", nil
	}
	w, err = s.current(h)
	if w != nil || err != nil {
		return w, "", err
	}
	w, err = s.recorded(env, h)
	return w, h.File + " is not here, so the workflow runs as it was recorded", err
}

// settings returns the recorded flags, overridden by those that are given now. Its Variables hold
// only those that are given now.
func (s *saved) settings(r *Runner, h *home, change func(*Settings)) (settings Settings, notes []string) {
	settings = s.Settings
	settings.Each, settings.Sample = "", 0 // see recallBatch
	// An env file may be gone: a run that was copied to another machine may get its secrets another way.
	settings.EnvFiles = slices.DeleteFunc(settings.EnvFiles, func(file string) bool {
		_, err := os.Stat(h.path(file))
		gone := errors.Is(err, os.ErrNotExist)
		if gone {
			notes = append(notes, "the env file "+file+" is not here, so it is left out")
		}
		return gone
	})
	if change == nil {
		return settings, notes
	}
	if h.away {
		// The recorded paths are made absolute first. Any that is relative after the change was given
		// just now, and starts from the current folder.
		settings.eachPath(h.path)
	}
	change(&settings)
	if h.away {
		settings.eachPath(r.absolute)
	}
	return settings, notes
}

func (s *Settings) eachPath(change func(string) string) {
	paths := []*string{&s.Replies, &s.Record, &s.Output}
	for i := range s.EnvFiles {
		paths = append(paths, &s.EnvFiles[i])
	}
	for name, path := range s.VarFiles {
		s.VarFiles[name] = change(path)
	}
	for _, path := range paths {
		if *path != "" {
			*path = change(*path)
		}
	}
}
