package jsontext

import (
	"errors"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, c := range []struct{ text, path, want string }{
		{`Sure [1]: {"a": 1} [INFO] {name}`, "", `{"a": 1}`},
		{"\x1b[32m{\"a\": 1}", ".a", "1"},
		{`<think>maybe {"a": 1}</think> {"a": 2}`, ".a", ""},
		{`{"a": [1]} that is, {"b": 2, "a": [ 1 ]}`, ".a.length", "1"},
		{`{"a": 1, "a": 2}`, ".a", ""},
		{"~json\n{\"a\": 1}\n~\nCorrected:\n~json\n{\"a\": 2}\n~", ".a", ""},
		{"~json\n{\"a\": 1}\n~\nCorrected:\n~json\n{\"a\": 2}\n~", "", ""},
		{"~json\n{\"a\": 1}\n~\nnot {\"a\": 2}", ".a", "1"},
		{`{"a": oops} I meant {"a": 2}`, ".a", "2"},
		{`{"s": "failed", "n": "it said "no" twice", "c": [{"s": "ok"}]}`, "", ""},
		{`{"s": "failed", "n": "a 5" disk", "c": [{"s": "ok"}]}`, "[0].s", ""},
		{`{"n": "a } b", "m": "x "y" z", "c": {"s": "ok"}}`, ".s", ""},
		{`{s: 'failed', c: {"s": "ok"}}`, ".s", ""},
		{`{'s': 'failed', 'c': [1, 2]}`, "", ""},
		{`[{"s": "failed",}, {"s": "ok"}]`, ".s", ""},
		{`[NaN, {"s": "ok"}]`, ".s", ""},
		{`{"s": "failed", "c": [{"s": "ok"}`, ".s", ""},
		{`led", "c": {"s": "ok"}}`, ".s", ""},
		{`{"c": {"s": "ok"}}, "s": "failed"}`, "", ""},
		{"Like {\"s\": \"an example\"}:\n~json\n{\"s\": 1}\n~", "", `{"s": 1}`},
		{"Like {\"t\": 2}:\n~json\n{\"s\": 1}\n~", ".t", ""},
		{"Like {\"s\": 2}:\n~json\n{\"s\": oops}\n~", ".s", ""},
		{"~json\n{\"s\": 1}\n~\nor {\"s\": \"a longer one\"}", "", `{"s": 1}`},
		{"~json\n{\"s\": \"a ~ b\"}\n~", ".s.length", "7"},
	} {
		path, _ := ParsePath(c.path)
		if got, _ := Find(strings.ReplaceAll(c.text, "~", fence), path); got != c.want {
			t.Errorf("$%s in %q: got %q, want %q", c.path, c.text, got, c.want)
		}
	}
}

func TestLength(t *testing.T) {
	length := Path{{Key: LengthKey}}
	for doc, want := range map[string]string{"": "0", "héllo": "5", "1234": "4", "[WARN] x": "8", "see [1]": "7", "[]": "0", " [1, [2, 3]]": "2",
		`{"length": 9}`: "9", "```json\n[1]\n```": "1"} {
		if got, err := length.Get(doc); got != want || err != nil {
			t.Errorf("%q: got %q, %v", doc, got, err)
		}
	}
	for _, doc := range []string{`[{"a": 1}, {"a"`, "Findings: []", "Here:\n```json\n[]\n```\nThat is all."} {
		if _, err := length.Get(doc); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q: got %v", doc, err)
		}
	}
}
