package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

func (a *App) cancelCommand() *cobra.Command {
	var output outputFlags
	var envFiles []string
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run that is going, or give up one that is paused",
		Long: `Stop a run that is going and wait for its end, or give up one that is paused or dead.

The run_when: always steps of a running or paused run are run. A cancelled run can still be resumed.`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeRun(nil, event.Running, event.Paused, event.Pending, store.Dead),
		RunE: func(cmd *cobra.Command, args []string) error {
			record, err := a.findRun(output.state, args[0], true)
			if err != nil {
				return err
			}
			w, err := a.watch(cmd, output, true)
			if err != nil {
				return err
			}
			defer w.close()
			return w.cancel(record, envFiles)
		},
	}
	output.state.add(cmd)
	cmd.Flags().StringArrayVar(&envFiles, "env-file", nil, "give clean-up steps the NAME=value lines of `FILE`")
	cmd.Flags().BoolVarP(&output.quiet, "quiet", "q", false, "show only warnings and failures")
	return cmd
}

func (w *watcher) cancel(record store.Record, envFiles []string) error {
	run, err := w.runner.Cancel(w.ctx, runner.Resumption{Record: record, Change: func(s *runner.Settings) {
		if envFiles != nil {
			s.EnvFiles = envFiles
		}
	}})
	if w.ctx.Err() != nil && run == nil {
		return w.exit(fmt.Errorf("%w; run %s has been asked to stop", context.Cause(w.ctx), record.ID))
	} else if err != nil {
		return err
	}
	if run != nil {
		return w.cleanUp(run)
	}
	summary, err := record.Summary()
	if err != nil {
		return err
	}
	if summary.Status != event.Cancelled {
		return &exit{exitFailed, fmt.Errorf("run %s ended before it could be cancelled: its status is %s", record.ID, summary.Status)}
	}
	if !w.quiet {
		w.say("run %s is cancelled", record.ID)
	}
	return nil
}

// cleanUp runs the clean-up steps of a paused run. That the run ends cancelled is this command's success.
func (w *watcher) cleanUp(run *runner.Run) error {
	failed := false
	err := run.Execute(w.ctx, w.view.Event, func(e *event.Event) error {
		failed = failed || e.Type == event.StepFinished && e.Status == event.Failed && !e.Reused && !e.Handled && event.Parent(e.Path) == ""
		return nil
	})
	w.view.Close()
	if signalled := w.exit(err); signalled != nil {
		return signalled
	} else if err != nil || failed {
		return &exit{exitFailed, err}
	}
	return nil
}
