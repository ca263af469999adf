package suite

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// keptFor is how long the record of a failed case stays.
const keptFor = 7 * 24 * time.Hour

// StateDir returns where tests keep their records: apart, so that the latest run is never a test's.
func StateDir(stateDir string) string { return filepath.Join(stateDir, "tests") }

// Options are the settings of a run of tests.
type Options struct {
	Environ  []string
	StateDir string         // that of real runs
	Jobs     int            // cases at once
	Only     *regexp.Regexp // the names of the cases to run; nil for all
	Hurry    <-chan struct{}
}

// Result is how a case went, or a file that could not be run.
type Result struct {
	File     string
	Name     string // empty for a file
	Line     int
	Failures diag.List
	Run      string // the record that a failed case has left, if any
	Duration time.Duration

	reached []*plan.Node
}

// Passed reports whether all was as expected.
func (r *Result) Passed() bool { return len(r.Failures) == 0 }

// ErrNoCase says that Options.Only matches no name.
var ErrNoCase = errors.New("no case has a name that matches")

// Run runs the cases of the files, and shows each result in the files' order.
func Run(ctx context.Context, files []*File, o Options, show func(*Result) error) (*Report, error) {
	report := &Report{}
	var cases []*testCase
	for _, f := range files {
		if f.broken() {
			report.Results = append(report.Results, &Result{File: f.Source.Name, Line: 1, Failures: f.Faults})
			continue
		}
		for _, c := range f.cases {
			if o.Only == nil || o.Only.MatchString(c.Name.Text) {
				cases = append(cases, c)
			}
		}
	}
	if len(cases)+len(report.Results) == 0 {
		return nil, ErrNoCase
	}
	for _, broken := range report.Results {
		if err := show(broken); err != nil {
			return nil, err
		}
	}
	s, err := newSession(o)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	err = ordered.Map(ctx, slices.Values(cases), o.Jobs,
		func(ctx context.Context, _ int, c *testCase) (*Result, error) { return s.run(ctx, c) },
		func(_ int, result *Result) error {
			report.Results = append(report.Results, result)
			return show(result)
		})
	report.Duration, report.Unreached = time.Since(started), unreached(cases, report.Results)
	return report, err
}

// session is what the cases share.
type session struct {
	Options
	records string // absolute
	slots   executor.Slots
}

func newSession(o Options) (*session, error) {
	records, err := filepath.Abs(StateDir(o.StateDir))
	if err = cmp.Or(err, store.MakeFolder(o.StateDir)); err != nil {
		return nil, err
	}
	old, _ := store.List(records) // what cannot be tidied does no harm
	for _, record := range old {
		if !record.Started.IsZero() && time.Since(record.Started) > keptFor {
			_ = record.Remove()
		}
	}
	o.Environ = slices.DeleteFunc(slices.Clone(o.Environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return provider.IsKeyVar(name) || secret.Named(name)
	})
	return &session{Options: o, records: records, slots: runner.NewSlots(0)}, nil
}

// run returns an error only if the tests are interrupted, or cannot go on.
func (s *session) run(ctx context.Context, c *testCase) (*Result, error) {
	started := time.Now()
	dir, err := filepath.Abs(filepath.Dir(c.file.Source.Name))
	if err != nil {
		return nil, err
	}
	// With no Dial, no step goes to a worker.
	r := &runner.Runner{Environ: c.environ(s.Environ), WorkDir: dir, StateDir: s.records, Slots: s.slots, Hurry: s.Hurry, Interrupt: ctx}
	defer r.Close()
	result := &Result{File: c.file.Source.Name, Name: c.Name.Text, Line: int(c.Name.Pos.Line)}
	v := &verdict{testCase: c, trace: newTrace(c.file.steps), script: c.replies.ForTest(), r: diag.Reporter{Source: c.file.Source, List: &result.Failures}}
	run, err := r.Prepare(runner.Request{Workflow: c.file.workflow, Settings: c.settings(), Script: v.script, People: runner.People{Approver: c.approver(&v.answered)}})
	if err != nil {
		v.r.Errorf(c.Name.Pos, codeNotStarted, "the run cannot start: %v", err).Fix("a case gives variables under vars, and the environment under env")
		return result, context.Cause(ctx)
	}
	if err := run.Execute(ctx, v.apply); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	v.judge(run.UnusedStubs())
	result.Run, result.Duration, result.reached = run.ID, time.Since(started), v.reached()
	if record, err := store.Get(s.records, run.ID); err == nil && result.Passed() {
		result.Run = ""
		_ = record.Remove() // if it stays, a later run of tests removes it
	}
	return result, nil
}

// environ gives each secret that the workflow names a stand-in, so that a case needs no real one and uses none.
func (c *testCase) environ(inherited []string) []string {
	all := slices.Clone(inherited)
	set := func(name, value string) {
		all = slices.DeleteFunc(all, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		all = append(all, name+"="+value)
	}
	seen := map[*plan.Names]bool{}
	for _, s := range c.file.steps.all {
		if names := s.node.Plan.Names; !seen[names] {
			seen[names] = true
			for _, name := range names.Secrets {
				set(name.Text, "test-secret-"+name.Text)
			}
		}
	}
	for _, entry := range c.Env {
		set(entry.Key.Text, entry.Value)
	}
	return all
}

func (c *testCase) settings() runner.Settings {
	s := runner.Settings{Test: true, Mock: true, Trigger: c.Trigger.Text, Allow: workflow.Texts(c.Allow),
		Variables: map[string]string{}, Stubs: map[string]runner.Stub{}}
	for _, v := range c.Vars {
		s.Variables[v.Key.Text] = v.Value.String()
	}
	for _, stub := range c.Stubs {
		if len(c.file.steps.matches(stub.Key.Text)) > 0 {
			s.Stubs[stub.Key.Text] = runner.Stub{Output: stub.Value.Output.String(), Error: stub.Value.Error}
		}
	}
	return s
}

// approver answers the gates that the case names, and notes the names that it has used. A name with
// an item's index holds before one without.
func (c *testCase) approver(answered *sync.Map) executor.Approver {
	return func(_ context.Context, q executor.Question) (*event.Decision, error) {
		var decision *event.Decision
		var best workflow.Name
		for i, name := range slices.Concat(c.Approve, c.Reject) {
			if c.file.steps.means(name.Text, q.Path) && (decision == nil || c.file.steps.picksItem(name.Text)) {
				best, decision = name, &event.Decision{Approved: i < len(c.Approve)}
			}
		}
		answered.Store(best, true)
		return decision, nil
	}
}
