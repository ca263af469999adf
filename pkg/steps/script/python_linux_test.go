package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"braidrun/pkg/internal/proc"
)

// forked is a script that prints whether its parent is a Python.
const forked = `import os; print("python" in open("/pro" "c/%d/comm" % getattr(os, "getp" "pid")()).read())`

// warmUp runs steps until one is forked. A Python whose files have only just changed is not.
func (b *bench) warmUp() {
	b.Helper()
	for range maxStarts {
		if stdout, _, _ := b.run("python", forked); stdout == "True\n" {
			return
		}
	}
	b.Fatal("no step was forked")
}

func TestAForkIsLikeAFreshStart(t *testing.T) {
	home := "HOME=" + t.TempDir()
	plain, warm := newBench(t, home, noForkName+"=1"), newBench(t, home, noForkName+"=")
	warm.warmUp()
	shadowed := filepath.Dir(plain.write("shadowed/json.py", "own = True"))
	temporary := regexp.MustCompile(`braidrun-\d+/\w+-\d+`)
	for _, c := range []struct{ source, want string }{
		{`import os; print(sorted(e for e in os.environ.items() if "FORK" not in e[0]), os.getcwd(), flush=True); os.system("echo $OWN $PWD")`, "mine /"},
		{`import sys; print(sys.argv, sys.path, sys.flags, sys.executable, __name__, __file__, sorted(globals()), sorted(sys.modules))`, "__main__"},
		{`import sys; print([(s.encoding, s.errors, s.line_buffering, s.isatty(), s.seekable()) for s in (sys.stdin, sys.stdout, sys.stderr)], repr(sys.stdin.read()))`, "] ''"},
		{`import os; print(os.listdir("/dev/fd"), os.getsid(0) == os.getpid(), os.umask(0))`, "] True"},
		{`import signal as s; print([s.getsignal(n) for n in range(1, 32)], s.pthread_sigmask(s.SIG_BLOCK, []), s.set_wakeup_fd(-1))`, "set() -1"},
		{"def f():\n    raise ValueError('no') from KeyError(1)\nprint('before')\nf()", "last):\n  File \"step.py\", line 4, in <module>\n    f()"},
		{"import sys; sys.excepthook = lambda *a: print('hooked'); 1/0", "hooked"},
		{"raise SystemExit(7)", "exit code 7"},
		{"raise SystemExit('why')", "why\n|exit code 1"},
		{"import os; os._exit(3)", "exit code 3"},
		{"import os; os.kill(os.getpid(), 15)", "killed by SIGTERM"},
		{"raise KeyboardInterrupt", "killed by SIGINT"},
		{"import atexit, threading; atexit.register(print, 'last'); threading.Timer(0.01, print, ['thread']).start()", "thread\nlast"},
		{"out = open('/dev/stdout', 'w'); out.write('never closed')", "never closed"},
		{"import json, re; print(hasattr(json, 'mark')); json.mark = 1", "False"},
		{"import json; print(hasattr(json, 'mark'), json.loads('[1]'))", "False [1]"},
		{"import sys, csv, re\nfrom urllib import request\nprint(sorted(sys.modules), request.getproxies())", "'own': 'mine'"},
		{"import sys\nfor n in range(10001): print(end='\\n')\nprint(n, sys.stdout.line_buffering)", "\n10000 False"},
		{"import urllib; urllib.request", "AttributeError"},
		{"import subprocess; print(1); subprocess.run(['echo', '2'])", "1\n2"},
		{"import json; print(json.own)", "True"},
		{"import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))", "__main__.A"},
		{"import multiprocessing as m\ndef f(): print('in {{var:x}}worker')\nif __name__ == '__main__': m.get_context('spawn').Process(target=f).start()", "in worker"},
	} {
		var results [3]string
		for i, b := range []*bench{plain, warm, warm} { // the last has made the script's first imports
			b.job = (Job{Dir: plain.dir, Env: []Value{{Name: "OWN", Text: "mine"}, {Name: "own_proxy", Text: "mine"}}})
			if strings.Contains(c.source, "json.own") {
				b.job.Dir = shadowed
			}
			stdout, stderr, err := b.run("python", c.source)
			results[i] = temporary.ReplaceAllString(fmt.Sprint(stdout, "|", stderr, "|", err), "")
		}
		if results[0] != results[1] || results[0] != results[2] || !strings.Contains(results[0], c.want) {
			t.Errorf("%s\nplain:  %s\nforked: %s\nagain:  %s\nwant:   %s", c.source, results[0], results[1], results[2], c.want)
		}
	}
	warm.prints("python", forked, "True")
	plain.prints("python", forked, "False")
}

