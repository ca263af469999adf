package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow"
)

// plannedStep is a step as --dry-run shows it.
type plannedStep struct {
	Step      string        `json:"step"`
	Kind      string        `json:"kind"`
	Agents    []string      `json:"agents,omitempty"`
	After     []plannedEdge `json:"after,omitempty"`
	RunWhen   string        `json:"run_when,omitempty"`
	Condition string        `json:"condition,omitempty"`
	Approval  bool          `json:"approval,omitempty"`
	Skipped   bool          `json:"skipped,omitempty"` // the trigger does not reach it
	Steps     []plannedStep `json:"steps,omitempty"`
}

type plannedEdge struct {
	Step    string `json:"step"`
	Why     string `json:"why"`
	Implied bool   `json:"implied,omitempty"`
}

// dryRun prints the plan. What a real run would lack, such as a key, is only a warning here.
func (w *watcher) dryRun(request runner.Request) error {
	rehearsal, err := w.runner.Rehearse(request)
	if err != nil {
		return w.notStarted(err)
	}
	if rehearsal.Rows != nil {
		w.showSurvey(rehearsal.Rows, request.Sample)
	}
	lacks := rehearsal.Fault
	if _, invalid := errors.AsType[*runner.Invalid](lacks); invalid {
		return lacks
	}
	p := request.Workflow.Plan
	trigger, err := runner.FindTrigger(p.Workflow, request.Trigger)
	if err != nil {
		return err
	}
	if err := terminal.Diagnostics(w.Stderr, request.Workflow.FaultsGiven(rehearsal.Given), "text"); err != nil {
		return err
	}
	if lacks != nil {
		w.say("warning: a real run would not start:\n  %s", strings.ReplaceAll(lacks.Error(), "\n", "\n  "))
	}
	steps := planned(p, p.Enter(trigger))
	if !w.json {
		var text strings.Builder
		writePlan(&text, steps, "")
		return terminal.PrintResult(w.Stdout, w.Stderr, text.String(), w.getenv)
	}
	text, err := jsontext.Marshal(struct {
		Workflow string        `json:"workflow"`
		Steps    []plannedStep `json:"steps"`
	}{p.Workflow.Name, steps})
	if err != nil {
		return err
	}
	return w.view.PrintJSON(w.Stdout, text+"\n")
}

func planned(p *plan.Plan, entry plan.Entry) (steps []plannedStep) {
	for _, n := range p.Order {
		step := plannedStep{Step: n.Name, Kind: n.Step.KindName, Agents: slices.Compact(workflow.Texts(n.Uses.Agents)),
			Approval: n.Step.Gated(), Skipped: entry.Excluded[n]}
		if n.RunWhen != workflow.AnySucceeded {
			step.RunWhen = string(n.RunWhen)
		}
		if c := n.Step.Condition; c != nil {
			step.Condition = c.Text
		}
		for _, e := range n.In {
			step.After = append(step.After, plannedEdge{e.From.Name, why(e), e.Kind&(plan.Depends|plan.Chooses) == 0})
		}
		for _, body := range n.Bodies {
			step.Steps = append(step.Steps, planned(body, plan.Entry{})...)
		}
		steps = append(steps, step)
	}
	return steps
}

func why(e plan.Edge) string {
	var reasons []string
	for _, reason := range []struct {
		kind plan.EdgeKind
		text string
	}{
		{plan.Depends, "depends_on"}, {plan.OnSuccess, "chosen on success"}, {plan.OnFailure, "chosen on failure"},
		{plan.Route, "chosen as a route"}, {plan.Rollback, "as its rollback"}, {plan.ReadsOutput, "reads its output"},
		{plan.ReadsStatus, "reads how it ended"}, {plan.ReadsVariable, "reads the variable " + e.Why},
	} {
		if e.Kind&reason.kind != 0 {
			reasons = append(reasons, reason.text)
		}
	}
	if reasons == nil {
		return "keeps the order: " + e.Why
	}
	return strings.Join(reasons, ", ")
}

func writePlan(b *strings.Builder, steps []plannedStep, indent string) {
	line := func(wanted bool, format string, args ...any) {
		if wanted {
			b.WriteString(indent + terminal.Clean(fmt.Sprintf(format, args...)) + "\n")
		}
	}
	for _, s := range steps {
		line(true, "%s (%s)", s.Step, strings.TrimSpace(s.Kind+" "+strings.Join(s.Agents, ", ")))
		line(s.Skipped, "  skipped: the trigger does not reach it")
		for _, e := range s.After {
			line(!e.Implied, "  after %s: %s", e.Step, e.Why)
			line(e.Implied, "  after %s: %s (implied)", e.Step, e.Why)
		}
		line(s.RunWhen != "", "  run_when %s", s.RunWhen)
		line(s.Condition != "", "  if %s", s.Condition)
		line(s.Approval, "  needs approval")
		writePlan(b, s.Steps, indent+"    ")
	}
}
