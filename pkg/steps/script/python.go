package script

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/internal/proc"
)

// preparePython adds these records: the preamble's file (preamble), and the name that the script
// has for itself (file).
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
	l.addMove()
	if name, value, needed := proc.NewSearch("", "").PythonMode(); needed && l.env.get(name) == "" {
		l.env.set(name, value)
	}
	l.cmd.Args = []string{boot}
	return l.writeBundle()
}

// python returns a warm Python that has made the script's first imports, which cost more than all
// the rest of a short step. Until a second script begins the same way, one with fewer will do.
func (f *forkers) python(ctx context.Context, l *launch) *proc.Forker {
	h, python := l.host, l.cmd.Path
	common := warmKind{program: python}
	if l.script.Mentions("json") || slices.ContainsFunc(l.data, func(r record) bool { return r.kind == "json" }) {
		common.imports = "json"
	}
	exact := warmKind{python, strings.Join(leadingImports(l.script.text, common.imports), " ")}
	forkable := func() bool {
		return h.forkable([]string{"PYTHONINSPECT", "PYTHONVERBOSE", "PYTHONTRACEMALLOC", "PYTHONPROFILEIMPORTTIME", "COVERAGE_PROCESS_START"},
			[]string{"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"}) && (isShim(python) || isBinary(python))
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	pythonSeen := f.seen(warmKind{program: python}, forkable)
	exactSeen := f.seen(exact, forkable)
	f.seen(common, forkable)
	if !pythonSeen {
		return nil
	}
	kind := common
	if exactSeen && (f.byKind[exact].forker != nil || f.running() < maxWarm) {
		kind = exact
	}
	return f.byKind[kind].get(func() (*proc.Forker, error) {
		args := append([]string{strconv.FormatBool(isShim(python))}, strings.Fields(kind.imports)...)
		return h.startForker(ctx, python, "python.py", "forker.py", args...)
	})
}

// isShim reports whether a version manager picks the real interpreter, by the directory.
func isShim(python string) bool { return filepath.Base(filepath.Dir(python)) == "shims" }

// warmModules are standard modules whose import takes in nothing that differs between steps: no
// variable but those of shapesStart, no directory, time or process id. random seeds itself again in a fork.
const warmModules = `__future__ argparse base64 collections copy csv dataclasses datetime decimal email enum functools glob gzip hashlib
	hmac html http.client io itertools json math operator os os.path pathlib random re shutil socket sqlite3 ssl statistics string
	subprocess sys tempfile textwrap time traceback typing unicodedata urllib.error urllib.parse urllib.request uuid
	xml.etree.ElementTree zipfile`

// leadingImports returns, sorted, also and the warmModules that a script imports before it does anything else.
func leadingImports(script, also string) []string {
	modules, known := strings.Fields(also), strings.Fields(warmModules)
	for _, module := range importsAtTop(script) {
		if !slices.Contains(known, module) {
			break
		}
		if module != "os" && module != "sys" { // which every Python has loaded
			modules = append(modules, module)
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

// importsAtTop returns the modules of the import statements that open a script, in order.
func importsAtTop(script string) (modules []string) {
	inText := false // of a docstring
	for line := range strings.Lines(script) {
		if inText || strings.HasPrefix(line, `"""`) {
			inText = inText != (strings.Count(line, `"""`)%2 == 1)
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		for statement := range strings.SplitSeq(line, ";") {
			switch words := strings.Fields(statement); {
			case len(words) == 0:
			case words[0] == "import":
				for name := range strings.SplitSeq(strings.Join(words[1:], " "), ",") {
					module, _, _ := strings.Cut(strings.TrimSpace(name), " ")
					modules = append(modules, module)
				}
			case words[0] == "from" && len(words) > 3 && words[1] == "urllib":
				modules = append(modules, "urllib."+strings.TrimSuffix(words[3], ","))
			case words[0] == "from" && len(words) > 3:
				modules = append(modules, words[1])
			default:
				return modules
			}
		}
	}
	return modules
}
