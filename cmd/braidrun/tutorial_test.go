package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// follow does in dir what a page tells its reader to: it saves each file, runs each block of
// commands, and expects each line of a block of text after them to be in what they printed.
func follow(t *testing.T, page, dir string) {
	text, err := os.ReadFile(filepath.Join(repository, page))
	if err != nil {
		t.Fatal(err)
	}
	var last outcome
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		body := block[2]
		switch block[1] {
		case "yaml":
			name, _, _ := strings.Cut(strings.TrimPrefix(body, "# "), "\n")
			err = os.WriteFile(filepath.Join(dir, name), []byte(body), 0o644)
		case "csv":
			err = os.WriteFile(filepath.Join(dir, "tickets.csv"), []byte(body), 0o644)
		case "sh":
			shell := exec.Command("sh", "-ec", regexp.MustCompile(`(?m)^go .*`).ReplaceAllString(body, ""))
			shell.Dir, shell.Env = dir, command(dir).Env
			last = finish(t, shell)
			if last.code != 0 {
				t.Fatalf("%s%+v", body, last)
			}
		case "text":
			for line := range strings.Lines(body) {
				if !strings.Contains(last.stdout, strings.TrimSpace(line)) {
					t.Errorf("%s is not in:\n%s", line, last.stdout)
				}
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	follow(t, "docs/tutorial.md", t.TempDir())
}

func TestReadme(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(repository+"/examples")); err != nil {
		t.Fatal(err)
	}
	follow(t, "README.md", dir)
}
