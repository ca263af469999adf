package keys

import (
	"crypto/sha256"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/internal/limit"
)

// Which files a step is handed shows only as it runs. So they are no part of its Key: they are recorded
// beside it, and a resume looks at each of them again.

// Files holds the digests of files, by a name that stays the same when the run moves.
type Files map[string]string

const (
	// inRun starts the name of a file in the run's folder.
	inRun = "{run}/"
	// skillsIn ends the name of a folder of skills, which stands for the instructions of them all.
	skillsIn = "/*/SKILL.md"
)

// version is a file with one content.
type version struct{ name, digest string }

// fileMemory is what a Maker knows of files.
type fileMemory struct {
	large   sync.Map // of stamp to a digest, so that each row of a batch need not read the same file
	changed sync.Map // of a version that the run itself wrote to the digest that the file had before
}

type stamp struct {
	path     string
	size     int64
	modified time.Time
}

// rememberedSize is the size in bytes from which a file's digest is kept.
const rememberedSize = 64 << 10

func (m *Maker) nameOf(path string) string {
	if rest, ok := strings.CutPrefix(path, m.Dir+string(filepath.Separator)); ok && m.Dir != "" {
		path = inRun + rest
	} else if m.WorkDir != "" {
		path = strings.TrimPrefix(path, m.WorkDir+string(filepath.Separator))
	}
	return m.Secrets.Masked(filepath.ToSlash(path))
}

func (m *Maker) pathOf(name string) string {
	if rest, ok := strings.CutPrefix(name, inRun); ok {
		return filepath.Join(m.Dir, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.WorkDir, name)
}

// content returns the digest of a file, or "" if it is not a regular one that can be read.
func (m *Maker) content(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	at := stamp{path, info.Size(), info.ModTime()}
	if known, ok := m.files.large.Load(at); ok {
		return known.(string)
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	// A quick digest of a text that holds a secret would let that be guessed, so the text is masked.
	var start strings.Builder
	rest := sha256.New()
	if _, err := io.Copy(&start, io.LimitReader(file, limit.Text)); err != nil {
		return ""
	}
	if _, err := io.Copy(rest, file); err != nil {
		return ""
	}
	digest := Digest(m.Secrets.Masked(start.String()), string(rest.Sum(nil)))
	if at.size >= rememberedSize {
		m.files.large.Store(at, digest)
	}
	return digest
}

func (m *Maker) skills(dir string) string {
	entries, _ := os.ReadDir(dir) // a folder that is not there has no skills
	var all []string
	for _, entry := range entries {
		if digest := m.content(filepath.Join(dir, entry.Name(), "SKILL.md")); digest != "" {
			all = append(all, entry.Name(), digest)
		}
	}
	return Digest(all...)
}

// current returns the digest that stands for a file today. What the run itself did to it is no change:
// otherwise a step that appends to its file would do so again at every resume.
func (m *Maker) current(name string) string {
	if dir, ok := strings.CutSuffix(name, skillsIn); ok {
		return m.skills(m.pathOf(dir))
	}
	digest := m.content(m.pathOf(name))
	if before, ok := m.files.changed.Load(version{name, digest}); ok {
		return before.(string)
	}
	return digest
}

// Wrote notes that a step made these files out of ones with the digest before.
func (m *Maker) Wrote(files Files, before string) {
	for name, digest := range files {
		m.files.changed.Store(version{name, digest}, before)
	}
}

// Handed is what a piece of work was handed besides what its Key covers.
type Handed struct {
	Files Files
	Stubs string // Maker.Stubs, if a stub stood in for the work or for a step inside it
}

// Outdated names what has changed of all that work was handed, or returns "". With lenient, skills do
// not count. A file that is gone does not count: later steps often clear one away.
func (m *Maker) Outdated(h Handed, lenient bool) string {
	if h.Stubs != "" && h.Stubs != m.Stubs {
		return "a stub stood in for it"
	}
	for _, name := range slices.Sorted(maps.Keys(h.Files)) {
		dir, skills := strings.CutSuffix(name, skillsIn)
		if skills && lenient {
			continue
		}
		switch now := m.current(name); {
		case now == "" || now == h.Files[name]:
		case skills:
			return "the skills in " + dir + " changed"
		default:
			return "the file " + name + " changed"
		}
	}
	return ""
}

// ReadsFile notes that w, and so all the work around it, is handed the file at an absolute path.
func (w *Work) ReadsFile(path string) { w.reads(w.maker.nameOf(path)) }

// ReadsSkills is ReadsFile for the skills in a folder.
func (w *Work) ReadsSkills(dir string) { w.reads(w.maker.nameOf(dir) + skillsIn) }

func (w *Work) reads(name string) {
	if digest := w.maker.current(name); digest != "" {
		w.Inherit(Handed{Files: Files{name: digest}})
	}
}

// Stub notes that a stub stands in for w.
func (w *Work) Stub() { w.Inherit(Handed{Stubs: w.maker.Stubs}) }

// Inherit adds to what w and the work around it were handed.
func (w *Work) Inherit(h Handed) {
	if len(h.Files) == 0 && h.Stubs == "" {
		return
	}
	for ; w != nil; w = w.around {
		w.mu.Lock()
		if w.handed.Files == nil {
			w.handed.Files = Files{}
		}
		maps.Copy(w.handed.Files, h.Files)
		if h.Stubs != "" {
			w.handed.Stubs = h.Stubs
		}
		w.mu.Unlock()
	}
}

// Handed returns all that w has been handed so far.
func (w *Work) Handed() Handed {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Handed{maps.Clone(w.handed.Files), w.handed.Stubs}
}

// Rewritten visits each file that w was handed and that has changed since.
func (w *Work) Rewritten(visit func(now Files, before string)) {
	m := w.maker
	for name, before := range w.Handed().Files {
		if now := m.current(name); now != before && now != "" && !strings.HasSuffix(name, skillsIn) {
			visit(Files{name: m.content(m.pathOf(name))}, before)
		}
	}
}

func digestOf(entries map[string]string) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		texts = append(texts, name, entries[name])
	}
	return Digest(texts...)
}
