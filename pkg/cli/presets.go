package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
)

func (a *App) presetsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "presets [NAME]",
		Short: "List the presets that agents can start from",
		Long: `List the presets that agents can start from, or show one in full.
A preset names no model, and its shell and web tools still need --allow.`,
		Example: `  braidrun presets
  braidrun presets coder`,
		Args:      arguments(0, 1),
		ValidArgs: workflow.Presets(),
		RunE:      func(_ *cobra.Command, names []string) error { return a.presets(names, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func (a *App) presets(names []string, asJSON bool) error {
	presets := agent.Presets()
	for _, name := range names {
		presets = slices.DeleteFunc(presets, func(p agent.Preset) bool { return p.Name != name })
		if len(presets) == 0 {
			return fmt.Errorf("no preset is named %q; use one of %s", name, workflow.OneOf(workflow.Presets()))
		}
	}
	if asJSON {
		return json.NewEncoder(a.Stdout).Encode(presets)
	}
	table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	row := func(name string, cells ...any) {
		for _, cell := range cells {
			name += fmt.Sprint("\t", cell)
		}
		_, _ = fmt.Fprintln(table, name) // Flush reports a failed write
	}
	if p := presets[0]; len(names) > 0 {
		row("purpose", p.Purpose)
		row("tool_set", strings.Join(p.Tools, ", "))
		row("max_iterations", p.MaxIterations)
		row("strategy", p.Strategy)
		row("temperature", p.Temperature)
		row("system_prompt", p.Prompt)
		return table.Flush()
	}
	row("PRESET", "PURPOSE", "TOOLS")
	for _, p := range presets {
		row(p.Name, p.Purpose, strings.Join(p.Tools, " "))
	}
	return table.Flush()
}
