package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// everywhere changes a schema, and then each schema within it.
func (o object) everywhere(change func(object) object) object {
	o = slices.Clone(change(o))
	inner := func(value gjson.Result) string {
		if !value.IsObject() {
			return value.Raw
		}
		return objectOf(value).everywhere(change).String()
	}
	for i, m := range o {
		switch m.key {
		case "properties", "patternProperties", "$defs", "definitions":
			named := objectOf(m.value)
			for j := range named {
				named[j].value = gjson.Parse(inner(named[j].value))
			}
			o[i].value = gjson.Parse(named.String())
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not":
			var list []string
			for _, item := range m.value.Array() {
				list = append(list, inner(item))
			}
			if m.value.IsArray() {
				o[i].value = gjson.Parse(jsontext.Array(list))
			} else if list != nil {
				o[i].value = gjson.Parse(list[0])
			}
		}
	}
	return o
}

// is reports whether a schema's type is, or includes, kind.
func (o object) is(kind string) bool {
	return slices.ContainsFunc(o.get("type").Array(), func(t gjson.Result) bool { return t.Str == kind })
}

// closed reports whether every object in a schema forbids other members and, if allRequired is
// set, requires all its own. Providers enforce only such schemas.
func closed(root object, allRequired bool) bool {
	ok := true
	root.everywhere(func(s object) object {
		if members := s.get("properties"); s.is("object") || members.IsObject() {
			ok = ok && s.get("additionalProperties").Type == gjson.False && (!allRequired || len(s.get("required").Array()) == len(members.Map()))
		}
		return s
	})
	return ok
}

// withoutBounds drops the keywords that Claude refuses in the schema of a reply. The prompt has the
// whole schema, and the reply is checked against that.
func withoutBounds(s object) object {
	s = s.without(strings.Fields("$schema minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems uniqueItems minProperties maxProperties")...)
	if s.get("minItems").Int() > 1 {
		s = s.with("minItems", "1")
	}
	return s
}
