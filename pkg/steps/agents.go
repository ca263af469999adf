package steps

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/llm"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// inlineName is what messages call an agent that a step defines itself.
const inlineName = "orchestrator"

// agents is what every kind that calls agents shares. A kind that reports its agents in Uses needs
// no check and no fingerprint of its own for them.
type agents struct {
	runtime     agent.Runtime
	definitions sync.Map // of *workflow.Agent to *agent.Definition
}

// ask has a declared agent answer a question.
func (st *Steps) ask(ctx context.Context, s *executor.Scope, name string, q agent.Question) (string, error) {
	declared, _ := s.Workflow().Agents.Get(name) // the plan has refused unknown agents
	return st.askAgent(ctx, s, name, declared, q)
}

// askAgent is ask for any agent, such as one that the step defines itself, under inlineName.
func (st *Steps) askAgent(ctx context.Context, s *executor.Scope, name string, declared *workflow.Agent, q agent.Question) (string, error) {
	definition := st.define(s.Workflow(), name, declared)
	place, err := st.place(s, !definition.SessionStrategy.Blank())
	if err != nil {
		return "", err
	}
	bound, err := st.agents.runtime.Agent(definition, s, place)
	if err != nil {
		return "", err
	}
	if definition.AgentType().External() { // another program, which need not report its tool calls
		s.Observe()
	}
	if bases := basesOf(s); bases.serve(definition) {
		bound.Tools = append(bound.Tools, st.searchTool(s, bases))
	}
	if err := st.attach(ctx, s, &q); err != nil {
		return "", err
	}
	answer, err := bound.Ask(ctx, q)
	return answer, finalIfHalted(err)
}

// finalIfHalted spares a provider that has turned the run away the step's retries. They would
// not help a recording that no longer fits either.
func finalIfHalted(err error) error {
	_, drifted := errors.AsType[*llm.Drift](err)
	if _, halted := errors.AsType[*llm.Halt](err); halted || drifted {
		return &executor.Permanent{Err: err}
	}
	return err
}

// turn is a call on one of the several agents of a step.
type turn struct {
	agent  string
	number int // among the step's turns, from 0
	own    int // among this agent's
}

// takeTurn shows the question below the step, as STEP/1.AGENT. A replies file knows it as STEP:AGENT.
func (st *Steps) takeTurn(ctx context.Context, s *executor.Scope, t turn, q agent.Question) (string, error) {
	q.Path, q.Suffix = event.Item(s.Path, t.own), ":"+t.agent
	return s.Turn(ctx, strconv.Itoa(t.number+1)+"."+t.agent, func(ctx context.Context, part *executor.Scope) (string, error) {
		part.Input(q.Prompt)
		return st.ask(ctx, part, t.agent, q)
	})
}

func (st *Steps) define(w *workflow.Workflow, name string, declared *workflow.Agent) *agent.Definition {
	known, ok := st.agents.definitions.Load(declared)
	if !ok {
		known, _ = st.agents.definitions.LoadOrStore(declared, agent.Define(name, declared, w.Agents))
	}
	return known.(*agent.Definition)
}

func (st *Steps) place(s *executor.Scope, session bool) (place agent.Place, err error) {
	w := s.Workflow()
	place = agent.Place{Path: s.Path, OutputDir: st.outputPath(s), FileDir: w.Dir, Isolated: w.Isolated(), Workflow: w.Name,
		SessionDir: filepath.Join(st.StateDir, "sessions"), Conversation: st.Conversation, Execution: s.Origin()}
	if w.Isolated() && w.Isolation.Has("shared_history_dir") {
		place.SessionDir = st.expand(s, w.Isolation.SharedHistoryDir)
	}
	if caller := s.Caller(); caller != nil {
		place.Execution = caller.Path
	}
	if session || st.Models.Caches() {
		place.Apart = itemsApart(s)
	}
	if w.Isolated() {
		// CleanUp spares only the folders that it knows of.
		if _, err := st.outputDir(s); err != nil {
			return place, err
		}
	}
	place.WorkDir, err = st.workDir(s)
	return place, err
}

