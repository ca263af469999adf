package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"braidrun/pkg/format"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow/diag"
)

type fmtFlags struct{ check, diff, fix bool }

func (a *App) fmtCommand() *cobra.Command {
	var f fmtFlags
	cmd := &cobra.Command{
		Use:   "fmt PATH...",
		Short: "Rewrite workflows in the canonical style",
		Long: `Rewrite workflows and test files, or all of them below a folder, in the canonical style. "-" filters stdin.

Comments, blank lines, anchors, quotes and the bytes of scripts and prompts are kept.
A file that is not well formed is reported and left as it is.`,
		Example: `  braidrun fmt flow.yaml
  braidrun fmt --check --diff workflows/
  braidrun fmt --fix flow.yaml`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, paths []string) error { return a.formatFiles(paths, f) },
	}
	cmd.Flags().BoolVar(&f.check, "check", false, "write nothing; list the files that would change, and exit 1 if there are any")
	cmd.Flags().BoolVar(&f.diff, "diff", false, "write nothing; print what would change")
	cmd.Flags().BoolVar(&f.fix, "fix", false, "also repair camelCase keys, templates in conditions, and actions written as text")
	return cmd
}

func (a *App) formatFiles(paths []string, f fmtFlags) error {
	files, err := workflowFiles(paths)
	if err != nil {
		return err
	}
	var failures []error
	changes := 0
	for _, file := range files {
		changed, err := a.formatFile(file, f)
		failures = append(failures, err)
		if changed {
			changes++
		}
	}
	if err := errors.Join(failures...); err != nil || !f.check || changes == 0 {
		return err
	}
	command := "braidrun fmt"
	if f.fix {
		command += " --fix"
	}
	a.say("%s would change %s", command, counted(changes, "file"))
	return &exit{code: exitFailed}
}

func (a *App) formatFile(path string, f fmtFlags) (changed bool, err error) {
	var raw bytes.Buffer
	src, err := a.source(path, &raw)
	if err != nil {
		return false, err
	}
	var text string
	var faults diag.List
	var repairs []format.Repair
	if f.fix {
		text, repairs, faults = format.Fix(src)
	} else {
		text, faults = format.Format(src)
	}
	if len(faults) > 0 {
		return false, cmp.Or(terminal.Diagnostics(a.Stderr, faults, "text"), fmt.Errorf("%s is left as it is", src.Name))
	}
	before := raw.String()
	changed = text != before
	switch {
	case f.diff:
		if !utf8.ValidString(before) {
			before = src.Text // UTF-16 cannot be shown
		}
		name := filepath.ToSlash(src.Name)
		_, err = io.WriteString(a.Stdout, udiff.Unified(name+".orig", name, before, text))
	case f.check && changed:
		_, err = io.WriteString(a.Stdout, src.Name+"\n")
	case f.check:
	case path == "-":
		_, err = io.WriteString(a.Stdout, text)
	case changed:
		err = textfile.Write(path, text)
		if err == nil {
			defer a.say("%s: formatted", src.Name)
		}
	}
	for _, repair := range repairs {
		if err == nil && !f.check && !f.diff {
			a.say("%s:%d: %s", src.Name, repair.Line, repair.What)
		}
	}
	return changed, err
}
