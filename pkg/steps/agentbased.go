package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

const (
	workersAtOnce = 5
	// mostRefusals is how many of the orchestrator's replies may ask for more than max_steps allows.
	mostRefusals = 3
)

// team is an agent_based step under way. The orchestrator's calls run one at a time, so that its
// variables and the numbers of its delegations are the same at every -j and in a resume.
type team struct {
	*workflow.AgentBased
	steps *Steps
	scope *executor.Scope

	tokens    atomic.Int64
	delegated int
	byWorker  map[string]int
	refused   map[string]bool // the replies that asked for too much
}

// runAgentBased gives the orchestrator's summary, or else its last reply.
func (st *Steps) runAgentBased(ctx context.Context, s *executor.Scope) (string, error) {
	t := &team{AgentBased: s.Node.Step.AgentBased, steps: st, scope: s, byWorker: map[string]int{}, refused: map[string]bool{}}
	goal, err := s.Render(t.Goal)
	if err != nil {
		return "", err
	}
	s.Input(goal)
	warnIfBlank(s, goal)
	q, err := st.forOutput(s, goal)
	if err != nil {
		return "", err
	}
	q.Instructions = agent.Paragraphs("You lead a team. Reach the goal by delegating tasks to these participants:", t.roster(),
		fmt.Sprintf("A participant sees only the task that you give it, so put in all that it needs. You may delegate %d tasks at most. "+
			"When the goal is reached, call complete with the result.", t.MaxSteps))
	q.Tools, q.InOrder, q.Spend = t.tools(), true, t.spend
	return executor.Within(ctx, time.Duration(min(t.TimeoutSeconds, 1<<31-1))*time.Second, func(ctx context.Context) (string, error) {
		return st.askAgent(ctx, s, inlineName, t.Orchestrator, q)
	})
}

// spend counts recorded calls too, so neither a retry nor a resume gets the budget a second time.
func (t *team) spend(used event.Usage) error {
	if total := t.tokens.Add(used.Input + used.Output); t.BudgetTokens > 0 && total > t.BudgetTokens {
		return &executor.Permanent{Err: fmt.Errorf("%d tokens are spent, which passes budget_tokens (%d); raise that, or narrow the goal", total, t.BudgetTokens)}
	}
	return nil
}

func (t *team) roster() string {
	w := t.scope.Workflow()
	lines := make([]string, len(t.Participants))
	for i, name := range t.Participants {
		declared, _ := w.Agents.Get(name.Text)
		d := t.steps.define(w, name.Text, declared)
		// The prompt as written: what its references hold is for that agent's model alone.
		role := fmt.Sprintf("%.150s", strings.Join(strings.Fields(d.SystemPrompt.Source), " "))
		about := slices.DeleteFunc([]string{d.Preset, d.Purpose, role}, func(text string) bool { return text == "" })
		lines[i] = entry(name.Text, strings.Join(about, "; "))
	}
	return strings.Join(lines, "\n")
}

type (
	delegation struct {
		Agent string `json:"agentName" jsonschema:"The participant"`
		Task  string `json:"task" jsonschema:"All that it needs to know, and what it should return"`
	}
	delegations struct {
		Agents []string `json:"agentNames" jsonschema:"The participant for each task; one may be named several times"`
		Tasks  []string `json:"tasks" jsonschema:"A task for each name, or one task for them all"`
	}
	variableName struct {
		Key string `json:"key" jsonschema:"The variable's name"`
	}
	assignment struct {
		Key   string `json:"key" jsonschema:"The variable's name"`
		Value string `json:"value"`
	}
	completion struct {
		Summary string `json:"summary" jsonschema:"The whole result"`
	}
)

// tools keeps the reference engine's names, which orchestrators' prompts mention.
func (t *team) tools() []tools.Tool {
	return []tools.Tool{
		tools.New("delegateTask", "Have one participant do a task, and get its answer. For tasks that can run at once, use delegateParallel.", t.delegateOne),
		tools.New("delegateParallel", "Have participants do several tasks at once, and get all their answers.", t.delegateMany),
		tools.New("getParticipantInfo", "List the participants, and how many tasks may still be delegated.", func(context.Context, struct{}) (string, error) {
			return fmt.Sprintf("%s\n\nTasks left: %d", t.roster(), t.MaxSteps-t.delegated), nil
		}),
		tools.New("getVariable", "Read a variable of the workflow.", t.getVariable),
		tools.New("setVariable", "Set a variable for the later steps of the workflow.", t.setVariable),
		tools.New("complete", "End the work and give its result.", func(_ context.Context, args completion) (string, error) {
			return "", agent.Finish(args.Summary)
		}),
	}
}

