package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// fitTools gives each tool a schema that providers take. A schema may come out looser than it was:
// the tool still checks its own arguments.
func (c *Client) fitTools(o *outgoing) {
	fitted := make([]ToolSpec, 0, len(o.Tools))
	for _, tool := range o.Tools {
		if o.conceded[noTool+tool.Name] {
			continue
		}
		key := schemaForm{string(tool.Schema), o.conceded[plainTools]}
		schema, known := c.schemas.Load(key)
		if !known {
			schema = toolSchema(parseObject(key.schema), key.plain).json()
			c.schemas.Store(key, schema)
		}
		tool.Schema = schema.(json.RawMessage)
		fitted = append(fitted, tool)
	}
	o.Tools = fitted
}

type schemaForm struct {
	schema string
	plain  bool
}

// maxReferences bounds how many references are followed for one tool, as a schema may refer to itself.
const maxReferences = 100

// references follows those of one schema.
type references struct {
	root     object
	followed int
}

// resolved returns s with what it refers to in the place of its $ref.
func (r *references) resolved(s object) object {
	ref := s.get("$ref")
	if ref.Type != gjson.String {
		return s
	}
	var target object
	if pointer, local := strings.CutPrefix(ref.Str, "#/"); local && r.followed < maxReferences {
		target = r.root
		for step := range strings.SplitSeq(pointer, "/") {
			target = objectOf(target.get(step))
		}
	}
	r.followed++
	return r.resolved(target).patched(s.without("$ref"))
}

// toolSchema meets the rules that Anthropic and OpenAI state: the root is an object with
// properties and no alternatives, and a list says what its items are. With plain set, only the
// keywords that every server knows are left.
func toolSchema(root object, plain bool) object {
	r := &references{root: root}
	root = r.flattened(root).without("$schema", "enum", "const", "not").with("type", `"object"`)
	if !root.get("properties").IsObject() {
		root = root.with("properties", "{}")
	}
	return root.everywhere(func(s object) object {
		if plain {
			s = r.simplified(s)
		}
		if s.is("array") && !s.get("items").Exists() {
			s = s.with("items", "{}")
		}
		if s.get("required").Exists() && !s.get("required").IsArray() {
			s = s.without("required") // the oldest drafts put a flag here
		}
		return s
	})
}

// flattened merges a schema's alternatives into one object that has the members of all.
func (r *references) flattened(s object) object {
	s = r.resolved(s)
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf"} {
		branches := s.get(keyword).Array()
		if len(branches) == 0 {
			s = s.without(keyword)
			continue
		}
		own, members, required := objectOf(s.get("properties")), object{}, names(s.get("required"))
		var choices []string
		votes := map[string]int{}
		for _, raw := range branches {
			branch := r.flattened(objectOf(raw))
			for _, m := range objectOf(branch.get("properties")) {
				members = members.with(m.key, either(members.get(m.key), m.value))
			}
			needs := names(branch.get("required"))
			for _, name := range needs {
				votes[name]++
				if (keyword == "allOf" || votes[name] == len(branches)) && !slices.Contains(required, name) {
					required = append(required, name)
				}
			}
			if choice := jsontext.Array(needs); len(needs) > 0 && !slices.Contains(choices, choice) {
				choices = append(choices, choice)
			}
		}
		for _, m := range own {
			members = members.with(m.key, m.value.Raw)
		}
		s = s.without(keyword).with("properties", members.String())
		if len(required) > 0 {
			s = s.with("required", jsontext.Array(required))
		}
		if keyword != "allOf" && len(choices) > 1 {
			s = s.with("description", jsontext.Quote(strings.TrimSpace(s.get("description").Str+" Give "+strings.Join(choices, " or ")+".")))
		}
	}
	return s
}

// names returns the texts of a list, each as JSON.
func names(list gjson.Result) (all []string) {
	for _, name := range list.Array() {
		if name.Type == gjson.String {
			all = append(all, jsontext.Quote(name.Str))
		}
	}
	return all
}

// either returns a schema that takes what one or the other takes. The first may be absent.
func either(first, second gjson.Result) string {
	if !first.Exists() || first.Raw == second.Raw {
		return second.Raw
	}
	return `{"anyOf":[` + first.Raw + "," + second.Raw + "]}"
}

// simplified keeps one type, and tells the model of the other keywords in the description.
func (r *references) simplified(s object) object {
	s = r.resolved(s)
	var rest object
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf"} {
		branches := slices.DeleteFunc(s.get(keyword).Array(), func(b gjson.Result) bool { return b.Get("type").Str == "null" })
		if len(branches) > 1 {
			rest = rest.with(keyword, s.get(keyword).Raw)
		}
		s = s.without(keyword)
		if len(branches) > 0 {
			s = r.resolved(objectOf(branches[0])).without("const", "enum").patched(s)
			if only := r.resolved(objectOf(branches[0])).get("enum"); len(branches) == 1 && only.Exists() {
				s = s.with("enum", only.Raw)
			}
		}
	}
	kinds := slices.DeleteFunc(names(s.get("type")), func(kind string) bool { return kind == `"null"` })
	plain := object{}.with("type", cmp.Or(append(kinds, `"string"`)...))
	for _, m := range s.without("type", "$defs", "definitions", "$schema", "$id", "title", "additionalProperties") {
		switch {
		case m.key == "description", m.key == "properties", m.key == "required", m.key == "items" && m.value.IsObject(),
			m.key == "enum" && plain.is("string") && len(names(m.value)) == len(m.value.Array()):
			plain = append(plain, m)
		default:
			rest = append(rest, m)
		}
	}
	if len(rest) > 0 {
		plain = plain.with("description", jsontext.Quote(strings.TrimSpace(plain.get("description").Str+" "+rest.String())))
	}
	return plain
}

// object returns the arguments to send back. Servers refuse a history with broken ones.
func (c ToolCall) object() json.RawMessage {
	if raw := json.RawMessage(c.Arguments); strings.HasPrefix(c.Arguments, "{") && json.Valid(raw) {
		return raw
	}
	return json.RawMessage("{}")
}
