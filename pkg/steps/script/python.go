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
)

// preparePython adds these records: the preamble's file (preamble), the name that the script has
// for itself (file), and for a fork the directory (dir) and the environment (set) to move to.
func preparePython(l *launch) error {
	s := l.script
	boot, err := l.host.boot("python.py")
	if err != nil {
		return err
	}
	if s.preamble.code != "" {
		path, err := l.file(s.preamble, ".py", 0)
		if err != nil {
			return err
		}
		l.data.add("preamble", path, "")
	}
	entry, err := l.file(s.main, ".py", 0)
	if err != nil {
		return err
	}
	l.data.add("home", entry, l.home())
	if s.Mentions("multiprocessing", "ProcessPool") && (s.preamble.code != "" || len(s.values) > 0) {
		l.data.add("file", boot, "") // workers run __file__ again, and need the preamble and the values too
	} else if s.main.path != "" {
		l.data.add("file", s.main.path, "")
	}
	l.data.add("dir", l.job.Dir, "")
	for _, i := range slices.Sorted(maps.Values(l.env.own)) {
		name, value, _ := strings.Cut(l.env.entries[i], "=")
		l.data.add("set", name, value)
	}
	l.cmd.Args = []string{boot}
	return l.writeBundle()
}

// forkers keeps a warm Python for each interpreter. Forking one costs a quarter of starting one.
type forkers struct {
	mu     sync.Mutex
	byPath map[string]*warm
}

type warm struct {
	forker *proc.Forker
	starts int // how many more may be started
}

// maxStarts ends the attempts for a Python that cannot serve, or whose packages keep changing.
const maxStarts = 8

// noForkName, if set in the environment, has every Python step start the plain way.
const noForkName = "BRAIDRUN_NO_FORK"

// request returns nil for a script that must start the plain way.
func (f *forkers) request(ctx context.Context, l *launch) *proc.Fork {
	if l.script.Mentions("getppid", "/proc/", "psutil") || slices.ContainsFunc(l.job.Env, shapesStart) {
		return nil
	}
	forker := f.forker(ctx, l.host, l.cmd.Path)
	if forker == nil {
		return nil
	}
	// Importing json costs more than all the rest of a short step, so the warm process keeps it ready.
	imports := "-"
	if l.script.Mentions("json", "import re", ", re") || slices.ContainsFunc(l.data, func(r record) bool { return r.kind == "json" }) {
		imports = "j"
	}
	return &proc.Fork{Forker: forker, Message: imports + l.env.get(bundleName)}
}

// shapesStart reports whether a variable may be read before a script's first line: by a version
// manager, the loader, the C library, Python or a package's start-up hook.
func shapesStart(v Value) bool {
	return slices.Contains([]string{"PATH", "HOME", "TZ", "TZDIR", "LOCPATH", noForkName}, v.Name) || hasPrefix(v.Name,
		"PYTHON", "_", "LANG", "LC_", "LD_", "GLIBC_", "GCONV_", "MALLOC", "MIMALLOC", "PYENV", "ASDF_", "MISE_", "CONDA", "VIRTUAL_ENV",
		"SETUPTOOLS_", "COV", "OTEL_", "DD_", "BASH_")
}

func (f *forkers) forker(ctx context.Context, h *Host, python string) *proc.Forker {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := f.byPath[python]
	switch {
	case w == nil:
		// The first step starts plainly: it may be the only one.
		if f.byPath == nil {
			f.byPath = map[string]*warm{}
		}
		f.byPath[python] = (&warm{})
		if h.forkable(python) {
			f.byPath[python].starts = maxStarts
		}
		return nil
	case w.forker != nil && !w.forker.Retired():
	case w.starts == 0:
		return nil
	default:
		w.starts--
		w.forker, _ = h.startForker(ctx, python) // without one, steps start the plain way
	}
	return w.forker
}

// forkable reports whether the interpreter starts the same way for every step.
func (h *Host) forkable(python string) bool {
	for _, name := range []string{noForkName, "PYTHONINSPECT", "PYTHONVERBOSE", "PYTHONTRACEMALLOC", "PYTHONPROFILEIMPORTTIME", "COVERAGE_PROCESS_START"} {
		if h.base.get(name) != "" {
			return false
		}
	}
	for _, name := range []string{"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"} {
		if slices.ContainsFunc(filepath.SplitList(h.base.get(name)), func(dir string) bool { return !filepath.IsAbs(dir) }) {
			return false
		}
	}
	if isShim(python) {
		return true
	}
	// Any other wrapper may do anything at each start.
	file, err := os.Open(python)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var start [4]byte
	_, _ = file.Read(start[:])
	return string(start[:]) == "\x7fELF"
}

// isShim reports whether a version manager picks the real interpreter, by the directory.
func isShim(python string) bool { return filepath.Base(filepath.Dir(python)) == "shims" }

func (h *Host) startForker(ctx context.Context, python string) (*proc.Forker, error) {
	boot, err := h.boot("python.py")
	if err != nil {
		return nil, err
	}
	server, err := h.boot("forker.py")
	if err != nil {
		return nil, err
	}
	args := []string{boot, server, strconv.FormatInt(time.Now().UnixNano(), 10), strconv.FormatBool(isShim(python))}
	return h.procs.StartForker(ctx, proc.Command{Path: python, Args: args, Dir: h.dir, Env: h.base.entries})
}
