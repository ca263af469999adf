package cli

import (
	"github.com/spf13/cobra"

	"braidrun/pkg/workflow/schema"
)

func (a *App) schemaCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of workflow files",
		Long: `Print the JSON Schema of workflow YAML, with a description of each key.

For completion and checks in an editor, save it and start each workflow with the line:
# yaml-language-server: $schema=braidrun.schema.json`,
		Example: "  braidrun schema -o braidrun.schema.json",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			text, err := schema.JSON()
			if err != nil {
				return err
			}
			return a.writeTo(file, text)
		},
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "write to `FILE`, not stdout")
	return cmd
}
