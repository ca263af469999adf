package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/trial/diff"
)

func (a *App) diffCommand() *cobra.Command {
	var state stateFlag
	var json bool
	cmd := &cobra.Command{
		Use:   "diff RUN RUN",
		Short: "Show what changed between two runs",
		Long: `Show what changed from one recorded run to another: definitions, settings, the path taken, outputs, cost and time.
For two batches it shows the rows whose results changed, matched by their values.

The exit code is 0 if the results are the same, and 1 if they differ or are not all in.`,
		Example: `  braidrun diff monday tuesday
  braidrun diff monday tuesday --json`,
		Args: arguments(2, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 1 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeRun(nil)(cmd, nil, typed)
		},
		RunE: func(_ *cobra.Command, args []string) error { return a.diff(state, args, json) },
	}
	state.add(cmd)
	cmd.Flags().BoolVar(&json, "json", false, "print the changes as one JSON object")
	return cmd
}

func (a *App) diff(state stateFlag, refs []string, json bool) error {
	before, errBefore := a.findRun(state, refs[0], true)
	after, errAfter := a.findRun(state, refs[1], true)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	changes, err := diff.Compare(before, after)
	if err != nil {
		return err
	}
	var text strings.Builder
	if json {
		err = writeJSON(&text, changes)
	} else {
		text.WriteString(changes.Text())
	}
	if err = errors.Join(err, a.print(text.String(), json)); err != nil || changes.Same {
		return err
	}
	return &exit{code: exitFailed}
}
