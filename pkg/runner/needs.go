package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// Invalid refuses a workflow for its faults.
type Invalid struct{ Faults diag.List }

func (e *Invalid) Error() string { return "the workflow is not valid" }

// FaultsGiven returns the workflow's faults, without the warnings about variables that are given.
func (w *Workflow) FaultsGiven(given map[string]string) diag.List {
	return slices.DeleteFunc(slices.Clone(w.Faults), func(d *diag.Diagnostic) bool {
		_, isGiven := given[d.Variable]
		return isGiven && d.Variable != ""
	})
}

// FindTrigger returns the trigger of that name, or with "" the default one, which may be nil.
func FindTrigger(w *workflow.Workflow, name string) (*workflow.Trigger, error) {
	if name == "" {
		return w.DefaultTrigger(), nil
	}
	var names []string
	for _, t := range w.Triggers {
		names = append(names, t.Name.Text)
		if t.Name.Text == name {
			return t, nil
		}
	}
	if names == nil {
		return nil, fmt.Errorf("--trigger %s: the workflow declares no triggers", name)
	}
	return nil, fmt.Errorf("no trigger is named %q; use one of %s", name, workflow.OneOf(names))
}

// unmet returns the variables that a run needs and is not given.
func unmet(p *plan.Plan, entry plan.Entry, given map[string]string) (needs []plan.Need) {
	told := map[string]bool{}
	for _, need := range p.Names.Needs {
		n := need.Node
		for n != nil && n.Plan.Outer != nil {
			n = n.Plan.Outer
		}
		if _, ok := given[need.Text]; ok || told[need.Text] || entry.Excluded[n] || readOnlyElsewhere(p, entry, need.Text) {
			continue
		}
		told[need.Text] = true
		needs = append(needs, need)
	}
	return needs
}

// readOnlyElsewhere reports whether all the steps that read a variable belong to other triggers.
func readOnlyElsewhere(p *plan.Plan, entry plan.Entry, name string) (found bool) {
	if len(entry.Excluded) == 0 {
		return false
	}
	for _, n := range p.Nodes {
		if _, reads := n.Read(name); reads && !entry.Excluded[n] {
			return false
		} else if reads {
			found = true
		}
	}
	return found
}

// missingVariables reports what unmet finds. rows is nil but for a batch.
func missingVariables(p *plan.Plan, entry plan.Entry, given map[string]string, rows *batch.Source) error {
	var faults []error
	for _, need := range unmet(p, entry, given) {
		remedy := "give it with --var " + need.Text + "=VALUE"
		if rows != nil {
			remedy = rows.Remedy(need.Text)
		}
		faults = append(faults, fmt.Errorf("%s:%d: the variable %q has no value; %s", p.Workflow.Source.Name, need.Pos.Line, need.Text, remedy))
	}
	return errors.Join(faults...)
}

// claimSecrets makes a secret of each {{secret:NAME}}, and reports those that are not set. An empty
// one counts as not set: that is what a CI system passes for a secret that it lacks.
func claimSecrets(p *plan.Plan, env *environment, done settled, hasWorkers bool) error {
	var faults []error
	seen, told := map[*plan.Names]bool{}, map[string]bool{}
	// A run does not need a webhook's secret, but its scripts inherit it.
	for _, t := range p.Workflow.Triggers {
		for _, ref := range t.Secret.Refs() {
			env.secrets.Add(ref.Name, env.get(ref.Name))
		}
	}
	p.Walk(func(n *plan.Node) {
		if seen[n.Plan.Names] {
			return
		}
		seen[n.Plan.Names] = true
		spared := done.secrets(n.Plan.Names)
		if hasWorkers {
			spareWorkersSecrets(spared, p, n.Plan.Names, done)
		}
		for _, name := range n.Plan.Names.Secrets {
			if value := env.get(name.Text); value != "" {
				env.secrets.Add(name.Text, value)
			} else if spared[name.Text] > 0 {
				spared[name.Text]--
			} else if !told[name.Text] {
				told[name.Text] = true
				faults = append(faults, fmt.Errorf("%s:%d: the secret %s is not set; export it, or put it in a file for --env-file",
					n.Plan.Workflow.Source.Name, name.Pos.Line, name.Text))
			}
		}
	})
	return errors.Join(faults...)
}

// checkApprovals reports an --approve that names no gate.
func checkApprovals(p *plan.Plan, approve []string) error {
	if len(approve) == 0 {
		return nil
	}
	var gates []string
	p.Walk(func(n *plan.Node) {
		if n.Step.Gated() {
			gates = append(gates, n.Name)
		}
	})
	for _, name := range approve {
		if slices.ContainsFunc(gates, func(gate string) bool { return name == gate || strings.HasSuffix(name, "/"+event.Child("", gate)) }) {
			continue
		}
		if gates == nil {
			return fmt.Errorf("--approve %s: no step has a manual_approval", name)
		}
		return fmt.Errorf("--approve %s: no step of that name has a manual_approval; use one of %s", name, workflow.OneOf(gates))
	}
	return nil
}

// doubts returns the warnings that a run gives before its first step, and again in its summary.
func doubts(w *Workflow, given map[string]string) (texts []string) {
	for _, d := range w.Faults {
		if d.Runnable {
			texts = append(texts, fmt.Sprintf("%s:%d:%d: %s; the step is skipped, and those after it are blocked (%s)", d.Source.Name, d.Pos.Line, d.Pos.Col, d.Message, d.Hint))
		}
	}
	names := w.Plan.Names
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if names.Mentions(name) {
			continue
		}
		text := fmt.Sprintf("the workflow neither declares nor mentions the variable %q", name)
		if near := diag.Nearest(name, names.All()); near != "" {
			text += fmt.Sprintf("; did you mean %q?", near)
		}
		texts = append(texts, text)
	}
	return texts
}

// misspeltVariables refuses a --var that the workflow does not know, and that is nearly the name of a variable
// which nothing gives. The run would use the file's value for that one.
func misspeltVariables(req Request, given map[string]string) error {
	p := req.Workflow.Plan
	if req.Served { // a caller may send more than the workflow uses
		return nil
	}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(req.Variables)) {
		if p.Names.Mentions(name) || len(name) <= 2 {
			continue
		}
		left := slices.DeleteFunc(p.Workflow.Variables.Keys(), func(declared string) bool {
			_, isGiven := given[declared]
			return isGiven
		})
		if near := diag.Nearest(name, left); near != "" {
			faults = append(faults, fmt.Errorf("the workflow neither declares nor mentions the variable %q; did you mean %q? If not, declare it under variables", name, near))
		}
	}
	return errors.Join(faults...)
}
