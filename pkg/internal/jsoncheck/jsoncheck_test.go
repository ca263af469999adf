package jsoncheck

import (
	"slices"
	"strings"
	"testing"
)

func TestExtractUnwrapsButNeverGuesses(t *testing.T) {
	schema, err := Compile(`{"type":"array","items":{"type":"object","properties":{"line":{"type":"integer"}},"required":["line"]}}`)
	if err != nil {
		t.Fatal(err)
	}
	for reply, want := range map[string]string{
		`[ {"z": 1.10, "line": 12345678901234567890} ]`:               `[{"z":1.10,"line":12345678901234567890}]`,
		"Here:\n```json\n[{\"line\": 1}]\n```\nThanks":                `[{"line":1}]`,
		`Not [] this time, see [1]: [{"line": 1}]. Done`:              `[{"line":1}]`,
		"Problems:\n- [ ] SQL injection":                              "error: it holds no valid JSON",
		"[ ] SQL injection":                                           "error: it holds no valid JSON",
		"Nothing checks the string[].":                                "error: it holds no valid JSON",
		"It has [{\"line\": 1000}] in it.\n```\n[{\"line\": 2}]\n```": `[{"line":2}]`,
		"[{\"line\": 10}]\nNo, rather:\n[{\"line\": 2}]":              "error: it holds several JSON values that could be the answer",
		"[{\"line\": 1}]\nAgain: [{\"line\":1}]":                      `[{"line":1}]`,
		`[{"line": "x", "line": 1}]`:                                  `error: an object in the JSON has the key "line" twice`,
		`[{"line":1,"a":{"line":"a"},"b":["a","a"]},{"line":1}]`:      `[{"line":1,"a":{"line":"a"},"b":["a","a"]},{"line":1}]`,
		"None found: []":                                              "[]",
		"I could not read the file.":                                  "error: it holds no valid JSON",
		`[{"line": 1, "tags": []}, {"li`:                              "error: its JSON is malformed",
		`[{"line": one, "tags": []}]`:                                 "error: its JSON is malformed",
		`[{"row": 1}] or else []`:                                     `error: the JSON does not fit the schema: at /items: required: missing properties: ["line"]`,
		`[{"line": "1"}]`:                                             `error: the JSON does not fit the schema: at /items/line: type: 1 has type "string", want "integer"`,
	} {
		got, err := schema.Extract(reply)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", reply, got, want)
		}
	}
}

func TestCompileRefusesWhatCannotCheck(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"a":{"type":"int"}}}`:                   `"int" is not a type`,
		`{"properties":{"a":{"required":true}}}`:                `"required" holds a bool`,
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`: "only drafts 7 and 2020-12",
		`{"pattern":"("}`:            "pattern",
		`{"$ref":"#/$defs/missing"}`: "missing",
		`{"$ref":"other.json"}`:      "other.json",
		`{"$ref":"#"}`:               "without end",
		`{"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`:                   "without end",
		`{"properties":{"type":{"$ref":"#"}}}`:                               "",
		`{"$schema":"http://json-schema.org/draft-07/schema","type":"null"}`: "",
	} {
		if _, err := Compile(schema); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func TestUnknownFindsKeysThatCheckNothing(t *testing.T) {
	got := Unknown(`{"name":"string","x-note":1,"default":{"a":1},"properties":{"p":{"items":[{"requires":[]}]}}}`)
	if !slices.Equal(got, []string{"name", "requires"}) {
		t.Errorf("got %q", got)
	}
}
