package tools

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// fitArguments gives each argument the type that a schema asks for, where the model wrote the same
// value in another: "5" for 5, a list as JSON text, null for an option that it left out. Whatever
// could mean something else stays, for the tool to refuse. Numbers keep their digits.
func fitArguments(schema json.RawMessage, arguments string) string {
	arguments = strings.TrimSpace(arguments)
	if arguments == "" || arguments == "null" {
		return "{}"
	}
	if !jsontext.Valid(arguments) {
		return arguments
	}
	root := gjson.ParseBytes(schema)
	return fitter{root}.fit(root, gjson.Parse(arguments))
}

// fitter holds the schema that $ref points into.
type fitter struct{ root gjson.Result }

func (f fitter) fit(schema, value gjson.Result) string {
	choices := f.choices(schema, 0)
	if !slices.ContainsFunc(choices, func(c choice) bool { return c.takes(value) }) {
		value = nearest(choices, value)
	}
	choices = slices.DeleteFunc(choices, func(c choice) bool { return !c.takes(value) })
	if len(choices) != 1 { // with several, there is no telling whose members these are
		return value.Raw
	}
	switch schema = choices[0].schema; {
	case value.IsObject():
		return f.fitMembers(schema, value)
	case value.IsArray():
		var items []string
		for _, item := range value.ForEach {
			items = append(items, f.fit(schema.Get("items"), item))
		}
		return jsontext.Array(items)
	}
	return value.Raw
}

func (f fitter) fitMembers(schema, object gjson.Result) string {
	properties, required := schema.Get("properties").Map(), schema.Get("required").Array()
	var members []string
	for key, member := range object.ForEach {
		own := properties[key.Str]
		optional := !slices.ContainsFunc(required, func(name gjson.Result) bool { return name.Str == key.Str })
		if member.Type == gjson.Null && optional && !slices.ContainsFunc(f.choices(own, 0), func(c choice) bool { return c.takes(member) }) {
			continue
		}
		members = append(members, key.Raw+":"+f.fit(own, member))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// choice is one type that a schema allows. An empty type allows any value.
type choice struct {
	kind   string
	schema gjson.Result
}

func (f fitter) choices(schema gjson.Result, depth int) (all []choice) {
	const deepest = 8 // a $ref may lead back to itself
	for _, kind := range schema.Get("type").Array() {
		all = append(all, choice{kind.Str, schema})
	}
	if all != nil {
		return all
	}
	others := append(schema.Get("anyOf").Array(), schema.Get("oneOf").Array()...)
	if pointer, local := strings.CutPrefix(schema.Get(`\$ref`).Str, "#/"); local {
		others = append(others, f.root.Get(strings.ReplaceAll(strings.ReplaceAll(gjson.Escape(pointer), `\/`, "/"), "/", ".")))
	}
	if len(others) == 0 || depth == deepest {
		return []choice{{"", schema}}
	}
	for _, other := range others {
		all = append(all, f.choices(other, depth+1)...)
	}
	return all
}

func (c choice) takes(value gjson.Result) bool {
	switch c.kind {
	case "string":
		return value.Type == gjson.String
	case "number":
		return value.Type == gjson.Number
	case "integer":
		return value.Type == gjson.Number && !strings.ContainsAny(value.Raw, ".eE")
	case "boolean":
		return value.IsBool()
	case "null":
		return value.Type == gjson.Null
	case "array":
		return value.IsArray()
	case "object":
		return value.IsObject()
	}
	return true
}

var wholeWithPoint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-?\d+)\.0+$`) })

// nearest returns the first other spelling of a value that a choice takes, or else the value.
func nearest(choices []choice, value gjson.Result) gjson.Result {
	text := strings.TrimSpace(jsontext.Text(value.Raw))
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	spellings := []string{text, wholeWithPoint().ReplaceAllString(text, "$1")}
	switch {
	case value.Type == gjson.Null:
		return value
	case value.Type != gjson.String:
		spellings = append(spellings, jsontext.Quote(value.Raw))
	}
	// One item for a list of them. Text with a separator may be a list in another notation.
	if value.Type != gjson.String || text != "" && !strings.ContainsAny(text, "[,\n") {
		spellings = append(spellings, "["+value.Raw+"]")
	}
	for _, spelling := range spellings {
		near := gjson.Parse(spelling)
		if jsontext.Valid(spelling) && slices.ContainsFunc(choices, func(c choice) bool { return c.takes(near) }) {
			return near
		}
	}
	return value
}
