// Package cli is the command line: one file for each subcommand.
//
// Stdout carries only a command's result. Everything else goes to stderr, in one voice: lower case,
// no full stop, and what to do next after the fault.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// The exit codes. A signal n gives exitSignal+n.
const (
	exitFailed     = 1 // the run failed, or a check found something
	exitNotStarted = 2
	exitPaused     = 3
	exitSignal     = 128
)

// App is one invocation of braidrun.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
	Version        string

	runner *runner.Runner // once a command has made one; it knows the secrets of the workflow and the env files
}

// exit is an error with an exit code. Any other error means that nothing was started.
type exit struct {
	code int
	err  error // nil if all has been said
}

func (e *exit) Error() string { return fmt.Sprintf("exit %d", e.code) }

// Main runs a command line and returns the exit code.
func (a *App) Main(args []string) int {
	root := a.root()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	code := exitNotStarted
	if e, ok := errors.AsType[*exit](err); ok {
		code, err = e.code, e.err
	}
	if errors.Is(err, syscall.EPIPE) {
		return exitSignal + int(syscall.SIGPIPE) // the reader has all that it wants
	}
	if invalid, ok := errors.AsType[*runner.Invalid](err); ok {
		_ = terminal.Diagnostics(a.Stderr, invalid.Faults, "text") // there is nowhere else to say it
	}
	a.complain(err)
	return code
}

// complain writes an error, or each of several that are joined.
func (a *App) complain(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			a.complain(each)
		}
	} else if err != nil {
		a.say("braidrun: %s", cmp.Or(a.runner, &runner.Runner{Environ: a.Environ}).Masked(err.Error()))
	}
}

// say writes a line to stderr.
func (a *App) say(format string, args ...any) {
	_, _ = io.WriteString(a.Stderr, terminal.CleanLines(fmt.Sprintf(format, args...))+"\n")
}

func (a *App) getenv(name string) string {
	for _, entry := range slices.Backward(a.Environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

func (a *App) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "braidrun",
		Short: "Validate, format, test and run Braidrun workflows",
		Long: `Validate, format, test and run Braidrun workflows: graphs of model agents, scripts and control flow.

Exit codes: 0 success; 1 the run failed, or a check found something; 2 nothing was started;
3 the run is paused and can go on; 128+n signal n.`,
		Example: `  braidrun init
  braidrun validate flow.yaml
  braidrun run flow.yaml --var topic=tides
  braidrun run flow.yaml --each rows.xlsx -o results.xlsx`,
		Version:       a.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetVersionTemplate("braidrun {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Write a workflow:", a.initCommand(), a.validateCommand(), a.fmtCommand(), a.exportCommand(), a.schemaCommand(), a.presetsCommand())
	group("Run it:", a.runCommand(), a.resumeCommand(), a.approveCommand(), a.rejectCommand(), a.cancelCommand())
	group("See what happened:", a.runsCommand(), a.showCommand(), a.diffCommand())
	group("Test and compare:", a.testCommand(), a.evalCommand())
	group("Serve other people and machines:", a.serveCommand(), a.workerCommand())
	a.addCompletions(root)
	return root
}
