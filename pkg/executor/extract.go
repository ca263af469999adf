package executor

import (
	"errors"
	"fmt"
	"slices"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// missError is the reading of a variable whose extract found nothing, or whose step failed.
type missError struct{ name, why string }

func (e *missError) Error() string {
	return fmt.Sprintf("the variable %s has no value: %s", e.name, e.why)
}

func (s *Scope) extract(output string) error {
	for _, e := range s.Node.Step.Extract {
		if err := s.take(e, output, ""); err != nil {
			return err
		}
	}
	return nil
}

// take sets one variable from the step's output, or from its further output with that suffix. A miss
// takes the variable's value away, or a start value or an earlier round's would pass for the answer.
func (s *Scope) take(e *workflow.Extract, text, suffix string) error {
	name := e.Variable.Text
	value, found, err := find(e, text)
	outcome := "matches nothing"
	if errors.Is(err, jsontext.ErrAmbiguous) {
		outcome, err = "has several different values", nil
	}
	if err == nil && !found && e.Has("default") {
		found = true
		value, err = s.Render(e.Default)
	}
	if err != nil {
		return fmt.Errorf("cannot extract %s: %w", name, err)
	}
	if found {
		s.SetVar(name, value)
		return nil
	}
	sought := e.JSONPath.Text
	if e.Pattern != nil {
		sought = e.Pattern.Text
	}
	why := fmt.Sprintf("%s %s in %s", sought, outcome, s.Excerpt(text))
	s.Warn("the variable %s was not set: %s", name, why)
	if !s.madeUp(suffix) {
		put(&s.vars, name, variable{miss: "in the step " + s.Node.Name + ", " + why + "; if a miss is normal, give the extract a default"})
	}
	return nil
}

func find(e *workflow.Extract, text string) (value string, found bool, err error) {
	if e.Pattern != nil {
		return e.Pattern.Find(text)
	}
	raw, err := jsontext.Find(text, e.Path)
	return jsontext.Text(raw), raw != "", err
}

// madeUp reports whether the step's output rests on a reply that --mock made up. Such a reply fits no
// pattern, and a rehearsal must get past it.
func (s *Scope) madeUp(suffix string) bool {
	asks, madeUp := s.frame.x.Steps.MadeUp(s.Node, suffix)
	return madeUp || !asks && s.followsMadeUp()
}

// followsMadeUp reports whether this step, or one before it, is given a made-up reply.
func (s *Scope) followsMadeUp() bool {
	if caller := s.Caller(); caller != nil && caller.followsMadeUp() {
		return true
	}
	return slices.ContainsFunc(append(s.Ancestors(), s.Node), func(n *plan.Node) bool {
		_, madeUp := s.frame.x.Steps.MadeUp(n, "")
		return madeUp && (n == s.Node && n.Uses.Loops || s.Succeeded(n))
	})
}
