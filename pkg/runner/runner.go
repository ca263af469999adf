// Package runner assembles a run from its parts: a plain request goes in, and events come out.
//
// Begin at Load, then Runner.Prepare and Run.Execute. All that can be refused is refused by
// Prepare, before anything has started or been paid for.
package runner

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm"
	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/function"
	"braidrun/pkg/workflow/diag"
)

// DefaultJobs is how many processes and calls run at once unless -j says otherwise.
const DefaultJobs = 64

// NewSlots returns the slots for -j, or as many as the limit on open files allows: past that, steps
// would fail where they could have waited.
func NewSlots(jobs int) executor.Slots {
	return make(executor.Slots, min(cmp.Or(jobs, DefaultJobs), proc.Capacity()))
}

// Runner holds what all the runs of a process share. Set its fields before the first use.
type Runner struct {
	Environ  []string
	WorkDir  string // absolute
	StateDir string
	// Slots, if set, caps all runs together. Otherwise each has its own, by Settings.Jobs.
	Slots executor.Slots
	// Hurry, once closed, cuts short every grace period and clean-up step. It may be nil.
	Hurry <-chan struct{}
	// Stdin gives the rows of `--each -`. Interrupt, which may be nil, ends the wait for the first of them.
	Stdin     io.Reader
	Interrupt context.Context
	// PublicBudget returns the cap that the runs of strangers share. It may be nil, and so may its result.
	PublicBudget func() (*llm.SharedBudget, error)
	// HowToAnswer returns the link or the command that answers a run's gate, for a notification. It may be nil.
	HowToAnswer func(run string, q executor.Question) string

	// Dial, if set, lets runs send scripts to workers.
	Dial Dial

	secrets   atomic.Pointer[secret.Set] // of the environment that was read last
	queues    queues
	models    llm.Pool
	documents document.Reader
	engines   function.Engines
	connect   sync.Once
	transport *http.Transport
}

// Close closes idle connections and stops the engines of functions, once the last run has ended.
func (r *Runner) Close() {
	r.models.Close()
	r.queues.close()
	r.engines.Close()
	if r.transport != nil {
		r.transport.CloseIdleConnections()
	}
}

func (r *Runner) httpClient() *http.Client {
	r.connect.Do(func() {
		r.transport = http.DefaultTransport.(*http.Transport).Clone()
		// The default of two would make a wide run open a connection for nearly every request.
		r.transport.MaxIdleConns, r.transport.MaxIdleConnsPerHost = 0, 1024
	})
	return &http.Client{Transport: r.transport}
}

func (r *Runner) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.WorkDir, path)
}

// Workflow is a file that has been loaded and checked. It is immutable, and may serve many runs.
type Workflow struct {
	Bundle *parser.Bundle
	Plan   *plan.Plan // nil if the file has no usable shape
	Faults diag.List  // sorted
}

// Load reads and checks a workflow. The error is for a file that cannot be read.
func Load(path string) (*Workflow, error) {
	loaded, err := parser.Load(path)
	if err != nil {
		return nil, err
	}
	return Check(loaded), nil
}

// Check plans a workflow that the parser has loaded.
func Check(loaded *parser.Loaded) *Workflow {
	w := &Workflow{Bundle: loaded.Bundle}
	var faults diag.List
	if loaded.Workflow != nil {
		w.Plan, faults = plan.Build(loaded.Workflow)
	}
	w.Faults = append(faults, loaded.Faults...).Sorted()
	return w
}
