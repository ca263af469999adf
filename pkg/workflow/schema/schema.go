// Package schema describes the workflow format from its key table: as a JSON Schema for editors, and
// as the reference page.
package schema

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/testfile"
)

// JSON returns the JSON Schema of a workflow's YAML. It accepts all that validate accepts, so
// text may look like a number, and a number may be quoted.
func JSON() (string, error) { return document(workflow.Root(), "Braidrun workflow") }

// TestJSON returns the JSON Schema of a test file.
func TestJSON() (string, error) { return document(testfile.Root(), "Braidrun test file") }

func document(top *workflow.Type, title string) (string, error) {
	all := sections(top)
	root := object(all[0])
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", title
	root.Defs = map[string]*jsonschema.Schema{}
	for _, s := range all[1:] {
		root.Defs[s.Go.Name()] = object(s)
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(root)
	return b.String(), err
}

func object(s *section) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	if s.Rest() == nil {
		schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {}}
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	for _, key := range s.Keys() {
		var spellings []*jsonschema.Schema
		for _, name := range append([]string{key.Name}, key.Aliases...) {
			schema.Properties[name] = property(key, key.Nullable || s.lenient && !key.Required)
			schema.PropertyOrder = append(schema.PropertyOrder, name)
			spellings = append(spellings, &jsonschema.Schema{Required: []string{name}})
		}
		if key.Required && len(spellings) > 1 {
			schema.AllOf = append(schema.AllOf, &jsonschema.Schema{AnyOf: spellings})
		} else if key.Required {
			schema.Required = append(schema.Required, key.Name)
		}
	}
	return schema
}

func property(key *workflow.Key, nullable bool) *jsonschema.Schema {
	schema := shape(key.Type, key)
	switch {
	case !nullable || key.Type.Shape == workflow.ValueShape:
	case schema.Ref != "":
		schema = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema, {Type: "null"}}}
	case schema.Enum != nil:
		schema.Enum = append(schema.Enum, nil)
	case schema.Type != "":
		schema.Type, schema.Types = "", []string{schema.Type, "null"}
	default:
		schema.Types = append(schema.Types, "null")
	}
	schema.Description = keyDoc(key)
	if key.Default != "" {
		schema.Default = json.RawMessage(defaultJSON(key))
	}
	return schema
}

func defaultJSON(key *workflow.Key) string {
	switch key.Type.Shape {
	case workflow.BoolShape, workflow.IntShape, workflow.FloatShape:
		return key.Default
	}
	return jsontext.Quote(key.Default)
}

func shape(t *workflow.Type, key *workflow.Key) *jsonschema.Schema {
	size := func(bound *float64) *int {
		if bound == nil {
			return nil
		}
		return new(int(*bound))
	}
	// The bounds of a list or map are on its size, and not on its items.
	inner := &workflow.Key{Enum: key.Enum, AnyCase: key.AnyCase}
	switch t.Shape {
	case workflow.StructShape:
		return &jsonschema.Schema{Ref: "#/$defs/" + t.Go.Name()}
	case workflow.ListShape:
		return &jsonschema.Schema{Type: "array", Items: shape(t.Elem(), inner), MinItems: size(key.Min), MaxItems: size(key.Max)}
	case workflow.MapShape:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: shape(t.Elem(), inner), MinProperties: size(key.Min), MaxProperties: size(key.Max)}
	case workflow.ValueShape:
		return &jsonschema.Schema{}
	case workflow.BoolShape:
		return &jsonschema.Schema{Types: []string{"boolean", "string"}, Pattern: anyCase("true", "false")}
	case workflow.IntShape:
		return &jsonschema.Schema{Types: []string{"integer", "string"}, Pattern: "^[-+]?([0-9]+|0[xo][0-9a-fA-F_]+)$", Minimum: key.Min, Maximum: key.Max}
	case workflow.FloatShape:
		return &jsonschema.Schema{Types: []string{"number", "string"}, Pattern: "^ *[-+]?[0-9.]+([eE][-+]?[0-9]+)? *$", Minimum: key.Min, Maximum: key.Max}
	}
	switch {
	case len(key.Enum) == 0:
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	case key.AnyCase:
		return &jsonschema.Schema{Type: "string", Pattern: anyCase(key.Enum...)}
	}
	schema := &jsonschema.Schema{}
	for _, value := range key.Enum {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// anyCase returns a pattern for words in any letter case. JSON Schema's patterns take no flags.
func anyCase(words ...string) string {
	var b strings.Builder
	for _, c := range strings.ToLower(strings.Join(words, "|")) {
		if upper := strings.ToUpper(string(c)); upper != string(c) {
			b.WriteString("[" + upper + string(c) + "]")
		} else {
			b.WriteRune(c)
		}
	}
	return "^(" + b.String() + ")$"
}
