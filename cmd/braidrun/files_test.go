package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// TestFilesAsEditorsSaveThem holds a file to one meaning, one set of positions and one formatted
// form, whatever its encoding and line ends.
func TestFilesAsEditorsSaveThem(t *testing.T) {
	const flow = "variables:\n  word: 你好\nworkflow:\n  - step: a\n    set:\n      text: |\n        {{var:word}}\n        🎉\n"
	const faulty = "name: 你好\nworkflow:\n  - {step: 🎉, wait: 1, depends_on: [z]}\n"
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"BOM": func(text string) string { return "\ufeff" + text }, "CRLF": crlf,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folderWith(t, "flow.yaml", save(flow), "faulty.yaml", save(faulty))
			if got := finish(t, command(dir, "run", "--json", "flow.yaml")); !strings.Contains(got.stdout, `"你好\n🎉\n"`) {
				t.Errorf("run: %+v", got)
			}
			if got := finish(t, command(dir, "validate", ".")); !strings.HasPrefix(got.stdout, "faulty.yaml:3:37: error: no step") {
				t.Errorf("validate: %+v", got)
			}
			if got := finish(t, command(dir, "fmt", "--check", "flow.yaml")); got.code != 1 {
				t.Errorf("fmt --check: %+v", got)
			}
			got := finish(t, command(dir, "fmt", "flow.yaml"))
			if text, _ := os.ReadFile(filepath.Join(dir, "flow.yaml")); string(text) != flow {
				t.Errorf("fmt wrote %q: %+v", text, got)
			}
		})
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	const flow = "workflow: [{step: a, wait: 1}]\n"
	largest := flow + "#" + strings.Repeat("x", 16<<20-len(flow)-1)
	dir := folderWith(t, "latin1.yaml", flow+"name: caf\xe9\n", "nomark.yaml", "w\x00o\x00", "largest.yaml", largest, "large.yaml", largest+"x")
	for file, want := range map[string]string{
		"latin1.yaml": "latin1.yaml:2:10: error: the file is not UTF-8 text",
		"nomark.yaml": "nomark.yaml:1:2: error: the file is not UTF-8 text",
		"large.yaml":  "cannot read large.yaml: larger than the limit of 16 MiB",
	} {
		for _, name := range []string{"validate", "fmt", "export"} {
			if got := finish(t, command(dir, name, file)); got.code == 0 || !strings.Contains(got.stdout+got.stderr, want) {
				t.Errorf("%s %s: %+v", name, file, got)
			}
		}
	}
	if got := finish(t, command(dir, "validate", "largest.yaml")); got.code != 0 {
		t.Errorf("a file at the limit: %+v", got)
	}
}
