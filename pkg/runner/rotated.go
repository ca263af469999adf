package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
)

// A record holds a secret's name where a text held its value, and a resume puts today's value there. That
// is right only if the value is the same, which the digest in the mark tells.

// holding is the recorded work that holds one value of a secret.
type holding struct {
	mark secret.Mark
	// steps has the paths of the top-level steps. False is one whose failure holds it, which only a run that
	// redoes nothing would use again.
	steps map[string]bool
	cells bool // a batch's rows hold it
}

// sealed returns an event as it is recorded. Only texts that a resume may use again are worth a slow digest.
func (run *Run) sealed(e *event.Event) *event.Event {
	if e.Secrets == nil || !needsSecrets(e) && !startsRow(e) {
		return e
	}
	sealed := *e
	sealed.Seal(run.env.secrets)
	return &sealed
}

func isRow(path string) bool { return strings.HasPrefix(path, "[") && event.Parent(path) == "" }

func startsRow(e *event.Event) bool { return e.Type == event.StepStarted && isRow(e.Path) }

// followSecrets notes the secrets in an event's texts.
func (p *past) followSecrets(e *event.Event) {
	for _, field := range e.Secrets {
		for _, mark := range field.Marks {
			if mark.Digest == "" {
				continue
			}
			h := p.holdings[mark.Digest]
			if h == nil {
				h = &holding{mark: mark, steps: map[string]bool{}}
				p.holdings[mark.Digest] = h
			}
			h.cells = h.cells || startsRow(e)
			if top := event.Top(event.Outline(e.Path)); top != "" {
				h.steps[top] = h.steps[top] || e.Type != event.StepFinished || e.Status == event.Succeeded || e.Handled
			}
		}
	}
}

// rotatedSecrets returns what holds a secret that has changed since, unless an earlier resume has dealt with it.
func (run *Run) rotatedSecrets() (rotated []*holding) {
	state := run.resumed
	for _, digest := range slices.Sorted(maps.Keys(state.past.holdings)) {
		h := state.past.holdings[digest]
		if !run.env.changed(h.mark) {
			continue
		}
		state.rotated = append(state.rotated, digest)
		if !slices.Contains(state.past.saved.Rotated, digest) {
			rotated = append(rotated, h)
		}
	}
	return rotated
}

// swappedVariables returns the variables that held a secret and now hold another value of it. Keys hold
// masked values, so they cannot tell.
func (run *Run) swappedVariables() (swapped []string) {
	for name, value := range run.Variables {
		if slices.ContainsFunc(run.resumed.past.saved.event.Marks("variables."+name), run.env.changed) && run.env.secrets.Holds(value) {
			swapped = append(swapped, name)
		}
	}
	return swapped
}

// checkRotated reports finished work that holds a secret's old value, and that would be used again.
func (f *forecast) checkRotated(rotated []*holding) error {
	run := f.run
	for _, h := range rotated {
		changed := &secret.ChangedError{Name: h.mark.Name}
		if h.cells && run.resumed.recordedRows {
			return fmt.Errorf("%w, and the recorded rows hold its old value; set it as it was, give the rows again with "+
				"`braidrun resume %s --each FILE`, or add --keep to put the new value in its place", changed, run.ID)
		}
		var steps []string
		for _, n := range run.Workflow.Plan.Nodes {
			stands, holds := h.steps[event.Child("", n.Name)]
			holds = holds && (stands || run.resumed.keep) || h.cells && len(n.In) == 0
			if holds && !slices.Contains(f.from, n.Name) && !f.behind(n) && run.resumed.why[event.Child("", n.Name)] == "" {
				steps = append(steps, n.Name)
			}
		}
		if len(steps) > 0 {
			return fmt.Errorf("%w, and the finished work of these steps holds its old value: %s; set it as it was, or %s",
				changed, listed(steps), run.choice(steps, "put the new value in its place"))
		}
	}
	return nil
}
