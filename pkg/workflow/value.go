package workflow

import (
	"strings"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/diag"
)

// Form is the kind of a free-form Value.
type Form int

// The forms.
const (
	Null    Form = iota // also an absent value
	Text                // a string
	Literal             // an unquoted number or boolean that JSON spells the same way
	List
	Object
)

// Value is YAML of any shape, with its text as typed.
type Value struct {
	Form  Form
	Text  string
	Items []Value // of a List or an Object
	Keys  []Name  // of an Object
	Pos   diag.Pos
	// Template is Text parsed. It is set only within Data.
	Template Template
}

// Data is a Value whose strings may hold references.
type Data struct{ Value }

// Get returns the member of an object, or Null.
func (v Value) Get(key string) Value {
	for i, k := range v.Keys {
		if k.Text == key {
			return v.Items[i]
		}
	}
	return Value{}
}

// String returns what a variable holds: a scalar as typed, a list or object as JSON.
func (v Value) String() string {
	if v.Form < List {
		return v.Text
	}
	return v.JSON()
}

// JSON returns the value as compact JSON.
func (v Value) JSON() string {
	text, _ := v.Encode(func(leaf Value) (string, error) { return jsontext.Quote(leaf.Text), nil })
	return text
}

// Encode returns the value as compact JSON, with the JSON that encode gives for each string.
func (v Value) Encode(encode func(leaf Value) (string, error)) (string, error) {
	switch v.Form {
	case Null:
		return "null", nil
	case Literal:
		return v.Text, nil
	case Text:
		return encode(v)
	}
	members := make([]string, len(v.Items))
	for i, item := range v.Items {
		var err error
		if members[i], err = item.Encode(encode); err != nil {
			return "", err
		}
		if v.Form == Object {
			members[i] = jsontext.Quote(v.Keys[i].Text) + ":" + members[i]
		}
	}
	if v.Form == List {
		return jsontext.Array(members), nil
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// Templates returns the template of every string.
func (d Data) Templates() []Template {
	if d.Form == Text {
		return []Template{d.Template}
	}
	var all []Template
	for _, item := range d.Items {
		all = append(all, Data{item}.Templates()...)
	}
	return all
}
