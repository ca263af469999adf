package pkg

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages. Each imports only from the rows above its own.
var layers = [][]string{
	{"internal/backoff", "internal/fileset", "internal/jsontext", "internal/limit", "internal/ordered", "internal/outbound", "internal/recent", "internal/textfile", "internal/wording"},
	{"llm/provider", "workflow/cron", "workflow/diag"},
	{"internal/jsoncheck", "internal/proc", "internal/secret", "internal/sheet"},
	{"batch/rows", "event", "internal/document"},
	{"workflow/template"},
	{"condition"},
	{"steps/fetch", "workflow"},
	{"workflow/testfile"},
	{"parser", "steps/script/binding", "workflow/schema"},
	{"steps/function"},
	{"plan"},
	{"executor/keys"},
	{"format", "report/graph", "store"},
	{"llm/cache"},
	{"executor", "llm", "steps/knowledge", "steps/script"},
	{"llm/llmtest", "steps/agent/tools"},
	{"steps/agent/external", "steps/script/remote"},
	{"steps/agent", "steps/script/remote/temporal"},
	{"batch", "steps"},
	{"runner"},
	{"terminal"},
	{"report", "trial/outcome"},
	{"trial/diff", "trial/eval", "trial/suite"},
	{"server"},
	{"cli"},
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, name) })
}

func mayImport(name, other string) bool {
	switch {
	case name == "executor" && other == "store": // it is handed what earlier attempts did
		return false
	case name == "batch" && (other == "store" || other == "executor"): // it knows only how to ask for one row
		return false
	}
	return layerOf(other) < layerOf(name)
}

func TestLayers(t *testing.T) {
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		p, _ := build.ImportDir(dir, 0)
		name := filepath.ToSlash(dir)
		if len(p.GoFiles) > 0 && layerOf(name) < 0 {
			t.Errorf("%s has no row", name)
			return nil
		}
		for _, path := range p.Imports {
			if other, ok := strings.CutPrefix(path, "braidrun/pkg/"); ok && !mayImport(name, other) {
				t.Errorf("%s must not import %s", name, other)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
