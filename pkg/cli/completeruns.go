package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/plan"
	"braidrun/pkg/report"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

// offeredRuns is how many of the latest runs the shell is offered.
const offeredRuns = 50

// typedState returns the --state-dir of a command line that is being completed.
func typedState(cmd *cobra.Command) stateFlag {
	given, _ := cmd.Flags().GetString("state-dir") // empty for a command that has none
	return stateFlag{given}
}

// completeRun completes RUN with the runs that have one of the statuses, or any, and STEP with what
// steps gives, if that is set.
func (a *App) completeRun(steps func(*report.Run) []string, statuses ...event.Status) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		if len(args) == 1 && steps != nil {
			return a.fromRun(steps)(cmd, args, typed)
		} else if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		runs, _ := store.List(a.stateDir(typedState(cmd))) // a fault leaves nothing to offer
		for _, s := range runs {
			if len(found) < offeredRuns && strings.HasPrefix(s.ID, typed) && (statuses == nil || slices.Contains(statuses, s.Status)) {
				found = append(found, s.ID+"\t"+wording.Join(" ", strings.Join(offerable([]string{s.Workflow}, ""), ""), string(s.Status)))
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// fromRun completes with names in the run that the command line gives, or in the latest.
func (a *App) fromRun(names func(*report.Run) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		if record, err := a.findRun(typedState(cmd), argument(args, 0), false); err == nil {
			if run, err := report.Load(record); err == nil {
				found = names(run)
			}
		}
		// The paths inside a step may be thousands, so they come once the step is typed.
		found = slices.DeleteFunc(found, func(path string) bool {
			return len(found) > offeredRuns && !strings.HasPrefix(typed, event.Parent(path))
		})
		return offerable(found, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func waitingGates(run *report.Run) (paths []string) {
	for _, gate := range run.Gates() {
		paths = append(paths, gate.Path)
	}
	return paths
}

func (a *App) completeWorkflowName(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	runs, _ := store.List(a.stateDir(typedState(cmd))) // a fault leaves nothing to offer
	for _, s := range runs {
		names = append(names, s.Workflow)
	}
	return offerable(names, typed), cobra.ShellCompDirectiveNoFileComp
}

// typedPlan returns the plan of the file or the run that a command line gives, or nil.
func (a *App) typedPlan(cmd *cobra.Command, args []string) *plan.Plan {
	if strings.Contains(cmd.Use, "RUN") {
		record, err := a.findRun(typedState(cmd), argument(args, 0), false)
		if err != nil {
			return nil
		}
		p, _ := runner.RecordedPlan(record) // nil with an error
		return p
	}
	if w, err := runner.Load(argument(args, 0)); err == nil {
		return w.Plan
	}
	return nil
}
