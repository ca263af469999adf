package event

import (
	"slices"
	"strconv"
	"strings"
)

// A path names a step or an item wherever it runs: "each[3]/one" is the step one in item 3 of the
// step each. A backslash escapes "/", "[" and itself in a name, so no two paths are alike.

// Child returns the path of the step called name inside parent, which is empty at the top level.
func Child(parent, name string) string {
	if strings.ContainsAny(name, `/[\`) {
		name = strings.NewReplacer(`\`, `\\`, "/", `\/`, "[", `\[`).Replace(name)
	}
	if parent == "" {
		return name
	}
	return parent + "/" + name
}

// Item returns the path of an item or round of parent.
func Item(parent string, index int) string { return parent + "[" + strconv.Itoa(index) + "]" }

// Parent returns the path that path is a Child or Item of, and "" at the top level.
func Parent(path string) string {
	last := 0
	for i := 0; i < len(path); i++ {
		switch path[i] {
		case '\\':
			i++
		case '/', '[':
			last = i
		}
	}
	return path[:last]
}

// Top returns the outermost step or row of a path.
func Top(path string) string {
	for Parent(path) != "" {
		path = Parent(path)
	}
	return path
}

// Steps returns the names of the steps along a path, outermost first.
func Steps(path string) (names []string) {
	for ; path != ""; path = Parent(path) {
		name := path[len(Parent(path)):]
		if name[0] == '[' {
			continue
		}
		name = strings.TrimPrefix(name, "/")
		if strings.Contains(name, `\`) {
			name = strings.NewReplacer(`\\`, `\`, `\/`, "/", `\[`, "[").Replace(name)
		}
		names = append(names, name)
	}
	slices.Reverse(names)
	return names
}

// Outline returns a path without its rows, items and rounds: "each/one" for "[7]/each[3]/one".
func Outline(path string) (outline string) {
	for _, name := range Steps(path) {
		outline = Child(outline, name)
	}
	return outline
}

// IsItem reports whether path is that of an item, a round or a batch's row.
func IsItem(path string) bool { return path != "" && path[len(Parent(path))] == '[' }

// Within reports whether path is root or lies below it.
func Within(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (root == "" || rest == "" || rest[0] == '/' || rest[0] == '[')
}

// Names reports whether a user's word means the step at path: the path itself, or how it ends.
func Names(word, path string) bool {
	escaped := Child("", word)
	return path == word || path == escaped || strings.HasSuffix(path, "/"+word) || strings.HasSuffix(path, "/"+escaped)
}

// Row returns the row of a batch that a path lies in.
func Row(path string) (int, bool) {
	rest, ok := strings.CutPrefix(path, "[")
	digits, _, _ := strings.Cut(rest, "]")
	if !ok {
		return 0, false
	}
	row, err := strconv.ParseUint(digits, 10, 31)
	return int(row), err == nil
}
