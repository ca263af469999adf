package event

import (
	"maps"
	"slices"

	"braidrun/pkg/internal/secret"
)

// Secrets lists what was masked in one field.
type Secrets struct {
	Field string        `json:"field"`
	Marks []secret.Mark `json:"marks"`
}

// Rewrite replaces each non-empty field that can hold users' text with what change returns.
// field is a stable name such as "output" or "variables.topic". What e shares with its sender is
// copied before it is changed.
func (e *Event) Rewrite(change func(field, text string) string) {
	one := func(field string, text *string) {
		if *text != "" {
			*text = change(field, *text)
		}
	}
	each := func(prefix string, values map[string]string) map[string]string {
		result, shared := values, true
		for name, text := range values {
			changed := text
			one(prefix+name, &changed)
			if changed == text {
				continue
			}
			if shared {
				result, shared = maps.Clone(values), false
			}
			result[name] = changed
		}
		return result
	}
	one("text", &e.Text)
	one("output", &e.Output)
	one("error", &e.Error)
	one("reason", &e.Reason)
	one("name", &e.Name)
	e.Vars = each("variables.", e.Vars)
	e.Missed = each("missed.", e.Missed)
	e.Outputs = each("outputs.", e.Outputs)
	if e.Response != nil {
		e.Response = &Response{e.Response.Status, each("headers.", e.Response.Headers)}
	}
	if e.Decision != nil {
		decision := *e.Decision
		one("comment", &decision.Comment)
		e.Decision = &decision
	}
}

// Mask hides the secrets in e and notes which they were.
func (e *Event) Mask(secrets *secret.Set) {
	e.Rewrite(func(field, text string) string {
		if field == "error" || field == "reason" || field == "text" && e.Type != "" && e.Type != Delta {
			text = secrets.MaskStumps(text)
		}
		text, marks := secrets.Hide(text)
		if marks != nil {
			e.Secrets = append(e.Secrets, Secrets{field, marks})
		}
		return text
	})
}

// Seal gives each mark the digest of its secret, by which a resume can tell whether that has changed.
func (e *Event) Seal(secrets *secret.Set) {
	e.Secrets = slices.Clone(e.Secrets)
	for i, field := range e.Secrets {
		e.Secrets[i].Marks = secrets.Seal(field.Marks)
	}
}

// Marks returns what was masked in a field.
func (e *Event) Marks(field string) []secret.Mark {
	for _, s := range e.Secrets {
		if s.Field == field {
			return s.Marks
		}
	}
	return nil
}

// Unmask undoes Mask.
func (e *Event) Unmask(secrets *secret.Set) (err error) {
	if e.Secrets == nil {
		return nil
	}
	e.Rewrite(func(field, text string) string {
		restored, failure := secrets.Restore(text, e.Marks(field))
		if failure != nil {
			err = failure
		}
		return restored
	})
	e.Secrets = nil
	return err
}
