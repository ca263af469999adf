package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// errLost reports a value that a power cut, or a partial copy of the folder, did not leave whole.
var errLost = errors.New("is missing or damaged")

// valueName names a value by its content, so that one that many events repeat is kept once.
func valueName(data []byte) string {
	sum := sha256.Sum256(data)
	return valuesFolder + "/" + hex.EncodeToString(sum[:])
}

// writeValue keeps a large value, and returns the name of its file.
func (r *Run) writeValue(text string) (string, error) {
	data := []byte(text)
	name := valueName(data)
	if r.values[name] {
		return name, nil
	}
	path := filepath.Join(r.Dir, name)
	// A file that an earlier attempt left is not written over: a reader may be at it.
	if _, err := r.readValue(name); err != nil {
		if err := os.MkdirAll(filepath.Dir(path), privateFolder); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, data, privateFile); err != nil {
			_ = os.Remove(path) // gives a full disk its room back; the write's error is the one to report
			return "", err
		}
	}
	r.values[name] = true
	r.unsyncedFiles = append(r.unsyncedFiles, path)
	return name, nil
}

func (r Record) readValue(name string) (string, error) {
	sum, ok := strings.CutPrefix(name, valuesFolder+"/")
	if _, err := hex.DecodeString(sum); !ok || err != nil {
		return "", fmt.Errorf("%q is not the name of a value", name)
	}
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && valueName(data) != name {
		err = fmt.Errorf("%s %w", name, errLost)
	}
	return string(data), err
}

// Keep writes a file at a path in the run's folder. The next Sync puts it on disk with the journal.
func (r *Run) Keep(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, privateFolder); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsyncedFiles, r.unsyncedFolders = append(r.unsyncedFiles, path), append(r.unsyncedFolders, dir, filepath.Dir(dir))
	return os.WriteFile(path, data, privateFile)
}
