package format_test

import (
	"strings"
	"testing"

	"braidrun/pkg/format"
)

const oneStep = "workflow:\n  - step: a\n    wait: 1s\n"

// Each case is followed by oneStep, so that it can be exported too. With no want, it stays as it is.
var formatCases = []struct{ name, text, want string }{
	{"scalars as typed", "variables:\n  a: no\n  b: 1.10\n  c: 0123\n  d: 123456789012345678901234567890\n  e: '🎉'\n  f: \"\\u00e9\"\n  g: ~\n  h:\n", ""},
	{"trailing spaces in a block", "description: |\n  one  \n   \n  \ttwo\n", ""},
	{"an indentation indicator follows the indentation", "description: |4\n      deep\n    less\n", "description: |2\n    deep\n  less\n"},
	{"a block that starts with a tab", "description: |1-\n \tx\n", "description: |2-\n  \tx\n"},
	{"wrapping is the author's", "description: >-\n     one\n     two\n\n     three\n", "description: >-\n  one\n  two\n\n  three\n"},
	{"no blank line joins a kept block", "tags: [a]\n\ndescription: |+\n  x\n\nname: n\n\n", "name: n\n\ndescription: |+\n  x\n\ntags: [a]\n\n"},
	{"empty blocks", "version: |+\n\ndescription: >\n# c\n", ""},
	{"one blank line at most", "\n\nname: n\n\n\n\nvariables:\n\n  a: 1\n\n\n", "name: n\n\nvariables:\n  a: 1\n\n"},
	{"the title stays on top", "# Title\ntags: [a]\nname: n\n", "# Title\nname: n\ntags: [a]\n"},
	{"comments move with their keys", "# Title\n\n# about tags\ntags: [a]   # a\n# about name\nname: n\n", "# Title\n\n# about name\nname: n\n# about tags\ntags: [a] # a\n"},
	{"a comment that ends a block stays in it", "variables:\n    a: 1\n    # b: 2\n# next\n", "variables:\n  a: 1\n  # b: 2\n# next\n"},
	{"directives", "%YAML 1.1\n--- # c\n", "%YAML 1.1\n---\n# c\n"},
	{"names go on one line", "tags:\n- a\n- 'b c'\n", "tags: [a, 'b c']\n"},
	{"unless one has a comment", "tags: [a, # one\n  b\n  # end\n  ]\n", "tags:\n  - a # one\n  - b\n  # end\n"},
	{"an empty item", "x-a:\n-\n- &a\n", "x-a:\n  - null\n  - &a null\n"},
	{"or a comma", "tags:\n  - a, b\n", ""},
	{"other brackets open out", "x-a: {k: [[1, 2], {}], p: [q: r], s, t: [-]}\n", "x-a:\n  k:\n    - - 1\n      - 2\n    - {}\n  p:\n    - q: r\n  s:\n  t:\n    - \"-\"\n"},
	{"an anchor stays before its alias", "description: &d text\nname: *d\n", ""},
	{"a name that is anchored twice", "x-a: &d 1\ndescription: *d\nname: &d n\n", ""},
	{"merges", "x-a: &a\n  k: 1\nx-b:\n  <<:\n    - *a\n    - &b\n      k: 2\n      l: 3\n  m: *b\nx-c:\n  \"<<\": 1\n", ""},
	{"odd keys", "x-a:\n  ? |\n    two\n  : 1\n  &k k: 2\n  ? lone\nx-b:\n  *k : 3\n", "x-a:\n  \"two\\n\": 1\n  &k k: 2\n  lone:\nx-b:\n  *k : 3\n"},
	{"a long key", "x-a:\n  ? " + strings.Repeat("k", 1100) + "\n  : 1\n", ""},
	{"tags", "x-a: !set\n  a: !!str 1\n  b: !!null\n  c: !!str\n", ""},
	{"old Mac line ends", "name: n\r# c\rdescription: |\r  x\r", "name: n\n# c\ndescription: |\n  x\n"},
}

func TestStyle(t *testing.T) {
	for _, c := range formatCases {
		t.Run(c.name, func(t *testing.T) {
			text, want := c.text+oneStep, c.text+oneStep
			if c.want != "" {
				want = c.want + oneStep
			}
			expect(t, "formatted", want, must(t, text)(format.Format(asYAML(text))))
			checkRoundTrips(t, text, want)
		})
	}
}

func TestBlockAtTheEndOfAFileGainsNoLineEnd(t *testing.T) {
	expect(t, "formatted", "name: |-\n  x\n", must(t, "")(format.Format(asYAML("name: |\n  x"))))
}

func TestRefusesWhatItCannotKeep(t *testing.T) {
	if text, faults := format.Format(asYAML("name: n # a\u2028description: d\n")); text != "" || len(faults) != 1 {
		t.Errorf("got %q and %v", text, faults)
	}
}
