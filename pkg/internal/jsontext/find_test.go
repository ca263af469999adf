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
		if got, found := Find(strings.ReplaceAll(c.text, "~", fence), path); got != c.want || found != (c.want != "") {
			t.Errorf("$%s in %q: got %q, want %q", c.path, c.text, got, c.want)
		}
	}
}

func TestLength(t *testing.T) {
	length := Path{{Key: LengthKey}}
	for doc, want := range map[string]string{"": "0", "héllo": "5", "1234": "4", "[WARN] x": "8", "[]": "0", " [1, [2, 3]]": "2",
		`{"length": 9}`: "9", "```json\n[1]\n```": "1"} {
		if got, err := length.Get(doc); got != want || err != nil {
			t.Errorf("%q: got %q, %v", doc, got, err)
		}
	}
	if _, err := length.Get(`[{"a": 1}, {"a"`); !errors.Is(err, ErrMalformed) {
		t.Errorf("a list that is cut short: got %v", err)
	}
}
