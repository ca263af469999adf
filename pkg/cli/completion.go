package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/plan"
	"braidrun/pkg/report"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// addCompletions teaches the shell each command's arguments and flags. A flag's name means the
// same in every command that has it.
func (a *App) addCompletions(root *cobra.Command) {
	words := func(list ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(list, cobra.ShellCompDirectiveNoFileComp)
	}
	flags := map[string]cobra.CompletionFunc{
		"var":       a.completeVariable(cobra.ShellCompDirectiveNoFileComp),
		"var-file":  a.completeVariable(cobra.ShellCompDirectiveDefault),
		"approve":   a.fromWorkflow(gates),
		"trigger":   a.fromWorkflow(triggers),
		"from":      a.fromRun((*report.Run).Paths),
		"workflow":  a.completeWorkflowName,
		"status":    words(store.Statuses()...),
		"format":    words(terminal.Formats()...),
		"to":        words(exportForms()...),
		"allow":     words("write", "shell", "web"),
		"state-dir": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	for _, cmd := range root.Commands() {
		if _, takes, _ := strings.Cut(cmd.Use, " "); takes == "FILE" || takes == "PATH..." {
			cmd.ValidArgsFunction = completeFile
		} else if takes == "" {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		for name, complete := range flags {
			if cmd.Flags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // a command's own completion stays
			}
		}
	}
}

func completeFile(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 && !strings.HasSuffix(cmd.Use, "...") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

func (a *App) completeVariable(forValue cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.Contains(typed, "=") {
			return nil, forValue
		}
		names, directive := a.fromWorkflow(assignments)(cmd, args, typed)
		return names, directive | cobra.ShellCompDirectiveNoSpace
	}
}

// fromWorkflow completes with names in the workflow that the command line already gives, even if it has faults.
func (a *App) fromWorkflow(names func(*plan.Plan) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		if p := a.typedPlan(cmd, args); p != nil {
			found = names(p)
		}
		return offerable(found, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// offerable returns the names that start as typed, sorted, and each once.
func offerable(names []string, typed string) []string {
	// Some shells' scripts expand what they are given, and a tab or line end would start another field.
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || !strings.HasPrefix(name, typed) || terminal.Clean(name) != name || strings.ContainsAny(name, "\t$`<>(")
	})
	slices.Sort(names)
	return slices.Compact(names)
}

func assignments(p *plan.Plan) (names []string) {
	for _, name := range p.Workflow.Variables.Keys() {
		names = append(names, name+"=")
	}
	for _, need := range p.Names.Needs {
		names = append(names, need.Text+"=")
	}
	return names
}

func gates(p *plan.Plan) (names []string) {
	p.Walk(func(n *plan.Node) {
		if n.Step.Gated() {
			names = append(names, n.Name)
		}
	})
	return names
}

func triggers(p *plan.Plan) (names []string) {
	for _, trigger := range p.Workflow.Triggers {
		names = append(names, trigger.Name.Text)
	}
	return names
}
