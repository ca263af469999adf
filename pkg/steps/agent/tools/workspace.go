package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// workspace is the part of the file system that an agent may touch. Every file tool goes through
// open, which judges a path by where it really leads; os.Root then keeps the access inside even
// if a link changes in between.
type workspace struct {
	host  *Host
	setup *Setup

	writing sync.Mutex // the calls of one reply may run at once, and edit the same file
	refused sync.Once
}

// spot is a path that an agent may use.
type spot struct {
	root   *os.Root
	name   string // within root, with no link in it
	hidden hidden
}

// hidden is the files that are kept from agents. They are told by identity, so that no link or
// other spelling reaches them.
type hidden []fs.FileInfo

func (h hidden) has(info fs.FileInfo) bool {
	return hiddenName(info.Name()) || slices.ContainsFunc(h, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}

// hiddenName covers settings with secrets, run records, and Git's own folder, where a read finds
// credentials and a write plants a hook.
func hiddenName(name string) bool {
	name = strings.ToLower(strings.TrimRight(name, ". ")) // Windows drops these from a name
	return strings.HasPrefix(name, ".env") || name == ".git" || name == ".braidrun" || name == ".workflow-runs"
}

func (w *workspace) hidden() hidden {
	paths := slices.Clone(w.host.EnvFiles)
	if state := w.host.StateDir; state != "" {
		paths = append(paths, state, filepath.Join(state, "runs"))
	}
	entries, _ := os.ReadDir(w.setup.WorkDir) // if it cannot be listed, the names still hide them
	for _, entry := range entries {
		if hiddenName(entry.Name()) {
			paths = append(paths, filepath.Join(w.setup.WorkDir, entry.Name()))
		}
	}
	var all hidden
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			all = append(all, info)
		}
	}
	return all
}

// resolve follows the links in an absolute path whose last parts need not exist.
func resolve(path string) (string, error) {
	real, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return real, err
	}
	if _, err := os.Lstat(path); err == nil {
		return "", errors.New("a link in it leads nowhere")
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// below returns path relative to dir, if it is inside.
func below(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, dir != "" && err == nil && filepath.IsLocal(rel)
}

// open checks a path that a model gave. The caller closes the spot's root.
func (w *workspace) open(ctx context.Context, path string, write bool) (*spot, error) {
	written := filepath.Clean(path)
	if !filepath.IsAbs(written) {
		written = filepath.Join(w.setup.WorkDir, written)
	}
	real, err := resolve(written)
	if err != nil {
		return nil, fileError(path, err)
	}
	dirs := []string{w.setup.OutputDir, w.setup.WorkDir}
	if !write && w.host.Uploads != "" {
		dirs = slices.Insert(dirs, 0, w.host.Uploads)
	}
	if !write && w.host.offers(real) {
		dirs = append(dirs, w.host.WorkDir)
	}
	for _, dir := range dirs {
		realDir, err := resolve(dir)
		name, inside := below(realDir, real)
		if dir == "" || err != nil || !inside {
			continue
		}
		s := &spot{name: name, hidden: w.hidden()}
		asWritten, _ := below(dir, written)
		if s.hidden.covers(realDir, name) || filepath.IsLocal(asWritten) && s.hidden.covers(dir, asWritten) {
			return nil, fmt.Errorf("%s is kept from agents: it may hold secrets or the records of runs", path)
		}
		if dir == w.setup.OutputDir {
			err = os.MkdirAll(realDir, 0o777)
		} else if write {
			err = w.mayWrite(ctx, path)
		}
		if err == nil {
			s.root, err = os.OpenRoot(realDir)
		}
		return s, err
	}
	return nil, fmt.Errorf("%s is outside the working directory and the output directory, or a link that leaves them", path)
}

// Offer lets agents read a file or a folder that a variable names, from a working directory that does
// not hold it. It must still lie below WorkDir, and not be hidden.
func (h *Host) Offer(path string) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		h.offered.Store(real, true)
	}
}

func (h *Host) offers(real string) bool {
	for {
		if _, ok := h.offered.Load(real); ok {
			return true
		}
		if filepath.Dir(real) == real {
			return false
		}
		real = filepath.Dir(real)
	}
}

// covers reports whether name, or a folder between dir and it, is hidden.
func (h hidden) covers(dir, name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if hiddenName(filepath.Base(name)) {
			return true
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && h.has(info) {
			return true
		}
	}
	return false
}

func (w *workspace) grantsWrite() bool {
	return w.setup.Named && slices.Contains(w.setup.Groups, "file_system")
}

func (w *workspace) mayWrite(ctx context.Context, path string) error {
	if w.grantsWrite() {
		return nil
	}
	err := w.host.Require(ctx, Write, w.setup.Agent)
	if err != nil && ctx.Err() == nil {
		w.refused.Do(func() {
			w.setup.Warnf("the agent %s was kept from writing %s, which is outside output_dir; to let it, pass --allow write", w.setup.Agent, path)
		})
		return fmt.Errorf("%w. Write under %s instead", err, w.setup.OutputDir)
	}
	return err
}

// fileError names the path as the model wrote it, and only once.
func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// openFile opens a regular file. A pipe or a device could block for ever.
func (s *spot) openFile(name string) (*os.File, error) {
	info, err := s.root.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("is a directory")
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	}
	return s.root.Open(name)
}
