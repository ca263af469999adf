// Package fileset lists the files that a folder or a glob stands for.
package fileset

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// Resolve returns the path of a name that may be relative to dir.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Many reports whether name, which may be relative to dir, is a folder or a glob. A file's own name is never a glob.
func Many(dir, name string) bool {
	if info, err := os.Stat(Resolve(dir, name)); err == nil {
		return info.IsDir()
	}
	return strings.ContainsAny(name, "*?[{")
}

// List returns the files in and below a folder, or those that a glob matches, sorted and starting as name does.
// It leaves out hidden files, and those that programs put beside documents. Finding none is an error.
func List(dir, name string) ([]string, error) {
	base, pattern := name, "**"
	if _, err := os.Stat(Resolve(dir, name)); err != nil {
		base, pattern = splitGlob(dir, filepath.ToSlash(name))
	}
	var files []string
	root := os.DirFS(Resolve(dir, base))
	err := doublestar.GlobWalk(root, pattern, func(found string, _ fs.DirEntry) error {
		// A link counts as what it leads to. One that leads nowhere stays, so that reading it fails.
		if info, err := fs.Stat(root, found); !clutter(path.Base(found)) && (err != nil || info.Mode().IsRegular()) {
			files = append(files, filepath.Join(base, found))
		}
		return nil
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden(), doublestar.WithNoFollow())
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot list %s: %w", name, err)
	case len(files) == 0:
		return nil, fmt.Errorf("no file is found in %s", name)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// splitGlob returns the folder in which a glob starts, and the pattern below it. A folder's own name is no
// pattern, as with "Invoices [2026]/*.pdf". An extension matches in either case, since scanners write .PDF.
func splitGlob(dir, glob string) (base, pattern string) {
	base, pattern = doublestar.SplitPattern(glob)
	for {
		folder, rest, nested := strings.Cut(pattern, "/")
		if info, err := os.Stat(Resolve(dir, path.Join(base, folder))); !nested || err != nil || !info.IsDir() {
			break
		}
		base, pattern = path.Join(base, folder), rest
	}
	extension := path.Ext(pattern)
	if strings.ContainsAny(extension, `[]\`) {
		return base, pattern
	}
	pattern = strings.TrimSuffix(pattern, extension)
	for _, r := range extension {
		if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
			pattern += fmt.Sprintf("[%c%c]", lower, upper)
		} else {
			pattern += string(r)
		}
	}
	return base, pattern
}

// clutter reports Office's lock files and what Windows keeps about a folder.
func clutter(name string) bool {
	return strings.HasPrefix(name, "~$") || strings.EqualFold(name, "Thumbs.db") || strings.EqualFold(name, "desktop.ini")
}
