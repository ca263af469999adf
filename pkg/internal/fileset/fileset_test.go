package fileset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestList(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[old]")
	for _, name := range []string{"d/b.PDF", "d/a.txt", "d/sub/c.txt", "d/.DS_Store", "d/.git/x.txt", "d/~$a.docx", "e[1]/f"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink("..", filepath.Join(dir, "d/sub/loop")) // not every system has links
	for name, want := range map[string]string{
		"d":          "d/a.txt d/b.PDF d/sub/c.txt",
		"./d/*.txt":  "d/a.txt",
		"d/**/*.txt": "d/a.txt d/sub/c.txt",
		"e[1]/":      "e[1]/f",
		"d/*.png":    "no file is found in d/*.png",
	} {
		files, err := List(dir, name)
		got := filepath.ToSlash(strings.Join(files, " "))
		if err != nil {
			got = err.Error()
		}
		if got != want || !Many(dir, name) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
