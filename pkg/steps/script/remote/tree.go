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
)

// tree is a file, or a folder with all that is in it.
type tree struct {
	Path    string  `json:"path"` // on the caller's machine
	Entries []entry `json:"entries,omitempty"`
}

// entry is a file, a folder or a symbolic link. Parents come before what they hold.
type entry struct {
	Name     []byte      `json:"name"` // with slashes. It is bytes, as JSON would change a name that is not UTF-8
	Mode     fs.FileMode `json:"mode"`
	Modified time.Time   `json:"modified"`
	Data     content     `json:"data,omitempty"` // of a link: its target

	// For a change only.
	Removed bool   `json:"removed,omitempty"`
	Before  string `json:"before,omitempty"` // the sum of the data that was sent; empty if the entry is new
}

func (e *entry) path() string { return filepath.FromSlash(string(e.Name)) }

// walk visits all that is below dir. The entries have no Data.
func walk(dir string, visit func(e entry, path string) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		if err == nil && name != "." {
			err = visit(entry{Name: []byte(name), Mode: info.Mode(), Modified: info.ModTime()}, filepath.Join(dir, name))
		}
		if name != "." && errors.Is(err, fs.ErrNotExist) { // a step beside this one has just removed it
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
		e.Data, err = p.pack(r)
		return err
	})
}

// packFolder returns what is in a folder, with each name after prefix.
func (p *packer) packFolder(dir, prefix string) (entries []entry, _ error) {
	err := walk(dir, func(e entry, path string) error {
		if strings.HasPrefix(filepath.Base(path), draftPrefix) {
			return nil
		}
		e.Name = append([]byte(prefix), e.Name...)
		if err := p.fill(&e, path); err != nil {
			return err
		}
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// packInput returns the file or folder of a file variable, under its own name.
func (p *packer) packInput(path string) (tree, error) {
	info, err := os.Stat(path)
	if err != nil {
		return tree{}, err
	}
	top := entry{Name: []byte(filepath.Base(path)), Mode: info.Mode(), Modified: info.ModTime()}
	var inside []entry
	if info.IsDir() {
		inside, err = p.packFolder(path, string(top.Name)+"/")
	} else {
		err = p.fill(&top, path)
	}
	return tree{Path: path, Entries: append([]entry{top}, inside...)}, err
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

// unpackInto makes a new folder with the entries.
func (p *packer) unpackInto(dir string, entries []entry) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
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
