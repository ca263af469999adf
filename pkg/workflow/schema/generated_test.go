package schema

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated files in docs")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	text, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"schema.json": text, "reference.md": Reference()} {
		path := filepath.Join("../../../docs", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("docs/%s is stale; run: go test ./pkg/workflow/schema -update", name)
		}
	}
}
