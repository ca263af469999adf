package remote

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/internal/jsontext"
)

// IsWithin reports whether a clean path is dir or lies below it.
func IsWithin(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// spellings returns the ways that a value may hold a path: as it is, and in the JSON of various writers.
func spellings(path string) []string {
	quoted := jsontext.Quote(path)
	inJSON := quoted[1 : len(quoted)-1]
	return []string{path, inJSON, jsontext.ASCII(inJSON)}
}

// occurrences returns where a text has the path, or one below it. /data/in is not in /data/input or /mnt/data/in.
func occurrences(text, path string) (starts []int) {
	for from := 0; ; {
		at := strings.Index(text[from:], path)
		if at < 0 {
			return starts
		}
		start := from + at
		from = start + len(path)
		afterEscape := start > 1 && text[start-2] == '\\' // such as the \n of a JSON string
		begins := start == 0 || !isNameByte(text[start-1]) || afterEscape
		rest := strings.TrimPrefix(text[from:], ".") // a full stop, unless an extension follows
		if begins && (rest == "" || !isNameByte(rest[0])) {
			starts = append(starts, start)
		}
	}
}

func isNameByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b >= 0x80
}

func mentions(text, path string) bool {
	return slices.ContainsFunc(slices.Compact(spellings(path)), func(spelled string) bool { return occurrences(text, spelled) != nil })
}

// replacePaths puts a path of the map in the place of each key that occurs in the text.
func replacePaths(text string, paths map[string]string) string {
	type found struct {
		start int
		path  string
	}
	var all []found
	for path := range paths {
		for _, start := range occurrences(text, path) {
			all = append(all, found{start, path})
		}
	}
	slices.SortFunc(all, func(a, b found) int { return cmp.Or(a.start-b.start, len(b.path)-len(a.path)) })
	var pieces []string
	done := 0
	for _, f := range all {
		if f.start >= done {
			pieces = append(pieces, text[done:f.start], paths[f.path])
			done = f.start + len(f.path)
		}
	}
	return strings.Join(append(pieces, text[done:]), "")
}
