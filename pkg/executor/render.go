package executor

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/recent"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Render expands a template of prose, where a variable that is not set is empty.
func (s *Scope) Render(t workflow.Template) (string, error) {
	size := 0
	return t.Expand(func(ref *template.Ref) (string, error) {
		value, _, err := s.resolve(ref, s.follow)
		size += len(value)
		if size > limit.Text {
			return "", ErrOutputLimit
		}
		return value, err
	})
}

// Value returns what a reference stands for in a script or a request, where a variable that is not
// set is an error.
func (s *Scope) Value(ref *template.Ref) (string, error) {
	value, set, err := s.resolve(ref, s.follow)
	if err == nil && !set {
		err = event.WithCode(event.Unresolved, fmt.Errorf("%s has no value: nothing has set it", ref.Text))
	}
	return value, err
}

// Field returns the JSON that a reference takes by path from a value. It returns false for a
// reference that has no path, or that leads nowhere.
func (s *Scope) Field(ref *template.Ref) (raw string, ok bool) {
	_, _, _ = s.resolve(ref, func(_ *template.Ref, path jsontext.Path, value string) (string, error) {
		if len(path) > 0 {
			found, err := s.frame.x.remembered(value, "json "+path.String(), func() (string, error) { return path.Raw(value) })
			raw, ok = jsontext.Compact(found), err == nil
		}
		return raw, nil
	})
	return raw, ok
}

// IsString reports whether a reference takes a field that is a JSON string. Such a value stays a string
// even if it looks like a number, as a postcode or a version does.
func (s *Scope) IsString(ref *template.Ref) bool {
	if target, ok := s.Node.Plan.Output(ref.Name); ok && ref.OfStep() && target.Node.Uses.Untyped && len(ref.Path) == 1 {
		return false
	}
	raw, _ := s.Field(ref)
	return strings.HasPrefix(raw, `"`)
}

// follower reads the path that a reference takes into a value.
type follower func(ref *template.Ref, path jsontext.Path, value string) (string, error)

func (s *Scope) resolve(ref *template.Ref, follow follower) (value string, set bool, err error) {
	var path jsontext.Path
	switch ref.Source {
	case template.Env, template.Secret:
		value, set = s.frame.x.LookupEnv(ref.Name)
		if !set && !ref.Optional {
			return "", false, event.WithCode(event.Unresolved, fmt.Errorf("%s has no value: nothing has set it; export it, if need be as an empty value", ref.Text))
		}
		return value, set, nil
	case template.Variable:
		var name string
		var known bool
		name, path, known = jsontext.Split(ref.Name, s.hasVariable)
		if !known && ref.OrText {
			return ref.Text, true, nil
		}
		if value, set, err = s.Need(name); !set {
			return nothing(path), false, err
		}
	case template.Bare:
		return s.resolveBare(ref, follow)
	default:
		value, err = s.resolveStep(ref, follow)
		return value, true, err
	}
	value, err = follow(ref, path, value)
	return value, true, err
}

func (s *Scope) follow(ref *template.Ref, path jsontext.Path, value string) (string, error) {
	value, err := s.frame.x.field(value, path)
	if err != nil {
		return "", event.WithCode(event.Unresolved, fmt.Errorf("%s: %w", ref.Text, err))
	}
	return value, nil
}

func (s *Scope) resolveBare(ref *template.Ref, follow follower) (value string, set bool, err error) {
	isOutput := false
	_, path, known := jsontext.Split(ref.Name, func(name string) bool {
		var target plan.Target
		target, isOutput = s.Node.BareTarget(name)
		if isOutput {
			value, set = s.Output(target)
			return true
		}
		value, set, err = s.Need(name)
		return set || s.Node.Plan.Names.Known(name)
	})
	if !known {
		return ref.Text, true, nil
	}
	if !set {
		return nothing(path), isOutput, err
	}
	value, err = follow(ref, path, value)
	return value, true, err
}

func (s *Scope) resolveStep(ref *template.Ref, follow follower) (string, error) {
	target, known := s.Node.Plan.Output(ref.Name)
	if !known { // angle brackets in the settings of an agent, which other steps share
		return ref.Text, nil
	}
	switch ref.Source {
	case template.Status:
		return string(s.ending(target.Node).status), nil
	case template.Error:
		if err := s.ending(target.Node).err; err != nil {
			return err.Error(), nil
		}
		return "", nil
	case template.HTTP:
		value, ok := s.Output(plan.Target{Node: target.Node, Suffix: ref.Field})
		if _, replied := s.Output(plan.Target{Node: target.Node, Suffix: workflow.HTTPSuffix + ".status"}); replied && !ok {
			return "", fmt.Errorf("%s: the reply has no such header", ref.Text)
		}
		return value, nil
	}
	value, ok := s.Output(target)
	if !ok && len(ref.Path) == 0 {
		return "", nil
	}
	if ok {
		field, err := follow(ref, ref.Path, value)
		if err == nil || s.ending(target.Node).status != event.Failed {
			return field, err
		}
	}
	return nothing(ref.Path), s.failedField(target.Node, ref.Text)
}

// Excerpt quotes the start of a text for a message. It masks first: a cut or an escape would hide a
// secret from the masking of events.
func (s *Scope) Excerpt(text string) string {
	const most = 80
	text = s.frame.x.Events.Secrets.Masked(text)
	if utf8.RuneCountInString(text) <= most {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprintf("%.*q…", most, text)
}

// field is path.Get, remembered for large values.
func (x *Executor) field(value string, path jsontext.Path) (string, error) {
	if len(value) < recent.Large || len(path) == 0 {
		return path.Get(value)
	}
	return x.remembered(value, path.String(), func() (string, error) { return path.Get(value) })
}

// remembered returns what read finds in a value. For a large value, it reads once for each name.
func (x *Executor) remembered(value, name string, read func() (string, error)) (string, error) {
	if len(value) < recent.Large {
		return read()
	}
	fields := x.fields.For(value)
	if known, ok := fields.Load(name); ok {
		return known.(string), nil
	}
	found, err := read()
	if err == nil {
		fields.Store(name, found)
	}
	return found, err
}
