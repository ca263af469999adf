package parser_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
)

var update = flag.Bool("update", false, "rewrite the expected diagnostics")

// expectation starts the lines, at the end of each input, that give its diagnostics.
const expectation = "#> "

func TestFaults(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no inputs")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			path, _ := filepath.Abs(path)
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			for _, file := range archive.Files {
				input, _, _ := strings.Cut(string(file.Data), expectation)
				write(t, file.Name, []byte(input))
			}
			for i, file := range archive.Files {
				input, _, _ := strings.Cut(string(file.Data), expectation)
				got := input + diagnose(t, file.Name)
				archive.Files[i].Data = []byte(got)
				if got != string(file.Data) && !*update {
					t.Errorf("%s: got\n%swant\n%s", file.Name, got, file.Data)
				}
			}
			if *update {
				write(t, path, txtar.Format(archive))
			}
		})
	}
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func diagnose(t *testing.T, name string) (lines string) {
	t.Helper()
	loaded, err := parser.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	faults := loaded.Faults
	if loaded.Workflow != nil {
		_, more := plan.Build(loaded.Workflow)
		faults = append(faults, more...)
	}
	for _, fault := range faults.Sorted() {
		lines += expectation + strings.TrimPrefix(fault.String(), name+":") + "\n"
		if fault.Hint != "" {
			lines += expectation + "  " + fault.Hint + "\n"
		}
	}
	return lines
}
