package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/steps/script"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Worker runs the attempts that reach one machine. It is safe for concurrent use.
type Worker struct {
	Name       string
	Environ    []string // what scripts inherit
	Blobs      string
	NewSecrets func() *secret.Set // returns those that it finds in Environ
	LookupEnv  func(name string) (string, bool)
	Hurry      <-chan struct{} // as for proc.NewSupervisor

	sets sync.Map // of *secret.Set, by the names that a workflow gave with {{secret:NAME}}
}

// Work is one attempt on a worker.
type Work struct {
	worker  *Worker
	try     int
	attempt attempt
	packer  *packer
	log     *workerLog
	places  places
}

// Accept reads an attempt. Its error, like every other of this file, is for the caller's user to read.
func (w *Worker) Accept(m Message, try int) (*Work, error) {
	if m.Protocol != Protocol {
		return nil, fmt.Errorf("the worker %s speaks version %d of the protocol, and this braidrun version %d; install the same release on both",
			w.Name, Protocol, m.Protocol)
	}
	work := &Work{worker: w, try: try, packer: &packer{blobs: blobs(w.Blobs)}}
	if err := work.packer.open(m, &work.attempt); err != nil {
		return nil, w.refusal(err)
	}
	for _, name := range slices.Sorted(maps.Values(work.attempt.Secrets)) {
		if value, _ := w.LookupEnv(name); value == "" {
			return nil, fmt.Errorf("the secret %s is not set on the worker %s; export it there, as secrets are never sent", name, w.Name)
		}
	}
	work.packer.secrets = secrets{w.secretsWith(work.attempt.Masked), w.LookupEnv}
	work.log = &workerLog{secrets: work.packer.secrets.Set, outward: work.places.outward, most: keptInline}
	if work.attempt.Blobs && w.Blobs != "" {
		work.log.most = keptLog
	}
	return work, nil
}

// secretsWith returns the worker's secrets and the named ones. What one workflow calls a secret is
// not masked in another's output. Sets are kept because their digests are slow to make.
func (w *Worker) secretsWith(names []string) *secret.Set {
	key := strings.Join(names, "=")
	known, ok := w.sets.Load(key)
	if !ok {
		set := w.NewSecrets()
		for _, name := range names {
			value, _ := w.LookupEnv(name)
			set.Add(name, value)
		}
		known, _ = w.sets.LoadOrStore(key, set)
	}
	return known.(*secret.Set)
}

func (w *Worker) refusal(err error) error {
	return fmt.Errorf("on the worker %s: %w", w.Name, err)
}

// Status returns how far the work has come. It may be called while Run is going on.
func (w *Work) Status() Status {
	size, tail := w.log.tail()
	return Status{Worker: w.worker.Name, Try: w.try, LogSize: size, LogTail: tail}
}

// Run runs the script in folders of its own, and removes them. A script that fails is a result like
// any other. If ctx ends, the error is its cause.
func (w *Work) Run(ctx context.Context) (Message, error) {
	// A supervisor for each attempt, so that nothing that a script leaves running outlives it.
	procs := proc.NewSupervisor(w.worker.Hurry)
	defer procs.Close()
	r, err := w.run(ctx, procs)
	if ctx.Err() != nil {
		return Message{}, context.Cause(ctx)
	}
	var answer Message
	if err == nil {
		answer, err = w.packer.seal(r)
	}
	if err != nil {
		return Message{}, errors.New(w.presentable(w.worker.refusal(err)))
	}
	return answer, nil
}

func (w *Work) presentable(err error) string {
	return w.packer.secrets.Masked(w.places.outward(err.Error()))
}

func (w *Work) run(ctx context.Context, procs *proc.Supervisor) (*result, error) {
	temp, err := procs.TempDir()
	if err != nil {
		return nil, err
	}
	if err := w.places.make(temp, &w.attempt, w.packer, w.worker.LookupEnv); err != nil {
		return nil, err
	}
	compiled, job, err := w.prepare()
	if err != nil {
		return nil, err
	}
	host := script.NewHost(procs, w.worker.Environ, job.Dir)
	if !slices.ContainsFunc(job.Env, func(v script.Value) bool { return v.Name == "PATH" }) {
		if err := host.Check(w.attempt.Language, job.Dir); err != nil {
			return nil, err
		}
	}
	stdout, failure := executor.Within(ctx, w.attempt.TimeLimit, func(ctx context.Context) (string, error) {
		return host.Run(ctx, compiled, job)
	})
	r, err := w.gather(stdout, failure)
	if err != nil {
		return nil, fmt.Errorf("the script ran, but %w", err)
	}
	return r, nil
}

func (w *Work) prepare() (*script.Script, script.Job, error) {
	a, p := &w.attempt, w.packer
	text := func(c content) string { return w.places.inward(p.text(c)) }
	values := func(packed []value) (all []script.Value) {
		for _, v := range packed {
			all = append(all, script.Value{Prefix: v.Prefix, Name: v.Name, Text: text(v.Text)})
		}
		return all
	}
	references := make(map[string]string, len(a.References))
	for ref, c := range a.References {
		references[ref] = text(c)
	}
	job := script.Job{Dir: text(a.Dir), Values: values(a.Values), Env: values(a.Env), Stdin: text(a.Stdin), Log: w.log, Strings: a.Strings,
		Resolve: func(ref *template.Ref) (string, error) {
			value, sent := references[ref.Text]
			if !sent {
				return "", fmt.Errorf("no value came with %s; install the same release of braidrun on every machine", ref.Text)
			}
			return value, nil
		}}
	code := &workflow.Code{Language: a.Language, Script: parseScript(p.text(a.Script)), ScriptFile: workflow.File{Path: p.text(a.ScriptPath)}}
	compiled, err := script.Compile(a.Step, code, parseScript(p.text(a.Preamble)))
	return compiled, job, cmp.Or(p.err, err)
}

func parseScript(source string) (s workflow.Script) {
	s.Template.Template, _ = template.Parse(source, template.Script) // the caller has reported any fault
	return s
}

// gather makes the result of a script that has ended.
func (w *Work) gather(stdout string, failure error) (*result, error) {
	p := w.packer
	p.inline = 0
	if !w.attempt.Blobs {
		p.blobs = "" // the caller could not read them
	}
	size, log := w.log.close()
	r := &result{Worker: w.worker.Name, Try: w.try, Stdout: p.packText(w.places.outward(stdout)), Log: p.packText(log), LogSize: size}
	changes, stray, err := w.places.changes()
	if err != nil {
		return nil, err
	}
	if exit, ok := errors.AsType[*proc.ExitError](failure); ok {
		r.Exit = exit
	} else if failure != nil {
		r.Error = w.presentable(failure)
	} else if stray != "" {
		r.Error = w.presentable(errStray(stray))
	} else {
		r.Left = p.secrets.Masked(w.places.leftBehind())
	}
	sent := map[string]content{}
	for _, e := range w.attempt.Output.Entries {
		sent[string(e.Name)] = e.Data
	}
	for _, e := range changes {
		if data, ok := sent[string(e.Name)]; ok {
			e.Before = data.sum()
		}
		if !e.Removed {
			if err := p.fill(&e, filepath.Join(w.places.pathOf(w.places.output), e.path())); err != nil {
				return nil, err
			}
		}
		r.Changes = append(r.Changes, e)
	}
	r.Changes = p.hideNames(r.Changes)
	return r, p.err
}
