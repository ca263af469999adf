package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// A script has every variable in its environment, and a program that it starts may read any of them. So
// when one changes, braidrun cannot tell whether a finished script that does not name it is still right.
// Running it again may repeat an effect, and keeping it may keep a stale result: the user chooses.

// fromEnvFile starts the name of an env file's entry among the digests of the start values.
const fromEnvFile = "env:"

// startDigests returns a digest of each value that the run hands to all its scripts. A batch's rows have
// their own, which are in their steps' keys.
func (run *Run) startDigests() map[string]string {
	values := run.start.Variables
	if run.rows != nil {
		values = maps.Clone(values)
		for _, name := range run.rows.Columns() {
			delete(values, name)
			if value, given := run.Variables[name]; given {
				values[name] = value
			}
		}
	}
	digests := run.executor.Keys.Variables(run.Workflow.Plan.Workflow, values)
	for _, name := range run.env.fromFiles {
		if digest := run.env.digest(name); digest != "" {
			digests[fromEnvFile+name] = digest
		}
	}
	return digests
}

// changedValues returns the names of the start values that differ from the last attempt's.
func (run *Run) changedValues() map[string]bool {
	state, changed := run.resumed, map[string]bool{}
	then := state.past.saved.Start
	for name, digest := range then {
		now := run.digests[name]
		if entry, ok := strings.CutPrefix(name, fromEnvFile); ok {
			now = run.env.digest(entry)
		}
		if now != "" && now != digest && !state.keep {
			changed[name] = true
		}
	}
	for name, value := range run.Variables {
		was, given := state.variables[name]
		declared, _ := run.Workflow.Plan.Workflow.Variables.Get(name)
		switch digest, known := then[name]; {
		case given && was == value:
		case known:
			changed[name] = digest != run.digests[name]
		case given:
			changed[name] = true
		case declared.Form != workflow.Null && declared.String() != "":
			changed[name] = declared.String() != value
		default: // it is new, so it is meant for the steps that name it, if any do
			changed[name] = !slices.ContainsFunc(run.Workflow.Plan.Nodes, func(n *plan.Node) bool { return names(readsOf(n), name) })
		}
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	if state.keep && then != nil { // what was passed over here is for a later resume to find
		digests := maps.Clone(then)
		for name := range changed {
			digests[name] = run.digests[name]
		}
		run.digests = digests
	}
	return changed
}

func readsOf(n *plan.Node) (variables []string) {
	for _, read := range n.Reads {
		variables = append(variables, read.Name)
	}
	return variables
}

// names reports whether the variables that a step reads include one, in any of its spellings.
func names(reads []string, variable string) bool {
	return slices.ContainsFunc([]string{variable, variable + workflow.ContentSuffix}, func(name string) bool {
		return slices.Contains(reads, name) || slices.Contains(reads, template.VariablePrefix+template.Mangle(name))
	})
}

// forecast says which finished steps a resume is sure to run again. Where it cannot tell, it says no.
type forecast struct {
	run     *Run
	from    []string
	changed map[string]bool
	ended   map[*plan.Node]*ended
	paths   map[string]bool // where the steps ran that may have to be forgotten
	follows map[*plan.Node]bool
}

// ended is how a step's recorded work ended.
type ended struct {
	stands bool   // somewhere, a result that a resume would reuse
	failed bool   // a top-level step, in a way that a resume tries again
	hash   string // of the whole step
}

// newForecast reads the journal again, which only a resume with a change has to do.
func (run *Run) newForecast(from []string, changed map[string]bool, forgettable []string) (*forecast, error) {
	f := &forecast{run: run, from: from, changed: changed, ended: map[*plan.Node]*ended{}, follows: map[*plan.Node]bool{}}
	where := newMatcher(forgettable)
	f.paths = where.matches
	return f, run.record.Read(func(e *event.Event) error {
		if e.Type != event.StepFinished {
			return nil
		}
		where.match(e)
		n, exact := nodeAt(run.Workflow.Plan, e.Path)
		if !exact || e.Hash == "" {
			return nil
		}
		if f.ended[n] == nil {
			f.ended[n] = &ended{}
		}
		end, whole := f.ended[n], event.Names(n.Name, e.Path)
		stands := e.Status == event.Succeeded || e.Status == event.Failed && (e.Handled || run.resumed.keep)
		end.stands = end.stands || stands
		if whole {
			end.hash = e.Hash
		}
		if whole && event.Parent(e.Path) == "" {
			end.failed = e.Status == event.Failed && !stands
		}
		return nil
	})
}

// again reports whether a step that ran will run again for a reason of its own.
func (f *forecast) again(n *plan.Node) bool {
	end := f.ended[n]
	if end == nil {
		return false
	}
	if end.failed || slices.Contains(f.from, n.Name) || n.Step.Idempotent && len(f.unnamed(n)) > 0 {
		return true
	}
	for name := range f.changed {
		if names(readsOf(n), name) {
			return true
		}
	}
	return end.hash != "" && f.run.executor.Keys.Redefined(n, end.hash)
}

// behind reports whether a step comes after one that will run again, or lies in one that runs again whole.
func (f *forecast) behind(n *plan.Node) bool {
	if known, ok := f.follows[n]; ok {
		return known
	}
	outer := n.Plan.Outer
	f.follows[n] = outer != nil && (slices.Contains(f.from, outer.Name) || f.behind(outer)) ||
		slices.ContainsFunc(n.In, func(e plan.Edge) bool { return keys.Follows(n, e) && (f.again(e.From) || f.behind(e.From)) })
	return f.follows[n]
}

// redone reports whether all the finished work of a step will be done again.
func (f *forecast) redone(n *plan.Node) bool {
	if f.behind(n) || slices.Contains(f.from, n.Name) {
		return true
	}
	if len(n.List.Variables)+len(n.List.Sources) == 0 {
		end := f.ended[n]
		return f.again(n) && (!end.failed || n.Step.Iterate == nil && n.Step.Parallel == nil && n.Step.Repeat == nil)
	}
	// Its items stand or fall by what they read themselves.
	return slices.ContainsFunc(slices.Collect(maps.Keys(f.changed)), func(name string) bool { return names(n.Item.Variables, name) })
}

// unnamed returns the changed values that a step had, other than in a way that its key covers.
func (f *forecast) unnamed(n *plan.Node) (found []string) {
	if !keys.SeesAll(n) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.changed)) {
		had := true
		if entry, ok := strings.CutPrefix(name, fromEnvFile); ok {
			name, had = entry, n.Step.Code != nil && slices.ContainsFunc(n.Uses.Texts, func(t workflow.Reading) bool {
				return t.Language != "" && strings.Contains(t.Source, entry) && !strings.Contains(t.Source, "{{env:"+entry)
			})
		} else if n.Plan.Workflow != f.run.Workflow.Plan.Workflow { // a child has variables of its own
			had = false
		}
		// A new list is the usual reason to resume a step with items, and its finished items stand.
		for at := n; at != nil && had; at = at.Plan.Outer {
			had = !names(at.List.Variables, name)
		}
		if had {
			found = append(found, name)
		}
	}
	return found
}

