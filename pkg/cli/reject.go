package cli

import "github.com/spf13/cobra"

func (a *App) rejectCommand() *cobra.Command {
	return a.deciding(false, &cobra.Command{
		Use:   "reject RUN STEP",
		Short: "Reject a step that waits, and go on with its run",
		Long: `Reject a step that waits at its manual_approval, and go on with the run. The step fails, so its
on_failure handlers run; with none, the run fails. resume --from STEP asks again.`,
		Example: `  braidrun reject release-42 publish --comment "the totals are wrong"`,
	})
}
