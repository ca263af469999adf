package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"braidrun/pkg/internal/secret"
)

// tree is a file, or a folder with all that is in it.
type tree struct {
	Path    content `json:"path"` // on the caller's machine
	Entries []entry `json:"entries,omitempty"`
}

// entry is a file, a folder or a symbolic link. Parents come before what they hold.
type entry struct {
	Name     []byte        `json:"name"`            // with slashes. It is bytes, as JSON would change a name that is not UTF-8
	Marks    []secret.Mark `json:"marks,omitempty"` // of Name, while it is in a message
	Mode     fs.FileMode   `json:"mode"`
	Modified time.Time     `json:"modified"`
	Data     content       `json:"data,omitempty"` // of a link: its target

	// For a change only.
	Removed bool   `json:"removed,omitempty"`
	Before  string `json:"before,omitempty"` // the sum of the data that was sent; empty if the entry is new
}

func (e *entry) path() string { return filepath.FromSlash(string(e.Name)) }

// hideNames masks the names of entries that are about to leave the machine.
func (p *packer) hideNames(entries []entry) []entry {
	for i, e := range entries {
		name, marks := p.secrets.Hide(string(e.Name))
		entries[i].Name, entries[i].Marks = []byte(name), p.secrets.Seal(marks)
	}
	return entries
}

// restoreNames undoes hideNames, in place, for entries that have arrived.
func (p *packer) restoreNames(entries []entry) error {
	for i, e := range entries {
		entries[i].Name, entries[i].Marks = []byte(p.text(content{{Data: e.Name, Marks: e.Marks}})), nil
	}
	return p.err
}

// walk visits all that is below dir. The entries have no Data.
func walk(dir string, visit func(e entry, path string) error) error {
	// Not fs.WalkDir, which refuses a folder whose name is not UTF-8. The separator follows dir if it is a link.
	top := filepath.Clean(dir) + string(filepath.Separator)
	return filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		if err == nil && path != top {
			name := filepath.ToSlash(strings.TrimPrefix(path, top))
			err = visit(entry{Name: []byte(name), Mode: info.Mode(), Modified: info.ModTime()}, path)
		}
		if path != top && errors.Is(err, fs.ErrNotExist) { // a step beside this one has just removed it
			return nil
		}
		return err
	})
}

// withData gives read the bytes of a file, the target of a link, or nothing for a folder.
func withData(path string, mode fs.FileMode, read func(io.Reader) error) error {
	switch {
	case mode.IsDir():
		return read(strings.NewReader(""))
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return read(strings.NewReader(target))
	case !mode.IsRegular():
		return fmt.Errorf("%s is no file, folder or link, so it cannot go to another machine", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

func (p *packer) fill(e *entry, path string) error {
	return withData(path, e.Mode, func(r io.Reader) (err error) {
		if e.Mode&fs.ModeSymlink != 0 && p.retarget != nil {
			target, _ := io.ReadAll(r) // it is in memory
			r = strings.NewReader(p.retarget(string(target)))
		}
		e.Data, err = p.pack(r)
		return err
	})
}

// packOutput returns what is in output_dir, and the targets of its links. A link stays one: else a
// worker could make the caller send it any file.
func (p *packer) packOutput(dir string) (entries []entry, targets []string, _ error) {
	err := walk(dir, func(e entry, path string) error {
		if strings.HasPrefix(filepath.Base(path), draftPrefix) {
			return nil
		}
		if err := p.fill(&e, path); err != nil {
			return err
		}
		if e.Mode&fs.ModeSymlink != 0 {
			targets = append(targets, p.text(e.Data))
		}
		entries = append(entries, e)
		return nil
	})
	return entries, targets, err
}

// write makes an entry at name. A root keeps any name or link from leading out of its folder.
func (p *packer) write(root *os.Root, name string, e *entry) error {
	switch {
	case e.Mode.IsDir():
		return root.MkdirAll(name, e.Mode.Perm()|0o700)
	case e.Mode&fs.ModeSymlink != 0:
		target := p.text(e.Data)
		if p.err != nil {
			return p.err
		}
		if p.retarget != nil {
			target = p.retarget(target)
		}
		return root.Symlink(target, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode.Perm())
	if err != nil {
		return err
	}
	if err := cmp.Or(p.unpack(e.Data, file), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", e.Name, err)
	}
	return root.Chtimes(name, e.Modified, e.Modified)
}

// unpackInto writes the entries of a message into a folder.
func (p *packer) unpackInto(dir string, entries []entry) error {
	if err := cmp.Or(p.restoreNames(entries), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range entries {
		if err := p.write(root, e.path(), &e); err != nil {
			return err
		}
	}
	return nil
}
