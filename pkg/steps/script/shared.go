package script

import (
	"os"
	"strings"
	"sync"
)

// sharedFiles keeps a file for each large value that scripts are offered but do not name. Every
// round of a loop is offered the whole list, and writing it each time would take quadratic time.
// A step gets a hard link of its own, so it may move or delete that.
type sharedFiles struct {
	mu    sync.Mutex
	files map[sharedKey]*sharedFile
	// A sweep drops the files that were not used since the one before. It comes when as many bytes
	// have been added as that one kept.
	kept, added int
}

// sharedKey finds a value without reading it. Comparing a string with itself is quick too.
type sharedKey struct {
	name string
	size int
}

type sharedFile struct {
	text   string
	binary bool // it holds a NUL byte
	used   bool

	path    string // empty until it is written
	written os.FileInfo
}

const leastSweep = 64 << 20 // bytes

// get returns the entry of a value, which may be new.
func (s *sharedFiles) get(name, text string) *sharedFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sharedKey{name, len(text)}
	f := s.files[key]
	if f == nil || f.text != text {
		s.drop(key)
		if s.added > max(s.kept, leastSweep) {
			s.sweep()
		}
		if s.files == nil {
			s.files = map[sharedKey]*sharedFile{}
		}
		f = &sharedFile{text: text, binary: strings.Contains(text, "\x00")}
		s.files[key] = f
		s.added += len(text)
	}
	f.used = true
	return f
}

func (s *sharedFiles) drop(key sharedKey) {
	if f := s.files[key]; f != nil {
		_ = os.Remove(f.path) // it may not have been written
		delete(s.files, key)
	}
}

func (s *sharedFiles) sweep() {
	s.kept, s.added = 0, 0
	for key, f := range s.files {
		if f.used {
			s.kept += key.size
			f.used = false
		} else {
			s.drop(key)
		}
	}
}

// link returns a new name for a value's file, or empty text if the step needs a copy after all.
func (h *Host) link(f *sharedFile) (string, error) {
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()
	if !f.intact() {
		_ = os.Remove(f.path) // it may not have been written
		path, err := h.write("shared", "", f.text)
		if err != nil {
			return "", err
		}
		f.path = path
		_ = os.Chmod(path, 0o400) // intact sees a change all the same
		f.written, _ = os.Stat(path)
	}
	path := f.path + "-" + h.nextSerial()
	if os.Link(f.path, path) != nil {
		return "", nil
	}
	return path, nil
}

// intact reports whether the file is there, and no script has written to it through its link.
func (f *sharedFile) intact() bool {
	if f.written == nil {
		return false
	}
	now, err := os.Stat(f.path)
	return err == nil && now.Size() == f.written.Size() && now.ModTime().Equal(f.written.ModTime())
}
