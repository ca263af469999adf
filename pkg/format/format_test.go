package format_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"gopkg.in/yaml.v3"

	"braidrun/pkg/format"
	"braidrun/pkg/workflow/diag"
)

func asYAML(text string) *diag.Source { return &diag.Source{Name: "flow.yaml", Text: text} }
func asJSON(text string) *diag.Source { return &diag.Source{Name: "flow.json", Text: text} }

// must returns a function that takes a conversion's results, and stops the test at a fault.
func must(t testing.TB, input string) func(string, diag.List) string {
	return func(text string, faults diag.List) string {
		t.Helper()
		if len(faults) > 0 {
			t.Fatalf("%v in:\n%s", faults, input)
		}
		return text
	}
}

func expect(t testing.TB, what, want, got string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s", what, udiff.Unified("want", "got", want, got))
	}
}

// meaning is what yaml.v3 itself reads.
func meaning(t testing.TB, text string) (value any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func checkFormatting(t *testing.T, text string, comments []string) {
	t.Helper()
	ok := must(t, text)
	formatted := ok(format.Format(asYAML(text)))
	if !reflect.DeepEqual(meaning(t, text), meaning(t, formatted)) {
		t.Fatalf("the meaning changed from:\n%s\nto:\n%s", text, formatted)
	}
	for _, comment := range comments {
		if strings.Count(formatted, comment) != strings.Count(text, comment) {
			t.Fatalf("%q is lost from:\n%s", comment, text)
		}
	}
	expect(t, "a second pass", formatted, ok(format.Format(asYAML(formatted))))
	checkRoundTrips(t, text, formatted)
}

func checkRoundTrips(t *testing.T, text, formatted string) {
	t.Helper()
	ok := must(t, formatted)
	dto := ok(format.ToJSON(asYAML(formatted), true))
	expect(t, "the JSON of the unformatted file", dto, ok(format.ToJSON(asYAML(text), true)))
	expect(t, "back from JSON", formatted, ok(format.ToYAML(asJSON(dto), true)))
	expect(t, "formatted JSON", dto, ok(format.Format(asJSON(dto))))

	bare := ok(format.ToJSON(asYAML(formatted), false))
	if !strings.HasPrefix(dto, strings.TrimSuffix(bare, "\n}\n")) {
		t.Fatalf("the layout changes the values:\n%s", udiff.Unified("bare", "with layout", bare, dto))
	}
	expect(t, "JSON with no layout, back from YAML", bare, ok(format.ToJSON(asYAML(ok(format.ToYAML(asJSON(bare), true))), true)))
}

func corpus(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../../shared/corpus/*/*.yaml")
	if len(paths) == 0 {
		t.Skip("there is no corpus in ../shared/corpus beside the repository")
	}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(text)
	}
	return files
}

func TestCorpusLosesNothing(t *testing.T) {
	for name, text := range corpus(t) {
		t.Run(name, func(t *testing.T) {
			var comments []string
			for line := range strings.Lines(text) {
				if _, rest, ok := strings.Cut(line, "#"); ok {
					comments = append(comments, "#"+strings.TrimRight(rest, " \n"))
				}
			}
			checkFormatting(t, text, comments)
		})
	}
}

func TestRandomWorkflowsLoseNothing(t *testing.T) {
	for seed := range uint64(150) {
		text, comments := randomWorkflow(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkFormatting(t, text, comments) })
	}
}

// Each string of the JSON is edited in turn, by a tool that sorts keys and knows nothing of layouts.
func TestAnEditChangesOnlyItsValue(t *testing.T) {
	decode := func(text string) (dto map[string]any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&dto) != nil {
			t.Fatalf("not JSON:\n%s", text)
		}
		return dto
	}
	for seed := range uint64(8) {
		text, comments := randomWorkflow(seed)
		dto := decode(must(t, text)(format.ToJSON(asYAML(text), true)))
		layout := dto["x-layout"]
		delete(dto, "x-layout")
		eachString(dto, func(set func(string)) {
			set([]string{"edited", " two\nlines \n\n", "it's: 1.0 #"}[seed%3])
			dto["x-layout"] = layout
			edited, _ := json.Marshal(dto)
			delete(dto, "x-layout")
			ok := must(t, string(edited))
			back := ok(format.ToYAML(asJSON(string(edited)), true))
			if !reflect.DeepEqual(dto, decode(ok(format.ToJSON(asYAML(back), false)))) {
				t.Fatalf("seed %d: the values of\n%s\nare not those of\n%s", seed, edited, back)
			}
			for _, comment := range comments {
				if !strings.Contains(back, comment) && strings.Contains(text, comment) {
					t.Fatalf("seed %d: %q is lost from:\n%s", seed, comment, back)
				}
			}
		})
	}
}

// eachString calls edit for each string that may hold any text, and then puts the string back.
func eachString(value any, edit func(set func(string))) {
	visit := func(old any, store func(any)) {
		if text, ok := old.(string); !ok {
			eachString(old, edit)
		} else if text != "bash" {
			edit(func(text string) { store(text) })
			store(old)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, old := range value {
			if key != "x-layout" {
				visit(old, func(v any) { value[key] = v })
			}
		}
	case []any:
		for i, old := range value {
			visit(old, func(v any) { value[i] = v })
		}
	}
}