func (t *team) delegateOne(ctx context.Context, d delegation) (string, error) {
	answers, err := t.delegate(ctx, []delegation{d})
	return strings.Join(answers, ""), err
}

func (t *team) delegateMany(ctx context.Context, args delegations) (string, error) {
	if len(args.Agents) == 0 || len(args.Tasks) != 1 && len(args.Tasks) != len(args.Agents) {
		return "", fmt.Errorf("there are %d names and %d tasks; give a task for each name, or one for them all", len(args.Agents), len(args.Tasks))
	}
	all := make([]delegation, len(args.Agents))
	for i, name := range args.Agents {
		all[i] = delegation{name, args.Tasks[min(i, len(args.Tasks)-1)]}
	}
	answers, err := t.delegate(ctx, all)
	for i, answer := range answers {
		answers[i] = all[i].Agent + ": " + answer
	}
	return strings.Join(answers, "\n---\n"), err
}

// delegate runs all of the tasks or none. A worker that fails, fails the step: the orchestrator
// would otherwise write a result around the gap, and it would pass for success.
func (t *team) delegate(ctx context.Context, all []delegation) (answers []string, err error) {
	if err := t.admit(ctx, all); err != nil {
		return nil, err
	}
	turns := make([]turn, len(all))
	for i, d := range all {
		turns[i] = turn{agent: d.Agent, number: t.delegated, own: t.byWorker[d.Agent]}
		t.delegated++
		t.byWorker[d.Agent]++
	}
	// A pause leaves the other workers to finish the calls that are being paid for.
	pauses := make([]error, len(all))
	err = ordered.Map(ctx, slices.Values(all), workersAtOnce, func(ctx context.Context, i int, d delegation) (string, error) {
		answer, err := t.steps.takeTurn(ctx, t.scope, turns[i], agent.Question{Prompt: d.Task, Spend: t.spend})
		if _, paused := errors.AsType[*event.Pause](err); paused {
			pauses[i], err = err, nil
		} else if err != nil {
			err = fmt.Errorf("task %d, for %s: %w", turns[i].number+1, d.Agent, err)
		}
		return answer, err
	}, func(_ int, answer string) error {
		answers = append(answers, answer)
		return nil
	})
	if err = cmp.Or(err, cmp.Or(pauses...)); err != nil {
		return nil, agent.Abort(err)
	}
	return answers, nil
}

// admit returns, for the orchestrator to read, why the tasks cannot be delegated.
func (t *team) admit(ctx context.Context, all []delegation) error {
	names := workflow.Texts(t.Participants)
	for _, d := range all {
		if !slices.Contains(names, d.Agent) {
			return fmt.Errorf("%q is not a participant; they are %s", d.Agent, strings.Join(names, ", "))
		}
		if strings.TrimSpace(d.Task) == "" {
			return fmt.Errorf("the task for %s is empty", d.Agent)
		}
	}
	left := t.MaxSteps - t.delegated
	if len(all) <= left {
		return nil
	}
	if len(t.refused) == 0 {
		t.scope.Warn("the orchestrator asked for more than max_steps (%d) delegations, and was refused", t.MaxSteps)
	}
	reply, _, _ := strings.Cut(agent.CallKey(ctx), ".")
	t.refused[reply] = true
	if len(t.refused) == mostRefusals {
		t.scope.Forget() // replaying the same replies could only fail again
		return agent.Abort(fmt.Errorf("the orchestrator kept delegating past max_steps (%d); raise that, or narrow the goal", t.MaxSteps))
	}
	return fmt.Errorf("nothing was delegated: only %d more of the %d tasks allowed may be; when none is left, call complete with what you have", left, t.MaxSteps)
}

// getVariable masks secrets: the model chooses what to read, and no one has chosen to send it those.
func (t *team) getVariable(_ context.Context, args variableName) (string, error) {
	value, ok := t.scope.Var(args.Key)
	if !ok {
		return "", fmt.Errorf("the variable %q is not set", args.Key)
	}
	return t.steps.Secrets.Masked(value), nil
}

func (t *team) setVariable(_ context.Context, args assignment) (string, error) {
	if args.Key == "" || workflow.Word(args.Key) != strings.ReplaceAll(args.Key, "-", "_") {
		return "", fmt.Errorf("%q is not a variable's name; use letters, digits and _", args.Key)
	}
	if slices.Contains(workflow.Builtins(), args.Key) {
		return "", fmt.Errorf("%s is built in, and cannot be set", args.Key)
	}
	t.scope.SetVar(args.Key, args.Value)
	return args.Key + " is set", nil
}
