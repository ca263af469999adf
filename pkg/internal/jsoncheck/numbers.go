package jsoncheck

import (
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// exact decodes JSON for the validator. A whole number of up to 64 bits keeps every digit, where
// encoding/json would round it to a float.
func exact(value gjson.Result) any {
	switch {
	case value.IsArray():
		items := []any{}
		for _, item := range value.ForEach {
			items = append(items, exact(item))
		}
		return items
	case value.IsObject():
		members := map[string]any{}
		for key, member := range value.ForEach {
			members[key.Str] = exact(member)
		}
		return members
	case value.Type == gjson.Number:
		if n, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(value.Raw, 10, 64); err == nil {
			return n
		}
	}
	return value.Value()
}

// keepDigits reads every enum and const of a schema again from its text, with exact.
func keepDigits(s *jsonschema.Schema, text gjson.Result) {
	if s == nil || !text.IsObject() {
		return
	}
	members := text.Map()
	if s.Enum != nil {
		s.Enum, _ = exact(members["enum"]).([]any)
	}
	if s.Const != nil {
		s.Const = new(exact(members["const"]))
	}
	for keyword, inner := range map[string]*jsonschema.Schema{"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains,
		"unevaluatedItems": s.UnevaluatedItems, "additionalProperties": s.AdditionalProperties,
		"unevaluatedProperties": s.UnevaluatedProperties, "not": s.Not, "if": s.If, "then": s.Then, "else": s.Else} {
		keepDigits(inner, members[keyword])
	}
	for keyword, list := range map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
		"prefixItems": s.PrefixItems, "items": s.ItemsArray} {
		for i, inner := range list {
			keepDigits(inner, members[keyword].Get(strconv.Itoa(i)))
		}
	}
	for keyword, named := range map[string]map[string]*jsonschema.Schema{"properties": s.Properties, "patternProperties": s.PatternProperties,
		"$defs": s.Defs, "definitions": s.Definitions, "dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas} {
		for name, inner := range members[keyword].Map() {
			keepDigits(named[name], inner)
		}
	}
}
