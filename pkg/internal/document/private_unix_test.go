//go:build unix

package document

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCompiledCodeIsKeptOnlyWhereNoOneElseWrites(t *testing.T) {
	dir := t.TempDir()
	open, link := filepath.Join(dir, "open"), filepath.Join(dir, "link")
	for _, err := range []error{os.Mkdir(open, 0o700), os.Chmod(open, 0o777), os.Symlink(open, link), os.WriteFile(filepath.Join(dir, "file"), nil, 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]bool{"new/cache": true, "open": false, "open/cache": false, "link/other": false, "file/cache": false} {
		if got := makePrivate(filepath.Join(dir, name)); got != want {
			t.Errorf("makePrivate(%s) is %v", name, got)
		}
	}
}
