package document

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"braidrun/pkg/internal/textfile"
)

// textVersion is part of a cached text's name. Raise it whenever a file would give another text.
const textVersion = 2

// Cache keeps extracted text from run to run, by the content of its file. The zero value keeps nothing.
type Cache struct {
	Dir string
	// Refuses reports whether a text must not be stored.
	Refuses func(text string) bool
}

// get passes over a cache that cannot be read or written, which costs only time.
func (c Cache) get(format Format, data []byte, extract func() (Document, error)) (Document, error) {
	if c.Dir == "" || format == Plain {
		return extract()
	}
	path := filepath.Join(c.Dir, fmt.Sprintf("%x-%d.json", sha256.Sum256(data), textVersion))
	var doc Document
	stored, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(stored, &doc) == nil && len(doc.Parts) > 0 {
		return doc, nil
	}
	doc, err = extract()
	if err != nil || c.Refuses(doc.Text()) {
		return doc, err
	}
	stored, _ = json.Marshal(doc) // strings and numbers always encode
	if os.MkdirAll(c.Dir, 0o700) == nil {
		_ = textfile.Write(path, string(stored))
	}
	return doc, nil
}
