package executor

import (
	"fmt"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

func (s *Scope) extract(output string) error {
	for _, e := range s.Node.Step.Extract {
		if err := s.take(e, output); err != nil {
			return err
		}
	}
	return nil
}

// take sets one variable from a text. After a miss, the variable goes back to what it was before
// the first round, or an earlier round's value would be taken for this one's.
func (s *Scope) take(e *workflow.Extract, text string) error {
	name := e.Variable.Text
	value, found, err := find(e, text)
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
	s.Warn("the variable %s was not set: %s matches nothing in %s", name, sought, s.Excerpt(text))
	if s.parent == nil && s.frame.outer == nil {
		return nil
	}
	carried, _ := s.lookup(name, true)
	if before, _ := s.lookup(name, false); before != carried {
		s.SetVar(name, before)
	}
	return nil
}

func find(e *workflow.Extract, text string) (value string, found bool, err error) {
	if e.Pattern != nil {
		return e.Pattern.Find(text)
	}
	for candidate := range jsontext.Candidates(text) {
		raw, err := e.Path.Raw(candidate)
		if err != nil {
			continue
		}
		if len(e.Path) > 0 {
			return jsontext.Text(raw), true, nil
		}
		// Prose is full of small things that read as JSON, such as [1].
		if whole := jsontext.Text(raw); !found || len(whole) > len(value) {
			value, found = whole, true
		}
	}
	return value, found, nil
}
