package jsoncheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The keywords that hold schemas by name, and those that hold one or a list of them.
const (
	holdsNamed = "properties patternProperties $defs definitions dependentSchemas dependencies"
	inPlace    = "allOf anyOf oneOf not if then else" // they apply to the same value as their parent
	holdsOther = inPlace + " items prefixItems additionalItems contains unevaluatedItems additionalProperties propertyNames unevaluatedProperties contentSchema"
)

// Keywords lists the keywords of JSON Schema.
func Keywords() []string {
	return strings.Fields(holdsNamed + " " + holdsOther + ` $id $schema $ref $comment $anchor $dynamicAnchor $dynamicRef $vocabulary
		title description default deprecated readOnly writeOnly examples type enum const multipleOf minimum maximum exclusiveMinimum
		exclusiveMaximum minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains minProperties maxProperties
		required dependentRequired contentEncoding contentMediaType format`)
}

// Unknown returns the keys of a schema that are no keywords. They check nothing, so a misspelt one
// lets every reply through.
func Unknown(schema string) (keys []string) {
	known := Keywords()
	walk(gjson.Parse(schema), func(s gjson.Result) {
		s.ForEach(func(key, _ gjson.Result) bool {
			if !slices.Contains(known, key.Str) && !strings.HasPrefix(key.Str, "x-") {
				keys = append(keys, key.Str)
			}
			return true
		})
	})
	return keys
}

func among(words, word string) bool { return strings.Contains(" "+words+" ", " "+word+" ") }

// walk visits a schema and all those inside it.
func walk(s gjson.Result, visit func(gjson.Result)) {
	if !s.IsObject() {
		return
	}
	visit(s)
	s.ForEach(func(key, value gjson.Result) bool {
		if among(holdsNamed, key.Str) || among(holdsOther, key.Str) && value.IsArray() {
			value.ForEach(func(_, inner gjson.Result) bool {
				walk(inner, visit)
				return true
			})
		} else if among(holdsOther, key.Str) {
			walk(value, visit)
		}
		return true
	})
}

// checkMeaning finds what the library accepts, but could never check a value against.
func checkMeaning(schema string) (err error) {
	const types = "string number integer boolean object array null"
	refs := references{root: gjson.Parse(schema), ended: map[string]bool{}}
	walk(refs.root, func(s gjson.Result) {
		for _, name := range s.Get("type").Array() {
			if !slices.Contains(strings.Fields(types), name.Str) {
				err = fmt.Errorf("%s is not a type; use one of %s", name.Raw, strings.ReplaceAll(types, " ", ", "))
			}
		}
		if ref := refs.endless(s); ref != "" {
			err = fmt.Errorf("$ref %q leads back to itself without end", ref)
		}
	})
	return err
}

type references struct {
	root  gjson.Result
	ended map[string]bool // false while the reference is being followed
}

// endless returns a reference that s reaches again without going into a member or an item.
func (r references) endless(s gjson.Result) string {
	for key := range strings.FieldsSeq(inPlace) {
		for _, inner := range s.Get(key).Array() {
			if ref := r.endless(inner); ref != "" {
				return ref
			}
		}
	}
	ref := s.Get("$ref").Str
	if ended, seen := r.ended[ref]; ended || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return ""
	} else if seen {
		return ref
	}
	r.ended[ref] = false
	found := r.endless(Target(r.root, ref))
	r.ended[ref] = true
	return found
}

// Target returns the part of a schema that a local $ref, such as #/$defs/item, names.
func Target(root gjson.Result, ref string) gjson.Result {
	for _, name := range strings.Split(ref, "/")[1:] {
		root = root.Get(gjson.Escape(name))
	}
	return root
}