// forget has a resume do a step again wherever it ran.
func (f *forecast) forget(n *plan.Node, why string) {
	for path := range f.paths {
		if at, exact := nodeAt(f.run.Workflow.Plan, path); exact && at == n {
			f.run.resumed.forget(path, why)
		}
	}
}

// checkChanges refuses a resume that would have to guess whether finished work is still right.
func (run *Run) checkChanges(req Resumption) error {
	changed, swapped, rotated := run.changedValues(), run.swappedVariables(), run.rotatedSecrets()
	if req.Keep || len(changed)+len(swapped)+len(rotated) == 0 {
		return nil
	}
	for _, name := range swapped {
		changed[name] = true
	}
	p := run.Workflow.Plan
	var forgettable []string
	p.Walk(func(n *plan.Node) {
		if n.Step.Idempotent || len(swapped) > 0 {
			forgettable = append(forgettable, n.Name)
		}
	})
	f, err := run.newForecast(req.From, changed, forgettable)
	if err != nil {
		return err
	}
	for _, n := range p.Nodes {
		if slices.ContainsFunc(swapped, func(name string) bool { return names(readsOf(n), name) }) {
			f.forget(n, "a value that it reads changed")
		}
	}
	var steps, first, values []string
	doubted := map[*plan.Node]bool{}
	p.Walk(func(n *plan.Node) {
		unnamed := f.unnamed(n)
		if len(unnamed) == 0 || f.ended[n] == nil || !f.ended[n].stands {
			return
		}
		if n.Step.Idempotent {
			f.forget(n, unnamed[0]+" changed, which it had in its environment")
		} else if !f.redone(n) {
			steps, values, doubted[n] = append(steps, n.Name), append(values, unnamed...), true
			if !slices.ContainsFunc(n.In, func(e plan.Edge) bool { return keys.Follows(n, e) && doubted[e.From] }) {
				first = append(first, n.Name)
			}
		}
	})
	if len(steps) == 0 {
		return f.checkRotated(rotated)
	}
	slices.Sort(values)
	return fmt.Errorf("%s changed, and finished steps could read the old value without naming it: %s; %s",
		strings.Join(slices.Compact(values), ", "), listed(steps), run.choice(first, "keep their results"))
}

// listedSteps is the most steps that a message names.
const listedSteps = 20

func listed(steps []string) string {
	if more := len(steps) - listedSteps; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(steps[:listedSteps], ", "), more)
	}
	return strings.Join(steps, ", ")
}

// choice words the two ways to go on. keeping says what --keep would do.
func (run *Run) choice(steps []string, keeping string) string {
	from := "--from " + strings.Join(steps[:min(len(steps), listedSteps)], " --from ")
	if run.resumed.keep {
		return fmt.Sprintf("to run them again, use `braidrun resume %s %s`; to %s, add --keep", run.ID, from, keeping)
	}
	return fmt.Sprintf("add %s to run them again, or --keep to %s", from, keeping)
}
