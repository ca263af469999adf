package template

import (
	"fmt"
	"testing"
)

// marked expands each reference to its source and name.
func marked(t Template) string {
	sources := [...]string{"var", "output", "status", "error", "http", "env", "secret", "bare"}
	text, _ := t.Expand(func(r *Ref) (string, error) {
		return fmt.Sprintf("[%s %s%s %d]", sources[r.Source], r.Name, r.Field, len(r.Path)), nil
	})
	return text
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		dialect      Dialect
		source, want string
		faults       int
	}{
		{Prose, "a {{ var: x }} b", "a [var x 0] b", 0},
		{Prose, "{{steps.a.b.output.items[0].id}}", "[output a.b 3]", 0},
		{Prose, "{{steps.a.outputs.output}}", "[output a.outputs 0]", 0},
		{Prose, "{{steps.a.status}}{{steps.a.error}}", "[status a 0][error a 0]", 0},
		{Prose, "{{steps.a.http.headers.ETag}}", "[http a.http.headers.etag 0]", 0},
		{Prose, "{{env:A}} {{secret:B}} {{c}}", "[env A 0] [secret B 0] [bare c 0]", 0},
		{Prose, `{"a":{{{var:x}}}}`, `{"a":{[var x 0]}}`, 0},
		{Prose, "{{!var:x}} {{var:x}}", "{{var:x}} [var x 0]", 0},
		{Prose, "{{! a comment }} {{}} {{var:x", "{{! a comment }} {{}} {{var:x", 0},
		{Prose, "{{var:}} {{steps.a}} {{steps.a.output[x}}", "{{var:}} {{steps.a}} {{steps.a.output[x}}", 3},
		{Prose, "<a.content>", "<a.content>", 0},
		{Script, "{{.Name}} {{c}} {{var:c}}", "{{.Name}} {{c}} [var c 0]", 0},
		{Function, "<a.content>+<a.result.n>+<variable.v>", "[output a 0]+[output a 1]+[var v 0]", 0},
		{Function, "<loop.item>,<loop.index>", "[var current_item 0],[var current_index 0]", 0},
		{Function, "a<b>c && x < y.content > z", "a<b>c && x < y.content > z", 0},
	} {
		parsed, faults := Parse(c.source, c.dialect)
		if got := marked(parsed); got != c.want || len(faults) != c.faults {
			t.Errorf("%s: got %s with %d faults, want %s with %d", c.source, got, len(faults), c.want, c.faults)
		}
	}
}

func TestInsertedTextIsNotScanned(t *testing.T) {
	parsed, _ := Parse("{{var:a}}{{var:b}}", Prose)
	values := map[string]string{"a": "{{var:b}}{{var:", "b": "a}}"}
	got, err := parsed.Expand(func(r *Ref) (string, error) { return values[r.Name], nil })
	if want := "{{var:b}}{{var:a}}"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
