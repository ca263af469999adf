// Package steps runs each kind of step. A kind has a file of its own, and a line in kindOf.
package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/outbound"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/steps/function"
	"braidrun/pkg/steps/script/remote"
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
	Documents *document.Reader
	// Interrupt, which may be nil, ends the reading of documents before the run starts.
	Interrupt context.Context
	Engines   *function.Engines
	HTTP      *http.Client // held to Outbound
	Outbound  outbound.Policy
	Workers   *remote.Caller // nil if every script runs here

	Models   *llm.Client
	Replies  *llm.Replies  // nil without --replies
	Recorder *llm.Recorder // nil without --record
	Tools    *tools.Host
	Recorded bool // the run keeps a record
	// Settled has the steps that will not start again, whose needs Check does not report.
	Settled map[*plan.Node]bool

	Trigger      *workflow.Trigger // nil if the workflow has none
	Served       bool              // a server started the run, so the trigger's variables are a caller's
	Uploaded     []string          // those of them whose path the server chose
	Conversation string            // see agent.Place
}

// Steps runs the steps of one run. It implements executor.Steps.
type Steps struct {
	Config
	// RunID and RunDir are set by Begin. RunDir is the record's folder, or a temporary one.
	RunID, RunDir string

	folders    folders
	scripts    scripts
	agents     agents
	searches   searches
	resolved   sync.Map // the paths that file variables have resolved to
	unreadable sync.Map // of such a path to the error that kept its text from being read
	functions  sync.Map // of *plan.Node to *function.Function
	schemas    sync.Map // of a schema's text to *jsoncheck.Schema
}

// New returns the steps of a run that has not begun.
func New(c Config) *Steps {
	return &Steps{Config: c, agents: agents{runtime: agent.Runtime{Client: c.Models, Host: c.Tools, Recorder: c.Recorder}}}
}

// UploadsFolder holds, in a run's folder, the files that a server's caller sent.
const UploadsFolder = "uploads"

// Begin names the run, once Check has passed.
func (st *Steps) Begin(id, dir string) {
	st.RunID, st.RunDir = id, dir
	if len(st.Uploaded) > 0 {
		st.Tools.Uploads = filepath.Join(dir, UploadsFolder)
	}
	st.agents.runtime.RunID, st.agents.runtime.RunDir = id, dir
}

// kind is one kind of step. Only run is required.
type kind struct {
	run func(*Steps, context.Context, *executor.Scope) (string, error)
	// check reports, before the run starts, what would keep the step from running.
	check func(*Steps, *plan.Node) error
	// fingerprint is the kind's share of Steps.Fingerprints.
	fingerprint func(*Steps, *plan.Node) string
	// observes is set if the kind may read files or servers by itself: see Scope.Observe.
	observes bool
	// requests is set if the kind cannot go on without each request that it makes.
	requests bool
}

func kindOf(step *workflow.Step) kind {
	switch step.Kind.(type) {
	case *workflow.Prompt:
		return kind{run: (*Steps).runAgent}
	case *workflow.Classifier:
		return kind{run: (*Steps).runClassifier}
	case *workflow.Router:
		return kind{run: (*Steps).runRouter}
	case *workflow.Evaluator:
		return kind{run: (*Steps).runEvaluator}
	case *workflow.GroupChat:
		return kind{run: (*Steps).runGroupChat}
	case *workflow.AgentBased:
		return kind{run: (*Steps).runAgentBased}
	case *workflow.Knowledge:
		return kind{run: (*Steps).runKnowledge, observes: true}
	case *workflow.Code:
		return kind{run: (*Steps).runCode, check: (*Steps).checkCode, fingerprint: (*Steps).codeFingerprint, observes: true}
	case *workflow.Function:
		return kind{run: (*Steps).runFunction, requests: true}
	case *workflow.API:
		return kind{run: (*Steps).runAPI, observes: true, requests: true}
	case *workflow.Switch:
		return kind{run: (*Steps).runSwitch}
	case *workflow.Loop:
		return kind{run: (*Steps).runLoop}
	case *workflow.Wait:
		return kind{run: (*Steps).runWait}
	case *workflow.Response:
		return kind{run: (*Steps).runResponse}
	case *workflow.StateMachine:
		return kind{run: (*Steps).runStateMachine}
	case *workflow.SubWorkflow:
		return kind{run: (*Steps).runSubWorkflow, observes: true}
	case *workflow.Fail:
		return kind{run: (*Steps).runFail}
	case *workflow.Set:
		return kind{run: (*Steps).runSet}
	}
	return kind{}
}

// Run implements executor.Steps.
func (st *Steps) Run(ctx context.Context, s *executor.Scope) (string, error) {
	k := kindOf(s.Node.Step)
	if k.observes {
		s.Observe()
	}
	if stub, ok := s.Stub(); ok {
		k.run = func(*Steps, context.Context, *executor.Scope) (string, error) { return st.runStub(s, stub) }
	}
	output, err := st.runOrSkip(ctx, s, k)
	if err == nil && s.Node.Step.Structured != nil {
		return st.structure(s, output)
	}
	return output, err
}

// Check reports all that would keep a plan from running, each cause once. variables are the start
// values. It costs no money and starts no process.
func (st *Steps) Check(p *plan.Plan, variables map[string]string) error {
	faults := []error{CheckReplies(p, st.Replies)}
	var causes []string
	report := func(n *plan.Node, err error) {
		if err != nil && !st.Settled[n] && len(causes) < maxFaults && !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
			faults = append(faults, fmt.Errorf("%s:%d: step %s: %w", n.Plan.Workflow.Source.Name, n.Step.Name.Pos.Line, n.Name, err))
		}
	}
	p.Walk(func(n *plan.Node) {
		_, err := st.checkAgents(n, startValues(p, n, variables))
		report(n, cmp.Or(st.checkStep(n), err))
	})
	st.checkSearches(p, func(n *plan.Node, _ string, err error) { report(n, err) })
	return errors.Join(faults...)
}

const maxFaults = 20

// startValues returns the variables that a step's workflow is known to start with. A child's are
// not known, as they come from its caller.
func startValues(top *plan.Plan, n *plan.Node, variables map[string]string) map[string]string {
	if n.Plan.Workflow != top.Workflow {
		return nil
	}
	return variables
}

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
