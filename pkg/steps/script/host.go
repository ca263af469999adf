package script

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

//go:embed boot
var boots embed.FS

// Host runs the scripts of one run. What it leaves behind goes when its supervisor is closed.
type Host struct {
	procs        *proc.Supervisor
	dir          string
	base         *inherited
	serial       atomic.Int64 // numbers the temporary files
	interpreters sync.Map     // of paths, by language and directory
	boots        sync.Map     // of paths, by name
	forkers      forkers
	shared       sharedFiles
}

// NewHost returns a host whose scripts inherit environ, and run in dir (absolute) unless told otherwise.
func NewHost(procs *proc.Supervisor, environ []string, dir string) *Host {
	return &Host{procs: procs, dir: dir, base: inherit(environ)}
}

// Job is one run of a script.
type Job struct {
	Dir     string  // absolute; empty for the host's
	Values  []Value // for the environment
	Env     []Value // the author's own, which win over all else; they have no prefix
	Resolve func(*template.Ref) (string, error)
	Strings []string // the references, as written, whose values are strings whatever they look like
	Stdin   string
	Log     io.Writer // takes stderr
	Watch   io.Writer // gets a copy of stdout as it comes; may be nil
}

// Check reports that the interpreter of a language is missing, for a script that will run in dir.
func (h *Host) Check(language workflow.Language, dir string) error {
	_, err := h.found(languageNamed(language), dir)
	return err
}

func (h *Host) found(l language, dir string) (string, error) {
	return once(&h.interpreters, string(l.name)+dir, func() (string, error) { return l.find(h.base.get("PATH"), dir) })
}

// Run runs a script to its end and returns its stdout, also when it failed. The error is as for
// proc's Run.
func (h *Host) Run(ctx context.Context, s *Script, job Job) (string, error) {
	job.Dir = cmp.Or(job.Dir, h.dir)
	l := &launch{host: h, script: s, job: job, env: h.base.extend(), log: relabeler{to: job.Log}}
	defer l.tidy()
	if err := l.prepare(); err != nil {
		return "", err
	}
	l.cmd.Dir, l.cmd.Env, l.cmd.Stderr, l.cmd.Watch = job.Dir, l.env.entries, &l.log, job.Watch
	if job.Stdin != "" {
		l.cmd.Stdin = strings.NewReader(job.Stdin)
	}
	l.cmd.Fork = h.forkers.request(ctx, l)
	output, err := h.procs.Run(ctx, l.cmd)
	return output, cmp.Or(err, l.log.flush())
}

// launch gathers what one start of a script needs.
type launch struct {
	host   *Host
	script *Script
	job    Job
	cmd    proc.Command
	env    environment
	data   bundle
	log    relabeler
	temps  []string // files with values, which go when the script ends

	valueFiles map[string]string // those of temps that hold one value, by its text
}

func (l *launch) prepare() (err error) {
	if err = errors.Join(l.placeReferences(), l.placeValues()); err != nil {
		return err
	}
	if l.cmd.Path, err = l.interpreter(); err != nil {
		return err
	}
	return l.script.language.prepare(l)
}

// interpreter looks afresh for all but shells: an earlier step may have made a virtual environment.
func (l *launch) interpreter() (string, error) {
	language, searchPath := l.script.language, l.env.get("PATH")
	if !language.isShell() || searchPath != l.host.base.get("PATH") {
		return language.find(searchPath, l.job.Dir)
	}
	return l.host.found(language, l.host.dir)
}

// home is where the script's relative imports start.
func (l *launch) home() string {
	if path := l.script.main.path; path != "" {
		return filepath.Dir(path)
	}
	return l.job.Dir
}

// file returns a file with the part's code, whose first skip lines are the preamble. A copy stays
// until the run ends, for what the script leaves in the background.
func (l *launch) file(p part, extension string, skip int) (string, error) {
	if filepath.Ext(p.path) != extension && l.script.language.name == workflow.TypeScript || !p.holds() {
		path, err := once(&l.script.files, p.label+p.code, func() (string, error) { return l.host.write("script", extension, p.code) })
		l.log.files = append(l.log.files, relabeled{path, p.label, l.script.preamble.label, skip})
		return path, err
	}
	return p.path, nil
}

// temp writes a file that holds values.
func (l *launch) temp(pieces ...string) (string, error) {
	path, err := l.host.write("value", "", pieces...)
	l.temps = append(l.temps, path)
	return path, err
}

func (l *launch) tidy() {
	for _, path := range l.temps {
		_ = os.Remove(path) // the script may have moved it
	}
}

// boot returns the path of a file of the boot folder.
func (h *Host) boot(name string) (string, error) {
	return once(&h.boots, name, func() (string, error) {
		code, err := boots.ReadFile("boot/" + name)
		if err != nil {
			return "", err
		}
		return h.write("boot", filepath.Ext(name), string(code))
	})
}

func (h *Host) write(stem, extension string, pieces ...string) (string, error) {
	dir, err := h.procs.TempDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, stem+"-"+h.nextSerial()+extension)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		for i := 0; i < len(pieces) && err == nil; i++ {
			_, err = file.WriteString(pieces[i])
		}
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return path, fmt.Errorf("cannot write a temporary file for the script: %w", err)
	}
	return path, nil
}

func (h *Host) nextSerial() string { return strconv.FormatInt(h.serial.Add(1), 10) }

// once keeps the first path that get returns for a key. A failure is not kept, so a retry can succeed.
func once(paths *sync.Map, key string, get func() (string, error)) (string, error) {
	if path, ok := paths.Load(key); ok {
		return path.(string), nil
	}
	path, err := get()
	if err != nil {
		return "", err
	}
	first, _ := paths.LoadOrStore(key, path)
	return first.(string), nil
}
