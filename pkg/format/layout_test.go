package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"braidrun/pkg/format"
)

const annotated = `# Title

version: 1.10 # not a number
description: >-
  wrapped
  text
x-retry: &retry
  max_attempts: 010
x-base: &base
  priority: 1
  idempotent: true
workflow:
  # about a
  - step: a
    wait: '1s' # short
    retry: *retry

  - step: b
    wait: 2s

  # about c
  - step: c
    <<: *base # shared
    wait: 3s
`

func TestEditsToTheJSON(t *testing.T) {
	const stepA, stepB = `{"step":"a","wait":"1s","retry":{"maxAttempts":10}},`, `{"step":"b","wait":"2s"},`
	const textA, textB = "  # about a\n  - step: a\n    wait: '1s' # short\n    retry: *retry\n", "\n  - step: b\n    wait: 2s\n"
	dto := compact(t, must(t, annotated)(format.ToJSON(asYAML(annotated), true)))
	for _, c := range []struct {
		name     string
		from, to string   // in the JSON
		changes  []string // to the YAML, in pairs
	}{
		{"a quoted value keeps its quotes", `"wait":"1s"`, `"wait":"5m"`, []string{"'1s'", "'5m'"}},
		{"a bare value stays bare", `"1.10"`, `"1.20"`, []string{"1.10", "1.20"}},
		{"unless it cannot", `"1.10"`, `"null"`, []string{"1.10", `"null"`}},
		{"a folded value stays folded", `"wrapped text"`, `"one\ntwo"`, []string{"  wrapped\n  text", "  one\n\n  two"}},
		{"a step keeps its comments when renamed", `"step":"a"`, `"step":"z"`, []string{"step: a", "step: z"}},
		{"an edited alias is written out", `"maxAttempts":10`, `"maxAttempts":2`, []string{" *retry", "\n      max_attempts: 2"}},
		{"an edited anchor leaves its aliases' values alone", `"max_attempts":"010"`, `"max_attempts":2`,
			[]string{"010", "2", " *retry", "\n      max_attempts: 10"}},
		{"an edited merged value overrides", `"step":"c","priority":1`, `"step":"c","priority":2`, []string{"# shared\n", "# shared\n    priority: 2\n"}},
		{"a removed merged key ends the merge", `"step":"c","priority":1,`, `"step":"c",`,
			[]string{"    <<: *base # shared\n    wait: 3s\n", "    wait: 3s\n    idempotent: true\n    # shared\n"}},
		{"a new step takes no comments", stepA, `{"step":"n","wait":1},` + stepA, []string{textA, "  - step: n\n    wait: 1\n" + textA}},
		{"a removed step takes only its own", stepA, "", []string{textA + "\n", ""}},
		{"moved steps take theirs", stepA + stepB, stepB + stepA, []string{textA + textB, textB[1:] + textA}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !strings.Contains(dto, c.from) {
				t.Fatalf("%s is not in %s", c.from, dto)
			}
			edited := strings.Replace(dto, c.from, c.to, 1)
			expect(t, "the YAML", strings.NewReplacer(c.changes...).Replace(annotated), must(t, edited)(format.ToYAML(asJSON(edited), true)))
		})
	}
}

func compact(t *testing.T, text string) string {
	t.Helper()
	var b bytes.Buffer
	if err := json.Compact(&b, []byte(text)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestALayoutNeverDecidesAValue(t *testing.T) {
	for layout, refused := range map[string]bool{
		`{"/name": {"typed": "other"}}`:                            false,
		`{"/name": {"typed": "n\ndescription: added"}}`:            false,
		`{"/name": {"key": {"typed": "description"}}}`:             false,
		`{"/name": {"alias": "nowhere", "style": "unknown"}}`:      false,
		`{"": {"keys": ["name", "name", "gone"]}}`:                 false,
		`{"/name": {"above": ["description: added"]}}`:             true,
		`{"/name": {"after": "# c\ndescription: added"}}`:          true,
		`{"/name": {"after": "# c\u2028description: added"}}`:      true,
		`{"/name": {"anchor": "a x\ndescription: &b"}}`:            true,
		`{"/name": {"tag": "!!str x\ndescription:"}}`:              true,
		`{"": {"keys": ["~<<"]}, "/~<<": {"merge": {"tags": []}}}`: false,
		`["not an object"]`:                                        true,
	} {
		text, faults := format.ToYAML(asJSON(fmt.Sprintf(`{"name": "n", "workflow": [{"step": "a", "wait": "1s"}], "x-layout": %s}`, layout)), true)
		if refused && (text != "" || len(faults) != 1) || !refused && text != "name: n\n"+oneStep {
			t.Errorf("%s gives %q and %v", layout, text, faults)
		}
	}
}
