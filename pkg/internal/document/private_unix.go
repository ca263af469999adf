//go:build unix

package document

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// makePrivate makes a folder, and reports whether no other user can change what is in it. The
// cache holds machine code, so whoever could write there could run programs as this user.
func makePrivate(dir string) bool {
	dir, err := filepath.Abs(dir)
	// The first check keeps sudo from leaving root's folders in a user's home.
	if err != nil || !guarded(dir) || os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	info, err := os.Stat(resolved)
	return err == nil && owner(info) == os.Geteuid() && !othersWrite(info) && guarded(dir) && guarded(resolved)
}

// guarded reports whether only this user and root can replace those parts of a path that exist.
func guarded(path string) bool {
	if info, err := os.Lstat(path); err == nil {
		if owner(info) != 0 && owner(info) != os.Geteuid() || info.IsDir() && othersWrite(info) && info.Mode()&fs.ModeSticky == 0 {
			return false
		}
	}
	return filepath.Dir(path) == path || guarded(filepath.Dir(path))
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func othersWrite(info fs.FileInfo) bool { return info.Mode()&0o022 != 0 }
