package pkg

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestLayers holds each package to importing only from the rows above its own.
func TestLayers(t *testing.T) {
	rows := [][]string{
		{"backoff", "diag", "jsontext", "provider", "schedule", "textfile", "window"},
		{"secret"},
		{"event", "jsoncheck", "proc", "rows"},
		{"condition", "template"},
		{"fetch", "workflow"},
		{"binding", "parser"},
		{"function"},
		{"plan"},
		{"format", "store", "terminal"},
		{"executor", "knowledge", "llm", "report", "script"},
		{"agent/tools", "llm/llmtest"},
		{"agent"},
		{"steps"},
		{"runner"},
		{"server"},
		{"cli"},
	}
	rowOf := func(name string) int {
		return slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, name) })
	}
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		p, _ := build.ImportDir(dir, 0)
		name := filepath.ToSlash(dir)
		if len(p.GoFiles) > 0 && rowOf(name) < 0 {
			t.Errorf("%s has no row", name)
			return nil
		}
		for _, path := range p.Imports {
			if other, ok := strings.CutPrefix(path, "braidrun/pkg/"); ok && (rowOf(other) >= rowOf(name) || name == "executor" && other == "store") {
				t.Errorf("%s must not import %s", name, other)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
