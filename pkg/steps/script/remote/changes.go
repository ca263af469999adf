package remote

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// state is what counts as a change of an entry. Its digest is of the real bytes, so it never leaves the machine.
type state struct {
	mode   fs.FileMode
	digest [sha256.Size]byte
}

func stateOf(path string, mode fs.FileMode) (state, error) {
	h := sha256.New()
	err := withData(path, mode, func(r io.Reader) error {
		_, err := io.Copy(h, r)
		return err
	})
	return state{mode, [sha256.Size]byte(h.Sum(nil))}, err
}

// snapshot is the state of all that is below a folder, by name.
type snapshot map[string]state

func takeSnapshot(dir string) (snapshot, error) {
	all := snapshot{}
	return all, walk(dir, func(e entry, path string) (err error) {
		all[string(e.Name)], err = stateOf(path, e.Mode)
		return err
	})
}

// changesSince returns what a script did to a folder, with no Data: first what it removed, innermost
// first, then what it made or changed.
func changesSince(before snapshot, dir string) ([]entry, error) {
	gone := maps.Clone(before)
	var removed, written []entry
	err := walk(dir, func(e entry, path string) error {
		now, err := stateOf(path, e.Mode)
		was, existed := before[string(e.Name)]
		if was.mode.IsDir() == now.mode.IsDir() { // a file cannot be written over a folder, nor the reverse
			delete(gone, string(e.Name))
		}
		if !existed || was != now {
			written = append(written, e)
		}
		return err
	})
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(gone))) {
		removed = append(removed, entry{Name: []byte(name), Mode: gone[name].mode, Removed: true})
	}
	return append(removed, written...), err
}

// draftPrefix starts the name of a file that is on its way into an output folder.
const draftPrefix = ".braidrun-draft-"

// merger brings a script's changes into the caller's output folder, which other steps may be using.
type merger struct {
	*packer
	root   *os.Root
	joined bool        // an earlier attempt at the run sent the script
	mu     *sync.Mutex // held from the look at a file to its replacement
}

func (m *merger) apply(e *entry) error {
	if e.Mode.IsDir() && !e.Removed {
		return m.write(m.root, e.path(), e)
	}
	if e.Mode.IsDir() {
		_ = m.root.Remove(e.path()) // it stays if another step has put something in it
		return nil
	}
	draft := ""
	if !e.Removed {
		draft = draftPrefix + rand.Text()
		defer func() { _ = m.root.Remove(draft) }() // gone already, if all went well
		if err := cmp.Or(m.root.MkdirAll(filepath.Dir(e.path()), 0o777), m.write(m.root, draft, e)); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.checkUnchanged(e, draft); err != nil {
		return err
	}
	if e.Removed {
		return m.root.RemoveAll(e.path())
	}
	return m.root.Rename(draft, e.path())
}

// checkUnchanged refuses to replace a file that another step wrote while the script was away. Two
// steps that each add a line to their own copy would otherwise lose one of the lines.
func (m *merger) checkUnchanged(e *entry, draft string) error {
	info, err := m.root.Lstat(e.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	path, sum := filepath.Join(m.root.Name(), e.path()), ""
	err = withData(path, info.Mode(), func(r io.Reader) (err error) {
		sum, err = m.sumOf(r)
		return err
	})
	if err != nil || sum == e.Before {
		return err
	}
	// The file may be this very change, brought in by a run that died before it could record the step.
	if draft != "" && m.joined {
		here, errHere := stateOf(path, info.Mode())
		sent, errSent := stateOf(filepath.Join(m.root.Name(), draft), e.Mode)
		if err := cmp.Or(errHere, errSent); err != nil || here.digest == sent.digest {
			return err
		}
	}
	return fmt.Errorf("another step wrote %s in output_dir while this one changed its own copy; "+
		"give each step or item a file of its own", e.Name)
}
