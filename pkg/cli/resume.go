package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

// resumeFlags are the flags of the commands that go on with a recorded run.
type resumeFlags struct {
	settingFlags
	output outputFlags
	keep   bool
}

func (f *resumeFlags) add(cmd *cobra.Command) {
	f.settingFlags.add(cmd)
	f.output.add(cmd)
	cmd.Flags().BoolVar(&f.keep, "keep", false, "let finished work stand though a variable or a secret has changed, and keep the run's stubs")
}

func (a *App) resumeCommand() *cobra.Command {
	var f resumeFlags
	var from []string
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Go on with a run that failed, paused or died",
		Long: `Go on with a run. RUN is an id or the start of one; by default the latest run.

Finished work is not done again: steps, list items, loop rounds and model calls. Failed and unfinished
steps are, and so is each step whose definition or inputs have changed, with what follows it.
The run keeps its flags, unless they are given again. --approve, --until and --only hold for one command.`,
		Example: `  braidrun resume
  braidrun resume nightly --from draft
  braidrun resume --only draft
  braidrun resume --max-cost 5`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeRun(nil),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := exclusive(cmd, "only", "until", "from"); err != nil {
				return err
			}
			if f.Only != "" {
				from = []string{f.Only}
			}
			return a.goOn(cmd, argument(args, 0), &f, func(r *runner.Runner, req runner.Resumption) (*runner.Run, error) {
				req.From = from
				return r.Resume(req)
			})
		},
	}
	f.add(cmd)
	f.addBatchFlags(cmd, "take a batch's rows from `FILE` (- is stdin); those that are finished stay so")
	cmd.Flags().StringArrayVar(&from, "from", nil, "run `STEP` again, and what follows it")
	cmd.Flags().StringVar(&f.Only, "only", "", "run `STEP` again and no other, and leave what follows it pending")
	return cmd
}

// goOn finds a run, has reopen make it ready, and runs it to its end.
func (a *App) goOn(cmd *cobra.Command, ref string, f *resumeFlags, reopen func(*runner.Runner, runner.Resumption) (*runner.Run, error)) error {
	if err := f.read(cmd, a.Stdin); err != nil {
		return err
	}
	record, err := a.findRun(f.output.state, ref, cmd.Flags().NArg() > 0)
	if err != nil {
		return err
	}
	w, err := a.watch(cmd, f.output, true)
	if err != nil {
		return err
	}
	defer w.close()
	f.User = a.user()
	run, err := reopen(w.runner, runner.Resumption{Record: record, People: w.people(&f.Settings), Keep: f.keep,
		ReadVarFile: func(path string) (string, error) { return readValue(path, nil) },
		Change:      func(s *runner.Settings) { f.override(cmd, s) }})
	if err != nil {
		return w.notStarted(err)
	}
	if run.Output != "" && !cmd.Flags().Changed("output") {
		w.kept = keptFile(run)
		if err := textfile.CheckWritable(w.kept.path); err != nil {
			_ = run.Close() // nothing was added to the record
			return fmt.Errorf("%w; the run was started with -o, so give another, or -o - for stdout", err)
		}
	}
	return w.execute(run)
}

// findRun returns the run that ref names, or the latest if none is given. An empty ref that is
// given is a script's unset variable, and must not answer for another run.
func (a *App) findRun(state stateFlag, ref string, given bool) (store.Record, error) {
	if given && ref == "" {
		return store.Record{}, errors.New("the run's id is empty; `braidrun runs` lists them")
	}
	return store.Find(a.stateDir(state), ref)
}

// override puts the flags that are given in place of a run's own. An empty value clears a list.
func (f *resumeFlags) override(cmd *cobra.Command, s *runner.Settings) {
	list := func(values []string) []string {
		return slices.DeleteFunc(values, func(value string) bool { return value == "" })
	}
	s.Variables, s.Approve, s.Until, s.Only, s.Stubs = f.Variables, list(f.Approve), f.Until, f.Only, f.Stubs
	s.By, s.User = f.By, f.User
	files := maps.Clone(f.VarFiles)
	for name, path := range s.VarFiles {
		if _, replaced := f.Variables[name]; !replaced {
			files[name] = path
		}
	}
	s.VarFiles = files
	for _, flag := range []struct {
		name string
		take func()
	}{
		{"env-file", func() { s.EnvFiles = list(f.EnvFiles) }},
		{"jobs", func() { s.Jobs = f.Jobs }},
		{"fail-fast", func() { s.FailFast = f.FailFast }},
		{"strict", func() { s.Strict = f.Strict }},
		{"allow", func() { s.Allow = list(f.Allow) }},
		{"model", func() { s.Model = f.Model }},
		{"mock", func() { s.Mock, s.Replies, s.Record = f.Mock, "", "" }},
		{"replies", func() { s.Replies, s.Record = f.Replies, "" }},
		{"send", func() { s.Send = f.Send }},
		{"record", func() { s.Record = f.Record }},
		{"cache", func() { s.Cache = f.Cache }},
		{"max-cost", func() { s.MaxCost = f.MaxCost }},
		{"max-tokens", func() { s.MaxTokens = f.MaxTokens }},
		{"workers", func() {
			s.Workers = f.Workers
			if s.Workers == "" { // the flags that need it go with it
				s.Blobs, s.LostAfter = "", 0
			}
		}},
		{"blobs", func() { s.Blobs = f.Blobs }},
		{"lost-after", func() { s.LostAfter = f.LostAfter }},
		{"price", func() { s.Prices = list(f.Prices) }},
		{"each", func() { s.Each, s.Encoding = f.Each, "" }}, // another file may be in another encoding
		{"sheet", func() { s.Sheet = f.Sheet }},
		{"map", func() { s.Map = list(f.Map) }},
		{"encoding", func() { s.Encoding = f.Encoding }},
		{"sample", func() { s.Sample = f.Sample }},
		{"output", func() { f.output.keep(s) }},
	} {
		if cmd.Flags().Changed(flag.name) {
			flag.take()
		}
	}
}
