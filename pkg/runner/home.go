package runner

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"braidrun/pkg/parser"
)

// home is where a run works. Its steps, its workflow's path and the paths in its flags are all
// relative to Dir.
type home struct {
	Dir      string `json:"dir"`
	FirstDir string `json:"first_dir"` // Dir before any move
	StateDir string `json:"state_dir"` // absolute; a record found elsewhere has moved
	File     string `json:"file"`      // the workflow, as the user named it

	away  bool   // this process was started in another folder
	moved string // the Dir that the run has just left, if it has
}

func (r *Runner) newHome(w *Workflow) *home {
	return &home{Dir: r.WorkDir, FirstDir: r.WorkDir, StateDir: r.absolute(r.StateDir), File: w.Bundle.Name}
}

// revisit decides where a resumed run works: where it did, unless its record has moved or that
// folder is gone. A copy of a project must never work in the original.
func (r *Runner) revisit(h home) *home {
	stateDir := r.absolute(r.StateDir)
	switch {
	case sameFile(h.Dir, r.WorkDir):
	case sameFile(h.StateDir, stateDir) && exists(h.Dir):
		h.away = true
	default:
		h.moved, h.Dir = h.Dir, r.WorkDir
	}
	h.StateDir = stateDir
	return &h
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// sameFile reports whether both paths exist and name the same file.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// path resolves one of the run's paths for this process.
func (h *home) path(path string) string {
	if !h.away || path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Dir, path)
}

func (h *home) paths(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, h.path(path))
	}
	return resolved
}

// rebase returns where path is once the folder from has become to.
func rebase(path, from, to string) string {
	relative, err := filepath.Rel(from, path)
	if err != nil {
		return path
	}
	return filepath.Join(to, relative)
}

// follow moves a recorded workflow along with its run. The old paths stay too, for the files that
// the workflow names in full.
func (h *home) follow(b *parser.Bundle) {
	if h.moved == "" || filepath.IsAbs(h.File) {
		return
	}
	b.Name, b.Root = h.File, rebase(b.Root, h.moved, h.Dir)
	for path, text := range maps.Clone(b.Files) {
		b.Files[rebase(path, h.moved, h.Dir)] = text
	}
	for name, path := range b.Found {
		b.Found[name] = rebase(path, h.moved, h.Dir)
	}
}

// formerPaths maps the working folder, and the paths that file variables resolved to, to what they
// were before a move, which must not count as a change.
func (h *home) formerPaths(given, resolved map[string]string) map[string]string {
	if h.Dir == h.FirstDir {
		return nil
	}
	former := map[string]string{h.Dir: h.FirstDir}
	for name, value := range resolved {
		if value != given[name] && strings.HasPrefix(value, h.Dir+string(filepath.Separator)) {
			former[value] = rebase(value, h.Dir, h.FirstDir)
		}
	}
	return former
}

// beforeMove returns the resolved variables with each path as it was before a move.
func (h *home) beforeMove(given, resolved map[string]string) map[string]string {
	former := h.formerPaths(given, resolved)
	if len(former) == 0 {
		return resolved
	}
	before := maps.Clone(resolved)
	for name, value := range before {
		if was, ok := former[value]; ok {
			before[name] = was
		}
	}
	return before
}
