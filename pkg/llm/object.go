package llm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// object is a JSON object that keeps the order of its members, which steers what a model writes first.
type object []member

type member struct {
	key   string
	value gjson.Result
}

func parseObject(text string) object { return objectOf(gjson.Parse(text)) }

func objectOf(value gjson.Result) (o object) {
	if value.IsObject() {
		for key, item := range value.ForEach {
			o = append(o, member{key.Str, item})
		}
	}
	return o
}

func (o object) get(key string) gjson.Result {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return gjson.Result{}
}

func (o object) with(key, raw string) object {
	i := slices.IndexFunc(o, func(m member) bool { return m.key == key })
	if i < 0 {
		return append(slices.Clip(o), member{key, gjson.Parse(raw)})
	}
	return slices.Replace(slices.Clone(o), i, i+1, member{key, gjson.Parse(raw)})
}

func (o object) without(keys ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return slices.Contains(keys, m.key) })
}

func (o object) String() string {
	// One join copies each value once, and a value may be a whole conversation.
	parts := append(make([]string, 0, 4*len(o)+2), "{")
	for i, m := range o {
		if i > 0 {
			parts = append(parts, ",")
		}
		parts = append(parts, jsontext.Quote(m.key), ":", m.value.Raw)
	}
	return strings.Join(append(parts, "}"), "")
}

func (o object) json() json.RawMessage { return json.RawMessage(o.String()) }

// patched lays one object over another: objects merge, null removes, and anything else replaces.
func (o object) patched(patch object) object {
	for _, m := range patch {
		switch old := o.get(m.key); {
		case m.value.Type == gjson.Null:
			o = o.without(m.key)
		case m.value.IsObject() && old.IsObject():
			o = o.with(m.key, objectOf(old).patched(objectOf(m.value)).String())
		default:
			o = o.with(m.key, m.value.Raw)
		}
	}
	return o
}
