package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow/diag"
)

// runFlags are the flags of run.
type runFlags struct {
	settingFlags
	output           outputFlags
	id               string
	dryRun, noRecord bool
}

func (a *App) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow",
		Long: `Run a workflow. The result goes to stdout; status and logs go to stderr.

The result is the body of the response step that ran, else the outputs of the last steps that succeeded.`,
		Example: `  braidrun run flow.yaml --var topic=tides
  git diff main | braidrun run review.yaml --var-file diff=- --max-cost 0.50
  braidrun run flow.yaml --mock --json
  braidrun run label.yaml --each reviews.csv --sample 20`,
		Args: runArguments,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd, args[0], &f) },
	}
	f.add(cmd)
	f.output.add(cmd)
	f.addBatchFlags(cmd, "run once for each row of `FILE` (CSV, .xlsx or JSON; - is stdin), or each file of a folder or a quoted glob")
	flags := cmd.Flags()
	flags.StringVar(&f.Trigger, "trigger", "", "start from the trigger called `NAME`")
	flags.StringVar(&f.id, "run-id", "", "give the run this `ID`")
	flags.BoolVar(&f.noRecord, "no-record", false, "keep no record; the run cannot be resumed, and output_dir is deleted")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the steps and what each waits for, and run nothing")
	return cmd
}

func (a *App) run(cmd *cobra.Command, path string, f *runFlags) error {
	stdin := a.Stdin
	if path == "-" {
		stdin = nil
	}
	if err := cmp.Or(exclusive(cmd, "dry-run", "events", "output", "until"), f.read(cmd, stdin)); err != nil {
		return err
	}
	workflow, err := a.load(path)
	if err != nil {
		return err
	}
	w, err := a.watch(cmd, f.output, !f.noRecord)
	if err != nil {
		return err
	}
	defer w.close()
	f.output.keep(&f.Settings)
	f.User = a.user()
	request := runner.Request{Workflow: workflow, Settings: f.Settings, RunID: f.id, NoRecord: f.noRecord, People: w.people(&f.Settings)}
	if f.dryRun {
		return w.dryRun(request)
	}
	run, err := w.runner.Prepare(request)
	if err != nil {
		return w.notStarted(err)
	}
	w.showWarnings(run)
	return w.execute(run)
}

// showWarnings leaves out the errors that a run can start with, which the run itself reports.
func (w *watcher) showWarnings(run *runner.Run) {
	faults := slices.DeleteFunc(run.Workflow.FaultsGiven(run.Given), func(d *diag.Diagnostic) bool { return d.Runnable })
	if len(faults) > 0 {
		_ = terminal.Diagnostics(w.Stderr, faults, "text") // a run goes on without its display
	}
}
