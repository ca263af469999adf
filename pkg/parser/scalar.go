package parser

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/condition"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// decodeScalar reads text by the type that the key has, however it was quoted.
func (d *decoder) decodeScalar(v reflect.Value, t *workflow.Type, key *workflow.Key, text string, pos diag.Pos) {
	if key.NotBlank && strings.TrimSpace(text) == "" {
		d.r.Errorf(pos, diag.BadValue, "%q cannot be blank", key.Name)
	}
	switch t.Shape {
	case workflow.ScalarShape:
		v.Addr().Interface().(workflow.Scalar).Set(text, pos, d.r)
	case workflow.BoolShape:
		v.SetBool(strings.EqualFold(text, "true"))
		if !v.Bool() && !strings.EqualFold(text, "false") {
			d.r.Errorf(pos, diag.WrongType, "expected true or false for %q, found %q", key.Name, text)
		}
	case workflow.IntShape:
		n, err := ParseInt(text, v.Kind() == reflect.Int64)
		if errors.Is(err, strconv.ErrRange) {
			d.r.Errorf(pos, diag.BadValue, "%.40s is out of the range of %q", text, key.Name)
		} else if err != nil {
			d.r.Errorf(pos, diag.WrongType, "expected a whole number for %q, found %q", key.Name, text).Fix("%s", key.Doc)
		} else if d.inRange(key, float64(n), pos) {
			v.SetInt(n)
			return
		}
		d.applyDefault(v, key, pos)
	case workflow.FloatShape:
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !condition.IsNumber(text) {
			d.r.Errorf(pos, diag.WrongType, "expected a number for %q, found %q", key.Name, text)
		} else if d.inRange(key, n, pos) {
			v.SetFloat(n)
		}
	default:
		v.SetString(d.enum(key, text, pos))
	}
}

// ParseInt reads a whole number as the format does: decimal (010 is ten), 0x or 0o; of 32 bits unless long.
func ParseInt(text string, long bool) (int64, error) {
	bits, base := 32, 10
	if long {
		bits = 64
	}
	if digits := strings.TrimLeft(text, "+-"); strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0o") {
		base = 0
	}
	return strconv.ParseInt(text, base, bits)
}

func (d *decoder) inRange(key *workflow.Key, n float64, pos diag.Pos) bool {
	switch {
	case key.Type.Shape == workflow.ListShape || key.Type.Shape == workflow.MapShape:
		return true // the bounds are on the size
	case key.Min != nil && n < *key.Min:
		d.r.Errorf(pos, diag.BadValue, "%q must be at least %v", key.Name, *key.Min)
	case key.Max != nil && n > *key.Max:
		d.r.Errorf(pos, diag.BadValue, "%q must be at most %v", key.Name, *key.Max)
	default:
		return true
	}
	return false
}

// enum returns text in the spelling of the key's allowed values, if it has any.
func (d *decoder) enum(key *workflow.Key, text string, pos diag.Pos) string {
	if len(key.Enum) == 0 {
		return text
	}
	i := slices.IndexFunc(key.Enum, func(allowed string) bool { return allowed == text || key.AnyCase && strings.EqualFold(allowed, text) })
	if i < 0 {
		d.r.Errorf(pos, diag.BadValue, "%q is not a value of %q", text, key.Name).Fix("use one of %s", workflow.OneOf(key.Enum)).Suggest(text, key.Enum)
		return ""
	}
	return key.Enum[i]
}

func (d *decoder) applyDefault(v reflect.Value, key *workflow.Key, pos diag.Pos) {
	if key.Default != "" {
		d.decodeScalar(v, key.Type, key, key.Default, pos)
	}
}

func (d *decoder) decodeValue(v reflect.Value, n *yaml.Node) {
	switch target := v.Addr().Interface().(type) {
	case *workflow.Value:
		*target = d.value(n, false)
	case *workflow.Data:
		target.Value = d.value(n, true)
	}
}

func (d *decoder) value(n *yaml.Node, templated bool) workflow.Value {
	n = follow(n)
	v := workflow.Value{Pos: position(n)}
	switch {
	case n.Kind == yaml.MappingNode:
		v.Form = workflow.Object
		for _, m := range d.members(n) {
			v.Keys = append(v.Keys, workflow.Name{Text: m.key.Value, Pos: position(m.key)})
			v.Items = append(v.Items, d.value(m.value, templated))
		}
	case n.Kind == yaml.SequenceNode:
		v.Form, v.Items = workflow.List, make([]workflow.Value, len(n.Content))
		for i, item := range n.Content {
			v.Items[i] = d.value(item, templated)
		}
	case isNull(n):
	case n.Style == 0 && jsontext.Valid(n.Value):
		v.Form, v.Text = workflow.Literal, n.Value
	default:
		v.Form, v.Text = workflow.Text, n.Value
		d.checkComment(n, templated)
		if templated {
			v.Template.Set(n.Value, v.Pos, d.r)
		}
	}
	return v
}
