package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow/diag"
)

// Step returns the step at a path, or the only one of that name, or an error that offers the nearest one.
func (r *Run) Step(path string) (*event.Step, error) {
	for _, path := range []string{path, event.Child("", path)} {
		if step := r.State.Step(path); step != nil {
			return step, nil
		}
	}
	paths := r.Paths()
	if found := slices.DeleteFunc(slices.Clone(paths), func(other string) bool { return !event.Names(path, other) }); len(found) == 1 {
		return r.State.Step(found[0]), nil
	} else if len(found) > 1 {
		return nil, fmt.Errorf("%s ran in %d places of run %s: name one, as in `%s`", path, len(found), r.ID, r.Command("show", found[0]))
	}
	if near := diag.Nearest(path, paths); near != "" {
		return nil, fmt.Errorf("run %s has no step %q: did you mean %q?", r.ID, path, near)
	}
	return nil, fmt.Errorf("run %s has no step %q: `%s` lists them", r.ID, path, r.Command("show"))
}

// story streams the events of a step's latest run, whole, and returns the one that ended it.
func (r *Run) story(step *event.Step, visit func(*event.Event)) (*event.Event, error) {
	end, attempt := &event.Event{}, 0
	var open *event.Event
	err := r.Read(func(e *event.Event) error {
		entry, told := entryOf(e)
		switch {
		case e.Type == event.RunStarted:
			attempt++
		case e.Path != step.Path || askedAgain(open, e):
		case e.Type == event.ApprovalAsked || e.Type == event.ApprovalDecided:
			visit(e)
			if e.Type == event.ApprovalAsked {
				open = e
			} else {
				open = nil
			}
		case e.Type == event.StepFinished:
			end = e
		case attempt >= r.detail(step.Path).ranIn || told && !entry.transient():
			visit(e)
		}
		return nil
	})
	if end.Status != step.Status {
		end = &event.Event{} // of an earlier attempt
	}
	return end, err
}

// WriteStep writes all that is recorded of a step's latest run. Nothing is clipped.
func (r *Run) WriteStep(w io.Writer, step *event.Step) error {
	p := printer{bufio.NewWriter(w)}
	p.line(terminal.Clean(joined(step.Path+terminal.Valued(labelAround(step))+" "+string(step.Status), step.Kind, r.took(step), tokens(step.Usage), cost(step.Usage))))
	logging := false
	var printed strings.Builder
	end, err := r.story(step, func(e *event.Event) {
		if entry, ok := entryOf(e); ok {
			p.line("\n" + terminal.Clean(entry.Title))
			p.indented(cmp.Or(entry.Text, r.prompts[entry.prompt]))
			if entry.Result != "" {
				p.indented("-> " + entry.Result)
			}
			logging = false
		} else if e.Type == event.Log {
			if !logging {
				p.line("\nlog")
			}
			p.line("  " + e.Text)
			logging = true
		} else if e.Type == event.Stdout {
			printed.WriteString(e.Text + "\n")
		}
	})
	if err != nil {
		return err
	}
	if end.Output == "" {
		p.section(stdoutTitle, printed.String())
	}
	p.section("output", end.Output)
	for _, name := range slices.Sorted(maps.Keys(end.Vars)) {
		p.section("sets "+terminal.Clean(name), end.Vars[name])
	}
	p.section("error", end.Error)
	p.section("reason", end.Reason)
	r.writeSteps(p, step.Children, len(step.Children))
	return p.Flush()
}

// StepDetail describes one step to a program.
type StepDetail struct {
	Path string `json:"path"`
	event.StepResult
	Input        string            `json:"input"` // the last that it was given
	SystemPrompt string            `json:"system_prompt,omitempty"`
	Log          []string          `json:"log"`
	Variables    map[string]string `json:"variables,omitempty"`
}

// Detail is WriteStep as data.
func (r *Run) Detail(step *event.Step) (*StepDetail, error) {
	d := &StepDetail{Path: step.Path, StepResult: step.Result(), Log: []string{}}
	end, err := r.story(step, func(e *event.Event) {
		switch e.Type {
		case event.StepInput:
			d.Input = e.Text
		case event.SystemPrompt:
			d.SystemPrompt = cmp.Or(e.Text, r.prompts[e.Hash])
		case event.Log:
			d.Log = append(d.Log, e.Text)
		}
	})
	d.Output, d.Error, d.Reason, d.Variables = end.Output, end.Error, end.Reason, end.Vars
	return d, err
}
