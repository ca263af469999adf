package parser

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/internal/wording"
)

// Bundle is every file that went into a workflow, so that it can be loaded again without them.
type Bundle struct {
	Name  string            `json:"name"`            // the top file, as the user named it
	Root  string            `json:"root"`            // its absolute path
	Files map[string]string `json:"files"`           // text by absolute path
	Found map[string]string `json:"found,omitempty"` // the path of each child that was called by name
}

// NewBundle starts a bundle with the top file. text is its content; path need not exist.
func NewBundle(path, text string) (*Bundle, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("cannot locate %s: %w", path, err)
	}
	return &Bundle{Name: path, Root: root, Files: map[string]string{root: text}, Found: map[string]string{}}, nil
}

// read returns a file's text, from the bundle if it is there.
func (l *loader) read(path string) (string, error) {
	if text, ok := l.bundle.Files[path]; ok {
		return text, nil
	}
	if l.sealed {
		return "", fmt.Errorf("cannot read %s: %w", l.display(path), fs.ErrNotExist)
	}
	text, err := textfile.Read(l.display(path))
	if err == nil {
		l.bundle.Files[path] = text
	}
	return text, err
}

// display names a file as the user would: by way of the path that they gave for the top file.
func (l *loader) display(path string) string {
	relative, err := filepath.Rel(filepath.Dir(l.bundle.Root), path)
	if err != nil {
		return path
	}
	return filepath.Join(filepath.Dir(l.bundle.Name), relative)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// Spells reports whether any of the files has a word. The fields of an output are not declared, but a
// workflow that makes one has to spell its name.
func (b *Bundle) Spells(word string) bool {
	for _, text := range b.Files {
		if wording.HasWord(text, word) {
			return true
		}
	}
	return false
}