func TestForksDrawTheirOwnRandomNumbers(t *testing.T) {
	each(t, map[string]string{"python": "import random; print(random.random())", "ruby": "p rand"}, func(b *bench, language, source string) {
		seen := map[string]bool{}
		for range 5 {
			stdout, _, err := b.run(language, source)
			if err != nil || seen[stdout] {
				b.Errorf("got %q and %v", stdout, err)
			}
			seen[stdout] = true
		}
	})
}

func TestWhatCouldDifferStartsPlainly(t *testing.T) {
	b := newBench(t)
	b.prints("python", forked, "False")
	b.warmUp()
	for _, job := range []Job{
		{Env: []Value{{Name: "PYTHONOPTIMIZE", Text: "1"}}}, {Env: []Value{{Name: "LC_ALL", Text: "C"}}},
		{Env: []Value{{Name: "PATH", Text: b.base.get("PATH") + ":/more"}}}, {Stdin: "text"},
	} {
		b.job = job
		b.prints("python", forked, "False")
	}
	b = newBench(t, "PYTHONPATH=.")
	b.prints("python", forked, "False")
	b.prints("python", forked, "False")
}

func TestAPackageInstalledByAnEarlierStepIsFound(t *testing.T) {
	b := newBench(t)
	b.warmUp()
	b.vars["lib"] = filepath.Dir(b.write("lib/installed.py", ""))
	b.prints("python", `import os, site
os.makedirs(site.getusersitepackages())
open(site.getusersitepackages() + "/editable.pth", "w").write({{var:lib}})`, "")
	b.prints("python", "import installed", "")
	b.warmUp()
	b.prints("python", "import installed", "")
}

func TestAVersionManagerDecidesForEachFolder(t *testing.T) {
	b := newBench(t)
	python, err := languageNamed("python").find(b.base.get("PATH"), b.dir)
	if err != nil {
		t.Skip(err)
	}
	shim := b.write("shims/python3", "#!/bin/sh\nexport PICKED=$(cat .python-version 2>/dev/null)\nexec "+quote(python)+` "$@"`)
	b = newBench(t, "PATH="+filepath.Dir(shim)+":/usr/bin:/bin")
	b.warmUp()
	b.job.Dir = filepath.Dir(b.write("old/.python-version", "old"))
	b.prints("python", "import os; print(os.environ['PICKED'])", "old")
	b.job.Dir = ""
	b.prints("python", forked, "True")
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestAnInterruptReachesEitherKindOfStart(t *testing.T) {
	for _, noFork := range []string{"1", ""} {
		b := newBench(t, noForkName+"="+noFork)
		if noFork == "" {
			b.warmUp()
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		stdout, err := b.Run(ctx, b.compile("python", `import subprocess, sys
child = subprocess.Popen(["sleep", "600"])
try:
    print("ready", file=sys.stderr, flush=True)
    while True: pass
except KeyboardInterrupt:
    print("tidied", child.wait())`), Job{Log: writerFunc(func() { cancel(proc.ErrInterrupted) })})
		cancel(nil)
		if stdout != "tidied -2\n" || !errors.Is(err, proc.ErrInterrupted) {
			t.Errorf("got %q and %v", stdout, err)
		}
	}
}

func TestForksRunAtOnceAndOutliveAFault(t *testing.T) {
	b := newBench(t)
	b.warmUp()
	var all sync.WaitGroup
	for n := range 20 {
		all.Go(func() {
			if _, _, err := b.run("python", fmt.Sprintf("raise SystemExit(%d)", n+1)); fmt.Sprint(err) != fmt.Sprint("exit code ", n+1) {
				t.Errorf("step %d: got %v", n, err)
			}
		})
	}
	all.Wait()
	b.job.Dir = filepath.Join(b.dir, "missing")
	if _, _, err := b.run("python", "1"); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("got %v", err)
	}
	b.job.Dir = ""
	b.prints("python", forked, "True")
	if _, _, err := b.run("python", strings.Replace(forked, "print(", "assert(", 1)+`; os.kill(getattr(os, "getp" "pid")(), 9); __import__("time").sleep(600)`); err == nil {
		t.Error("a step whose forker died succeeded")
	}
	b.warmUp()
	if left, _ := os.ReadDir(b.dir); len(left) > 0 {
		t.Errorf("%s is left", left[0].Name())
	}
}
