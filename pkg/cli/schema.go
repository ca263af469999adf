package cli

import (
	"github.com/spf13/cobra"

	"braidrun/pkg/workflow/schema"
)

func (a *App) schemaCommand() *cobra.Command {
	var file string
	var test bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of workflow files",
		Long: `Print the JSON Schema of workflow YAML, with a description of each key.

For completion and checks in an editor, save it and start each workflow with the line:
# yaml-language-server: $schema=braidrun.schema.json`,
		Example: "  braidrun schema -o braidrun.schema.json\n  braidrun schema --test -o braidrun.test.schema.json",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			generate := schema.JSON
			if test {
				generate = schema.TestJSON
			}
			text, err := generate()
			if err != nil {
				return err
			}
			return a.writeTo(file, text)
		},
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "write to `FILE`, not stdout")
	cmd.Flags().BoolVar(&test, "test", false, "print the schema of test files")
	return cmd
}
