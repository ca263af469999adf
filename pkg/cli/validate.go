package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"braidrun/pkg/parser"
	"braidrun/pkg/terminal"
	"braidrun/pkg/trial/suite"
	"braidrun/pkg/workflow/diag"
)

func (a *App) validateCommand() *cobra.Command {
	var strict bool
	var format string
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check workflows and report every fault",
		Long:  "Check workflows and test files, or all of them below a folder, and report every fault. Nothing is run.",
		Example: `  braidrun validate flow.yaml
  braidrun validate --strict --format github workflows/`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, paths []string) error { return a.validate(paths, format, strict) },
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.Flags().StringVar(&format, "format", "text", "write the faults as text, json, github or sarif")
	return cmd
}

func (a *App) validate(paths []string, format string, strict bool) error {
	if err := oneOf("format", format, terminal.Formats()); err != nil {
		return err
	}
	files, err := workflowFiles(paths)
	if err != nil {
		return err
	}
	var faults diag.List
	var unreadable error
	for _, file := range files {
		found, err := a.faultsOf(file)
		faults, unreadable = append(faults, found...), errors.Join(unreadable, err)
	}
	faults = faults.Sorted()
	if err := errors.Join(terminal.Diagnostics(a.Stdout, faults, format), unreadable); err != nil {
		return err
	}
	subject, errs, warnings := files[0], faults.Count(diag.Error), faults.Count(diag.Warning)
	if len(files) > 1 {
		subject = counted(len(files), "file")
	}
	switch {
	case len(faults) == 0:
		a.say("%s: valid", subject)
	case errs == 0 && !strict:
		a.say("%s: valid, with %s", subject, counted(warnings, "warning"))
	default:
		a.say("%s: %s, %s", subject, counted(errs, "error"), counted(warnings, "warning"))
		return &exit{code: exitFailed}
	}
	return nil
}

// faultsOf checks a workflow or a test file.
func (a *App) faultsOf(path string) (diag.List, error) {
	src, err := a.source(path, io.Discard)
	if err != nil {
		return nil, err
	}
	if parser.IsTest(path, src.Text) {
		return suite.Load(src).Faults, nil
	}
	w, err := checkWorkflow(src)
	if err != nil {
		return nil, err
	}
	return w.Faults, nil
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
