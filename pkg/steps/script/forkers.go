package script

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

// forkers keeps warm interpreters, of Python and Ruby. Forking one costs a fraction of starting one.
type forkers struct {
	mu     sync.Mutex
	byKind map[warmKind]*warm
}

// warmKind tells apart the warm interpreters that cannot stand in for each other.
type warmKind struct {
	program string
	imports string // the modules that it has loaded, joined by spaces
}

type warm struct {
	forker *proc.Forker
	starts int // how many more may be started
}

const (
	// maxStarts ends the attempts for an interpreter that cannot serve, or whose packages keep changing.
	maxStarts = 8
	// maxWarm bounds the warm interpreters that are there for their imports.
	maxWarm = 8
)

// noForkName, if set in the environment, has every step start the plain way.
const noForkName = "BRAIDRUN_NO_FORK"

// request returns nil for a script that must start the plain way.
func (f *forkers) request(ctx context.Context, l *launch) *proc.Fork {
	if l.job.Stdin != "" || l.script.Mentions("ppid", "/proc/", "psutil") || slices.ContainsFunc(l.job.Env, shapesStart) {
		return nil
	}
	var forker *proc.Forker
	switch l.script.language.name {
	case workflow.Python:
		forker = f.python(ctx, l)
	case workflow.Ruby:
		forker = f.ruby(ctx, l)
	}
	if forker == nil {
		return nil
	}
	return &proc.Fork{Forker: forker, Message: l.env.get(bundleName)}
}

// addMove adds the records that tell a fork its directory (dir) and its environment (set).
func (l *launch) addMove() {
	l.data.add("dir", l.job.Dir, "")
	for _, i := range slices.Sorted(maps.Values(l.env.own)) {
		name, value, _ := strings.Cut(l.env.entries[i], "=")
		l.data.add("set", name, value)
	}
}

// shapesStart reports whether a variable may be read before a script's first line: by a version
// manager, the loader, a library, the interpreter or a package's start-up hook.
func shapesStart(v Value) bool {
	return slices.Contains([]string{"PATH", "HOME", "TZ", "TZDIR", "LOCPATH", noForkName}, v.Name) || hasPrefix(v.Name,
		"PYTHON", "_", "LANG", "LC_", "LD_", "GLIBC_", "GCONV_", "MALLOC", "MIMALLOC", "PYENV", "ASDF_", "MISE_", "CONDA", "VIRTUAL_ENV",
		"SETUPTOOLS_", "COV", "OTEL_", "DD_", "BASH_", "OPENSSL_", "RUBY", "GEM", "BUNDLE", "XDG_")
}

// seen notes a kind, and reports whether an earlier step wanted it. The first step of a kind gets
// no warm interpreter: it may be the only one. The caller has the lock.
func (f *forkers) seen(kind warmKind, forkable func() bool) bool {
	if f.byKind[kind] != nil {
		return true
	}
	if f.byKind == nil {
		f.byKind = map[warmKind]*warm{}
	}
	f.byKind[kind] = &warm{}
	if forkable() {
		f.byKind[kind].starts = maxStarts
	}
	return false
}

func (f *forkers) running() (count int) {
	for _, w := range f.byKind {
		if w.forker != nil {
			count++
		}
	}
	return count
}

// get returns the forker, or nil if there can be none.
func (w *warm) get(start func() (*proc.Forker, error)) *proc.Forker {
	switch {
	case w.forker != nil && !w.forker.Retired():
	case w.starts == 0:
		return nil
	default:
		w.starts--
		w.forker, _ = start() // without one, steps start the plain way
	}
	return w.forker
}

// forkable reports whether an interpreter starts the same way for every step. It does not if one of
// the variables in unset is set, or if one in absolute holds a relative path.
func (h *Host) forkable(unset, absolute []string) bool {
	isRelative := func(dir string) bool { return !filepath.IsAbs(dir) }
	return h.base.get(noForkName) == "" &&
		!slices.ContainsFunc(unset, func(name string) bool { return h.base.get(name) != "" }) &&
		!slices.ContainsFunc(absolute, func(name string) bool { return slices.ContainsFunc(filepath.SplitList(h.base.get(name)), isRelative) })
}

// isBinary tells an interpreter from a wrapper script, which may do anything at each start.
func isBinary(program string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var start [4]byte
	_, _ = file.Read(start[:])
	return string(start[:]) == "\x7fELF"
}

// startForker runs two files of the boot folder: the language's own, and its forker, which gets the
// time and args.
func (h *Host) startForker(ctx context.Context, program, bootName, forkerName string, args ...string) (*proc.Forker, error) {
	boot, err := h.boot(bootName)
	if err != nil {
		return nil, err
	}
	server, err := h.boot(forkerName)
	if err != nil {
		return nil, err
	}
	args = append([]string{boot, server, strconv.FormatInt(time.Now().UnixNano(), 10)}, args...)
	return h.procs.StartForker(ctx, proc.Command{Path: program, Args: args, Dir: h.dir, Env: h.base.entries})
}
