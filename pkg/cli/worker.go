package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"braidrun/pkg/internal/wording"
	"braidrun/pkg/runner"
	"braidrun/pkg/steps/script/remote/temporal"
	"braidrun/pkg/workflow"
)

const blobsHelp = "pass large values and files through `DIR`, which all the machines share (default $" + runner.BlobsVariable + ")"

// addWorkerFlags adds the flags that send scripts to workers.
func (f *settingFlags) addWorkerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Workers, "workers", "", "send scripts that have runs_on to the workers of the Temporal server at `HOST:PORT` (default $"+runner.WorkersVariable+")")
	flags.StringVar(&f.Blobs, "blobs", "", blobsHelp)
	flags.DurationVar(&f.LostAfter, "lost-after", 0, fmt.Sprintf("count a worker as lost after this `DURATION` of silence (default %s)", runner.DefaultLostAfter))
}

// workerFlags are the flags of worker.
type workerFlags struct {
	address, blobs, name string
	labels, envFiles     []string
	jobs                 int
	quiet                bool
}

func (a *App) workerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the scripts that other machines send to a label",
		Long: `Run the code steps that have runs_on: LABEL, for any run that has the same --workers.

Whoever can reach the Temporal namespace can run code here, with this command's rights and environment.
The first Ctrl-C or SIGTERM lets the running scripts finish; a second one stops them.`,
		Example: "  braidrun worker --workers localhost:7233 --label heavy -j 8",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.worker(&f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "workers", "", "take scripts from the Temporal server at `HOST:PORT` (default $"+runner.WorkersVariable+")")
	flags.StringArrayVar(&f.labels, "label", nil, "run the steps that have this `LABEL` as their runs_on")
	flags.IntVarP(&f.jobs, "jobs", "j", runtime.NumCPU(), "run at most `N` scripts at once")
	flags.StringVar(&f.blobs, "blobs", "", blobsHelp)
	flags.StringVar(&f.name, "name", "", "appear in runs under this `NAME` (default HOST:PID)")
	flags.StringArrayVar(&f.envFiles, "env-file", nil, "add the NAME=value lines of `FILE` to the environment")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "do not log the attempts that give a result")
	return cmd
}

func (f *workerFlags) check() error {
	switch {
	case len(f.labels) != 1:
		return errors.New("give one --label; for several labels, start a worker for each")
	case f.jobs < 1:
		return errors.New("-j must be at least 1")
	}
	return workflow.CheckLabel(f.labels[0])
}

func (a *App) worker(f *workerFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	signals := watchSignals()
	defer signals.stop()
	r, err := a.newRunner(stateFlag{}, signals.hurry)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // the pid still tells workers apart
	w, err := r.NewWorker(cmp.Or(f.name, fmt.Sprintf("%s:%d", host, os.Getpid())), f.blobs, f.envFiles)
	if err != nil {
		return err
	}
	inEnvironment, _ := w.LookupEnv(runner.WorkersVariable)
	o := temporal.Options{Address: cmp.Or(f.address, inEnvironment), Label: f.labels[0], Jobs: f.jobs, Worker: w}
	if o.Address == "" {
		return errors.New("give the Temporal server's address with --workers, such as localhost:7233")
	}
	log, ready := a.logger(), false
	o.Ready = func() {
		ready = true
		log("the worker %s is ready for the label %s, with %s", w.Name, o.Label, wording.Plural(o.Jobs, "slot"))
	}
	o.Draining = func() { log("finishing the running scripts; a second signal stops them") }
	o.Ended = func(id string, took time.Duration, err error) {
		if err != nil {
			log("%s gave no result: %v", id, err)
		} else if !f.quiet {
			log("%s ended after %s", id, wording.Duration(took))
		}
	}
	err = temporal.Serve(signals.ctx, o)
	if err != nil && ready {
		return &exit{exitFailed, err}
	}
	return err
}
