package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/runner"
)

func (a *App) approveCommand() *cobra.Command {
	return a.deciding(true, &cobra.Command{
		Use:   "approve RUN STEP",
		Short: "Approve a step that waits, and go on with its run",
		Long: `Approve a step that waits at its manual_approval, and go on with the run. Nothing that has
finished is done again, and the workflow is the one that ran, whatever its file holds now.`,
		Example: `  braidrun approve release-42 publish --comment "checked the figures"`,
	})
}

// deciding completes a command that answers a gate.
func (a *App) deciding(approved bool, cmd *cobra.Command) *cobra.Command {
	var f resumeFlags
	decision := event.Decision{Approved: approved}
	cmd.Args, cmd.ValidArgsFunction = arguments(2, 2), a.completeRun(waitingGates, event.Paused)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		decision.By = cmp.Or(f.By, a.user())
		return a.goOn(cmd, args[0], &f, func(r *runner.Runner, req runner.Resumption) (*runner.Run, error) {
			return r.Decide(req, args[1], decision)
		})
	}
	f.add(cmd)
	cmd.Flags().StringVar(&decision.Comment, "comment", "", "record `TEXT` with the decision; steps read it as approval_comment")
	return cmd
}
