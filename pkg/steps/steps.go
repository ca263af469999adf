// Package steps runs each kind of step. A kind has a file of its own, and a line in kindOf.
package steps

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"braidrun/pkg/agent/tools"
	"braidrun/pkg/executor"
	"braidrun/pkg/llm"
	"braidrun/pkg/plan"
	"braidrun/pkg/proc"
	"braidrun/pkg/secret"
	"braidrun/pkg/workflow"
)

// Config is what the steps of one run share. The paths are absolute.
type Config struct {
	WorkDir   string // where braidrun was started
	StateDir  string
	Environ   []string
	LookupEnv func(name string) (string, bool)
	Secrets   *secret.Set
	Procs     *proc.Supervisor
	HTTP      *http.Client

	Models   *llm.Client
	Replies  *llm.Replies  // nil without --replies
	Recorder *llm.Recorder // nil without --record
	Tools    *tools.Host
	Recorded bool // the run keeps a record
}

// Steps runs the steps of one run. It implements executor.Steps.
type Steps struct {
	Config
	// RunID and RunDir are set by Begin. RunDir is the record's folder, or a temporary one.
	RunID, RunDir string

	folders folders
}

// New returns the steps of a run that has not begun.
func New(c Config) *Steps { return &Steps{Config: c} }

// Begin names the run, once Check has passed.
func (st *Steps) Begin(id, dir string) { st.RunID, st.RunDir = id, dir }

// kind is one kind of step. Only run is required.
type kind struct {
	run func(*Steps, context.Context, *executor.Scope) (string, error)
	// check reports, before the run starts, what would keep the step from running.
	check func(*Steps, *plan.Node) error
	// fingerprint is the kind's share of executor.Steps.Fingerprint.
	fingerprint func(*Steps, *plan.Node) string
}

func kindOf(step *workflow.Step) kind {
	switch step.Kind.(type) {
	case *workflow.Set:
		return kind{run: (*Steps).runSet}
	}
	return kind{}
}

// Run implements executor.Steps.
func (st *Steps) Run(ctx context.Context, s *executor.Scope) (string, error) {
	return kindOf(s.Node.Step).run(st, ctx, s)
}

// Judge implements executor.Steps.
func (st *Steps) Judge(context.Context, *executor.Scope, string) (string, error) {
	return "", errors.New("evaluate_agent cannot be run")
}

// Fingerprint implements executor.Steps.
func (st *Steps) Fingerprint(n *plan.Node) string {
	if fingerprint := kindOf(n.Step).fingerprint; fingerprint != nil {
		return fingerprint(st, n)
	}
	return ""
}

// Check reports all that would keep a plan from running, each cause once. variables are the start
// values. It costs no money and starts no process.
func (st *Steps) Check(p *plan.Plan, variables map[string]string) error {
	var faults []error
	var causes []string
	p.Walk(func(n *plan.Node) {
		if err := st.checkStep(n); err != nil && len(causes) < maxFaults && !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
			faults = append(faults, fmt.Errorf("%s:%d: step %s: %w", n.Plan.Workflow.Source.Name, n.Step.Name.Pos.Line, n.Name, err))
		}
	})
	return errors.Join(faults...)
}

const maxFaults = 20

func (st *Steps) checkStep(n *plan.Node) error {
	if len(n.Uses.Hosted) > 0 {
		return fmt.Errorf("%s needs the hosted Braidrun service, so it cannot run here", n.Uses.Hosted[0].Text)
	}
	switch k := kindOf(n.Step); {
	case k.run == nil:
		return fmt.Errorf("a %s step cannot be run", n.Step.KindName)
	case k.check != nil:
		return k.check(st, n)
	}
	return nil
}
