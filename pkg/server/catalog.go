package server

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/parser"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// catalog holds the last good version of each workflow. Only one goroutine may reload it.
type catalog struct {
	*Options
	getenv func(string) string
	files  map[string]*file // by absolute path
	byName atomic.Pointer[map[string]*flow]
	said   string // the last complaint about a folder
}

// file is a workflow file that is watched.
type file struct {
	path    string
	good    *flow  // nil if it has never been good
	fault   string // what is wrong with it now
	missing bool   // it was not there at the last look
}

func newCatalog(options *Options) (*catalog, error) {
	getenv, err := options.Runner.Getenv(options.Settings.EnvFiles)
	if err != nil {
		return nil, err
	}
	c := &catalog{Options: options, getenv: getenv, files: map[string]*file{}}
	c.publish()
	faults := []error{c.discover()}
	for _, f := range c.sorted() {
		faults = append(faults, c.load(f))
	}
	return c, errors.Join(faults...)
}

// flows returns the workflows that have something to serve, by name.
func (c *catalog) flows() map[string]*flow { return *c.byName.Load() }

// triggers returns every trigger that is served, in order.
func (c *catalog) triggers() (all []*trigger) {
	flows := c.flows()
	for _, name := range slices.Sorted(maps.Keys(flows)) {
		all = append(all, flows[name].triggers...)
	}
	return all
}

func (c *catalog) publish() {
	byName := map[string]*flow{}
	for _, f := range c.sorted() {
		// A Run button gives way to any other workflow of its name.
		if f.good != nil && len(f.good.triggers) > 0 && (byName[f.good.name] == nil || f.good.automatic()) {
			byName[f.good.name] = f.good
		}
	}
	c.byName.Store(&byName)
}

func (c *catalog) sorted() []*file {
	return slices.SortedFunc(maps.Values(c.files), func(a, b *file) int { return strings.Compare(a.path, b.path) })
}

// discover adds the files that are new.
func (c *catalog) discover() (faults error) {
	// What a run writes must never be served, whatever the state folder is called.
	var records []fs.FileInfo
	if info, err := os.Stat(filepath.Join(c.Runner.StateDir, "runs")); err == nil {
		records = append(records, info)
	}
	for _, path := range c.Paths {
		found := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			found, err = parser.Find(path, records...)
			faults = errors.Join(faults, err)
		}
		for _, path := range found {
			key, err := filepath.Abs(path)
			faults = errors.Join(faults, err)
			if c.files[key] == nil {
				c.files[key] = &file{path: path}
			}
		}
	}
	return faults
}

// load reads a file, and serves it if it is good.
func (c *catalog) load(f *file) error {
	w, err := runner.Load(f.path)
	if err != nil {
		return err
	}
	next, err := newFlow(w, c.Options, c.getenv)
	if err != nil {
		return err
	}
	// A fault that hides the triggers, such as a misspelt key, is a broken edit like any other.
	if f.good != nil && len(f.good.triggers) > 0 && w.Faults.Fatal() {
		return &runner.Invalid{Faults: w.Faults}
	}
	if other := c.flows()[next.name]; other != nil && other != f.good && len(next.triggers) > 0 {
		clash := fmt.Errorf("%s: %s is also named %q; rename one of them", f.path, other.Bundle.Name, next.name)
		if other.automatic() && next.automatic() {
			return clash
		}
		c.Log("warning: %v", clash) // see publish
	}
	if len(w.Faults) > 0 && next.automatic() {
		c.Log("%s", describe(&runner.Invalid{Faults: w.Faults}))
	}
	f.good = next
	c.publish()
	return nil
}

// reload takes up what has changed on disk. Runs that are going keep the version that they began with.
func (c *catalog) reload() {
	if err := c.discover(); err != nil && err.Error() != c.said {
		c.said = err.Error()
		c.Log("cannot look for new workflows: %v", err)
	}
	for _, f := range c.sorted() {
		if c.dropIfGone(f) || f.good != nil && f.fault == "" && unchanged(f.good.Bundle) {
			continue
		}
		before := f.good
		err := c.load(f)
		switch fault := describe(err); {
		case err == nil && len(f.good.triggers) > 0:
			c.Log("loaded %s", f.path)
		case err == nil && before != nil && len(before.triggers) > 0:
			c.Log("%s has no trigger to serve any more", f.path)
		case err == nil || fault == f.fault:
		case before != nil && len(before.triggers) > 0:
			c.Log("%s cannot be loaded, so its last good version is served:\n%s", f.path, fault)
		default:
			c.Log("%s cannot be served:\n%s", f.path, fault)
		}
		f.fault = describe(err)
	}
}

// dropIfGone reports whether a file is not there. It takes two looks to end its service, as an
// editor may delete a file in order to save it.
func (c *catalog) dropIfGone(f *file) bool {
	_, err := os.Stat(f.path)
	gone := errors.Is(err, fs.ErrNotExist)
	if gone && f.missing {
		maps.DeleteFunc(c.files, func(_ string, other *file) bool { return other == f })
		c.publish()
		if f.good != nil && len(f.good.triggers) > 0 {
			c.Log("%s is gone, so %s is no longer served", f.path, f.good.name)
		}
	}
	f.missing = gone
	return gone
}

// unchanged compares texts: a file's time can miss an edit that closely follows a reading.
func unchanged(b *parser.Bundle) bool {
	for path, loaded := range b.Files {
		if text, err := textfile.Read(path); err != nil || text != loaded {
			return false
		}
	}
	return true
}

// describe spells out an error, with the diagnostics of a workflow that is not valid.
func describe(err error) string {
	if err == nil {
		return ""
	}
	invalid, ok := errors.AsType[*runner.Invalid](err)
	if !ok {
		return err.Error()
	}
	var text strings.Builder
	_ = terminal.Diagnostics(&text, invalid.Faults, "text") // a builder takes every write
	return strings.TrimSpace(text.String())
}
