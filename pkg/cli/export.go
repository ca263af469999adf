package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/format"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/report/graph"
	"braidrun/pkg/runner"
	"braidrun/pkg/workflow/diag"
)

func exportForms() []string { return []string{"json", "yaml", "mermaid", "dot"} }

// formOf returns the form that a file's name asks for.
func formOf(file string) string {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".yaml", ".yml":
		return "yaml"
	case ".mmd", ".mermaid":
		return "mermaid"
	case ".dot", ".gv":
		return "dot"
	}
	return "json"
}

func (a *App) exportCommand() *cobra.Command {
	var to, file string
	var noLayout bool
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Convert a workflow to DTO JSON, YAML or a graph",
		Long: `Convert a workflow, in YAML or DTO JSON, to either of the two or to a graph. "-" reads stdin.

A formatted file goes to JSON and back byte for byte: its comments, anchors and styles travel in
the member x-layout.`,
		Example: `  braidrun export flow.yaml -o flow.json
  braidrun export flow.json --to yaml
  braidrun export flow.yaml --to dot | dot -Tsvg > flow.svg`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("to") {
				to = formOf(file)
			}
			text, err := a.export(args[0], to, !noLayout)
			if err != nil {
				return err
			}
			return a.writeTo(file, text)
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "the `FORM` to write: json, yaml, mermaid or dot (default: by the name after -o, else json)")
	cmd.Flags().StringVarP(&file, "output", "o", "", "write to `FILE`, not stdout")
	cmd.Flags().BoolVar(&noLayout, "no-layout", false, "write values alone: no comments, anchors or styles")
	return cmd
}

func (a *App) export(path, to string, layout bool) (string, error) {
	if err := oneOf("to", to, exportForms()); err != nil {
		return "", err
	}
	switch {
	case to == "json":
		return a.convert(path, layout, format.ToJSON)
	case to == "yaml":
		return a.convert(path, layout, format.ToYAML)
	case !layout:
		return "", fmt.Errorf("--no-layout cannot go with --to %s; leave it out", to)
	}
	w, err := a.load(path)
	switch {
	case err != nil:
		return "", err
	case w.Plan == nil || w.Faults.Fatal():
		return "", &runner.Invalid{Faults: w.Faults}
	case to == "dot":
		return graph.Dot(w.Plan, nil), nil
	}
	return graph.Mermaid(w.Plan, nil), nil
}

func (a *App) convert(path string, layout bool, convert func(*diag.Source, bool) (string, diag.List)) (string, error) {
	src, err := a.source(path, io.Discard)
	if err != nil {
		return "", err
	}
	text, faults := convert(src, layout)
	if len(faults) > 0 {
		return "", &runner.Invalid{Faults: faults}
	}
	return text, nil
}

// writeTo writes a result to the file that -o names, or to stdout.
func (a *App) writeTo(file, text string) error {
	if file != "" && file != "-" {
		return textfile.Write(file, text)
	}
	_, err := io.WriteString(a.Stdout, text)
	return err
}
