// Package jsoncheck holds a text to a JSON Schema, and finds the faults of the schema itself.
package jsoncheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	JSON     string
	resolved *jsonschema.Resolved
}

// Compile reads a schema of draft 7 or 2020-12.
func Compile(text string) (*Schema, error) {
	var root jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			keyword := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
			return nil, fmt.Errorf("the keyword %q holds a %s where it cannot", keyword, wrong.Value)
		}
		return nil, err
	}
	switch {
	case strings.Contains(root.Schema, "/draft-07/"):
		root.Schema = "http://json-schema.org/draft-07/schema#"
	case root.Schema == "" || strings.Contains(root.Schema, "/2020-12/"):
		root.Schema = ""
	default:
		return nil, fmt.Errorf("$schema is %q, but only drafts 7 and 2020-12 are understood", root.Schema)
	}
	if err := checkMeaning(text); err != nil {
		return nil, err
	}
	keepDigits(&root, gjson.Parse(text))
	resolved, err := root.Resolve(nil)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "jsonschema.Schema: "))
	}
	return &Schema{text, resolved}, nil
}

// Extract returns the JSON in text, compact, if it fits the schema.
func (s *Schema) Extract(text string) (string, error) { return Sole(text, s.check) }

func (s *Schema) check(doc string) (string, error) {
	if err := json.Unmarshal([]byte(doc), new(any)); err != nil {
		return "", fmt.Errorf("the JSON cannot be read: %w", err)
	}
	if err := s.resolved.Validate(exact(gjson.Parse(doc))); err != nil {
		return "", fmt.Errorf("the JSON does not fit the schema: %s", explain(err))
	}
	if jsontext.IsContainer(doc) {
		return jsontext.Text(doc), nil
	}
	return doc, nil
}

// Sole returns what read makes of the JSON in text, which may be fenced or stand among prose. The
// longest value must pass, so that a stray [] is not taken for an empty list of findings, and no other
// may pass with another result: there is no telling a draft from its correction.
func Sole(text string, read func(doc string) (string, error)) (string, error) {
	docs, err := jsontext.Answers(text)
	if err != nil {
		return "", err
	}
	longest := slices.MaxFunc(docs, func(a, b string) int { return len(a) - len(b) })
	answer, err := read(longest)
	if err != nil {
		return "", err
	}
	if key, found := jsontext.RepeatedKey(longest); found {
		return "", fmt.Errorf("an object in the JSON has the key %.80q twice", key)
	}
	for _, doc := range docs {
		if doc == longest {
			continue
		}
		if other, err := read(doc); err == nil && other != answer {
			return "", errors.New("it holds several JSON values that could be the answer")
		}
	}
	return answer, nil
}

// maxFault keeps a fault short when it quotes a large value.
const maxFault = 400

// explain keeps the innermost place of the library's chain of "validating PLACE: ".
func explain(err error) string {
	text, place := err.Error(), "root"
	for strings.HasPrefix(text, "validating ") {
		place, text, _ = strings.Cut(strings.TrimPrefix(text, "validating "), ": ")
	}
	if len(text) > maxFault {
		text = strings.ToValidUTF8(text[:maxFault/2]+"…"+text[len(text)-maxFault/2:], "")
	}
	if place == "root" {
		return text
	}
	return "at " + strings.ReplaceAll(place, "/properties/", "/") + ": " + text
}
