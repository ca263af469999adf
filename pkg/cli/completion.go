package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// addCompletions teaches the shell each command's arguments and flags. A flag's name means the
// same in every command that has it.
func addCompletions(root *cobra.Command) {
	words := func(list ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(list, cobra.ShellCompDirectiveNoFileComp)
	}
	flags := map[string]cobra.CompletionFunc{
		"var":       completeVariable(cobra.ShellCompDirectiveNoFileComp),
		"var-file":  completeVariable(cobra.ShellCompDirectiveDefault),
		"approve":   fromWorkflow(gates),
		"trigger":   fromWorkflow(triggers),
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

func completeVariable(forValue cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.Contains(typed, "=") {
			return nil, forValue
		}
		names, directive := fromWorkflow(assignments)(cmd, args, typed)
		return names, directive | cobra.ShellCompDirectiveNoSpace
	}
}

// fromWorkflow completes with names in the workflow that the command line already gives, even if it has faults.
func fromWorkflow(names func(*plan.Plan) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var found []string
		if len(args) > 0 {
			if w, err := runner.Load(args[0]); err == nil && w.Plan != nil {
				found = names(w.Plan)
			}
		}
		// Some shells' scripts expand what they are given, and a tab or line end would start another field.
		found = slices.DeleteFunc(found, func(name string) bool {
			return !strings.HasPrefix(name, typed) || terminal.Clean(name) != name || strings.ContainsAny(name, "\t$`<>(")
		})
		slices.Sort(found)
		return slices.Compact(found), cobra.ShellCompDirectiveNoFileComp
	}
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
