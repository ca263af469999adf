package remote

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inputsOf returns those of the call's files that the texts lead to. A text that is just one path in a
// folder takes only that, so that a loop over a folder's files does not send the folder with each.
func inputsOf(call Call, texts []string) []string {
	var paths []string
	for _, text := range texts {
		for _, file := range call.Files {
			if !mentions(text, file) {
				continue
			}
			if path := filepath.Clean(text); IsWithin(path, file) && exists(path) {
				paths = append(paths, path)
			} else if exists(file) {
				paths = append(paths, file)
			}
		}
	}
	slices.Sort(paths) // so a folder comes before what it holds
	sent := []string{call.OutputDir}
	for _, path := range paths {
		if !slices.ContainsFunc(sent, func(dir string) bool { return IsWithin(path, dir) }) {
			sent = append(sent, path)
		}
	}
	return sent[1:]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// inputPacker packs the file or folder of a file variable.
type inputPacker struct {
	*packer
	outputDir string // travels by itself, though an input may hold it
	entries   []entry
}

// add packs what a path leads to, under a name. around holds the real paths of the folders that are
// being packed already.
func (p *inputPacker) add(path, name string, around []string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	top := entry{Name: []byte(name), Mode: info.Mode(), Modified: info.ModTime()}
	if err := p.addEntry(top, path); err != nil || !info.IsDir() {
		return err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	around = append(slices.Clone(around), resolved)
	return walk(path, func(e entry, path string) error {
		if path == p.outputDir && e.Mode.IsDir() {
			return fs.SkipDir
		}
		if e.Mode&fs.ModeSymlink != 0 && leadsAway(path, e.path(), around) {
			return p.add(path, name+"/"+string(e.Name), around)
		}
		e.Name = append([]byte(name+"/"), e.Name...)
		return p.addEntry(e, path)
	})
}

func (p *inputPacker) addEntry(e entry, path string) error {
	if err := p.fill(&e, path); err != nil {
		return err
	}
	p.entries = append(p.entries, e)
	return nil
}

// leadsAway reports whether the link with a name in a folder would lead nowhere in a copy of that
// folder, so that its target must go in its place. A link back to a folder around it would never end.
func leadsAway(path, name string, around []string) bool {
	target, _ := os.Readlink(path) // a link that cannot be read is reported when it is packed
	if !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(path)
	info, err := os.Stat(resolved)
	if err != nil || !info.IsDir() {
		return err == nil && info.Mode().IsRegular()
	}
	resolved = strings.TrimSuffix(resolved, string(filepath.Separator)) // only the root ends in one
	return !slices.ContainsFunc(around, func(dir string) bool { return IsWithin(dir, resolved) })
}