// itemsApart returns the paths of the items around a scope that run beside their siblings, outermost first.
func itemsApart(s *executor.Scope) (items []string) {
	var steps []string // the endings of the paths of the steps whose items do
	for scope := s; scope != nil; scope = scope.Caller() {
		for n := scope.Node; n != nil; n = n.Plan.Outer {
			if step := n.Step; n.Uses.Isolated || step.Parallel != nil || step.Iterate != nil && step.Iterate.Parallel {
				steps = append(steps, event.Child("", n.Name))
			}
		}
	}
	for path := s.Path; path != ""; path = event.Parent(path) {
		if path[len(event.Parent(path))] != '[' {
			continue
		}
		owner := path
		for owner != "" && owner[len(event.Parent(owner))] == '[' {
			owner = event.Parent(owner)
		}
		// An item with no step above it is a batch's row.
		if owner == "" || slices.Contains(steps, strings.TrimPrefix(owner[len(event.Parent(owner)):], "/")) {
			items = append(items, path)
		}
	}
	slices.Reverse(items)
	return items
}

// CheckReplies reports a name in --replies that is no step with a model, nor a step around one.
func CheckReplies(p *plan.Plan, replies *llm.Replies) error {
	if replies == nil {
		return nil
	}
	var names []string
	p.Walk(func(n *plan.Node) {
		if len(n.Uses.Agents)+len(n.Uses.Inline)+len(n.Bodies) > 0 || n.Child != nil {
			names = append(names, n.Name)
		}
		for _, suffix := range replySuffixes(n.Step) {
			names = append(names, n.Name+suffix)
		}
	})
	return replies.Check(names)
}

// replySuffixes returns what may follow a step's name in a replies file.
func replySuffixes(step *workflow.Step) (suffixes []string) {
	var participants []workflow.Name
	if chat := step.GroupChat; chat != nil {
		participants, suffixes = chat.Participants, []string{summarySuffix}
	} else if team := step.AgentBased; team != nil {
		participants = team.Participants
	}
	for _, name := range participants {
		suffixes = append(suffixes, ":"+name.Text)
	}
	if step.Repeat != nil && !step.Repeat.EvaluateAgent.Blank() {
		suffixes = append(suffixes, workflow.VerdictSuffix)
	}
	return suffixes
}

// checkAgents describes the agents of a step and their models, or reports one that could not be
// called. variables are the start values of the step's workflow, as far as they are known.
func (st *Steps) checkAgents(n *plan.Node, variables map[string]string) (string, error) {
	if len(n.Uses.Agents)+len(n.Uses.Inline) == 0 {
		return "", nil
	}
	w := n.Plan.Workflow
	var b strings.Builder
	check := func(name string, declared *workflow.Agent) error {
		models, err := st.agents.runtime.Check(st.define(w, name, declared), st.renderEarly(n, variables))
		workflow.Digest(&b, declared, "description", "translations")
		b.WriteString(models)
		return err
	}
	for _, name := range n.Uses.Agents {
		if declared, _ := w.Agents.Get(name.Text); !slices.ContainsFunc(n.Uses.Inline, func(a *workflow.Agent) bool { return a.Agent.Pos == name.Pos }) {
			if err := check(name.Text, declared); err != nil {
				return "", err
			}
		} else {
			workflow.Digest(&b, declared, "description", "translations") // it is only started from, and may lack a model
		}
	}
	for _, declared := range n.Uses.Inline {
		if err := check(inlineName, declared); err != nil {
			return "", err
		}
	}
	return b.String(), nil
}

// renderEarly expands what is known before the run: the environment, and start values that no step changes.
func (st *Steps) renderEarly(n *plan.Node, variables map[string]string) agent.Render {
	return func(t workflow.Template) (string, error) {
		return t.Expand(func(ref *template.Ref) (string, error) {
			if ref.Source == template.Env || ref.Source == template.Secret {
				value, _ := st.LookupEnv(ref.Name)
				return value, nil
			}
			read, _ := n.Read(ref.Name)
			settled := read.From == nil && n.Plan.Outer == nil && !n.Plan.Open && !slices.Contains(n.Uses.Locals, ref.Name)
			if value := variables[ref.Name]; ref.Source == template.Variable && settled && value != "" {
				return value, nil
			}
			return "", agent.ErrLater
		})
	}
}
