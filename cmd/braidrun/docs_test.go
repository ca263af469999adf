package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestDocsExamples validates each YAML block of the manual that starts with "# flow.yaml", and runs
// it with --mock unless that line goes on with "(not run)".
func TestDocsExamples(t *testing.T) {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	top, _ := filepath.Glob(repository + "/*.md")
	block := regexp.MustCompile("(?ms)^```yaml\n(# flow.yaml.*?)^```")
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for i, match := range block.FindAllStringSubmatch(string(text), -1) {
			t.Run(fmt.Sprint(filepath.Base(page), "/", i+1), func(t *testing.T) {
				t.Parallel()
				dir := folderWith(t, "flow.yaml", match[1])
				args := []string{"run", "--strict", "--mock", "flow.yaml"}
				if strings.HasPrefix(match[1], "# flow.yaml (not run)") {
					args = []string{"validate", "--strict", "flow.yaml"}
				}
				if got := finish(t, command(dir, args...)); got.code != 0 {
					t.Errorf("exit %d\n%s%s\n%s", got.code, got.stdout, got.stderr, match[1])
				}
			})
		}
	}
}
