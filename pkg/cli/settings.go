package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/runner"
	"braidrun/pkg/steps/script/remote/temporal"
	"braidrun/pkg/terminal"
)

const (
	stateDirVariable = "BRAIDRUN_STATE_DIR"
	defaultStateDir  = ".braidrun"
)

// stateFlag is --state-dir.
type stateFlag struct{ given string }

func (f *stateFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.given, "state-dir", "", "keep records in `DIR` (default $"+stateDirVariable+", else "+defaultStateDir+")")
}

func (a *App) stateDir(f stateFlag) string {
	return cmp.Or(f.given, a.getenv(stateDirVariable), defaultStateDir)
}

func (a *App) newRunner(state stateFlag, hurry <-chan struct{}) (*runner.Runner, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the current folder: %w", err)
	}
	howToAnswer := func(run string, q executor.Question) string {
		stateDir, _ := filepath.Abs(a.stateDir(state)) // the reader's shell may be anywhere; Getwd has just worked
		return "to approve: " + terminal.Command(stateDir, append([]string{"approve", run, q.Path}, q.By()...)...)
	}
	a.runner = &runner.Runner{Environ: a.Environ, WorkDir: dir, StateDir: a.stateDir(state), Hurry: hurry, Dial: temporal.Dial,
		HowToAnswer: howToAnswer, Stdin: a.Stdin}
	return a.runner, nil
}

// settingFlags are the flags that make up runner.Settings.
type settingFlags struct {
	runner.Settings
	vars, varFiles, stubs []string
}

func (f *settingFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.vars, "var", "v", nil, "set a variable, as `NAME=VALUE`")
	flags.StringArrayVar(&f.varFiles, "var-file", nil, "set a variable to a file's text, as `NAME=PATH` (- is stdin)")
	flags.StringArrayVar(&f.EnvFiles, "env-file", nil, "add the NAME=value lines of `FILE` to the environment")
	flags.IntVarP(&f.Jobs, "jobs", "j", runner.DefaultJobs, "run at most `N` processes and calls at once")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "cancel the run at the first failure that has no handler")
	flags.BoolVar(&f.Strict, "strict", false, "refuse a workflow that has warnings")
	flags.StringArrayVar(&f.Approve, "approve", nil, "pass the approval gate of `STEP` without asking, in this command only")
	flags.StringVar(&f.By, "by", "", "answer approval gates as `NAME` (default the CI job's actor, else $USER)")
	flags.StringVar(&f.Until, "until", "", "run `STEP` and the steps before it, and leave the rest pending")
	flags.StringArrayVar(&f.stubs, "stub", nil, "give a step's output in place of running it, as `STEP=TEXT`")
	flags.StringSliceVar(&f.Allow, "allow", nil, "give agents these `PERMISSIONS`: write, shell, web")
	flags.StringVar(&f.Model, "model", "", "use `PROVIDER/NAME` for every agent")
	flags.BoolVar(&f.Mock, "mock", false, "answer every model call offline, and publish nothing; scripts still run")
	flags.StringVar(&f.Replies, "replies", "", "as --mock, with the answers in `FILE`")
	flags.BoolVar(&f.Send, "send", false, "with --mock or --replies, send notifications and every request all the same")
	flags.StringVar(&f.Record, "record", "", "write the models' answers to `FILE`, for --replies")
	flags.BoolVar(&f.Cache, "cache", false, "reuse a model's reply from an earlier run if the whole request is the same")
	flags.Float64Var(&f.MaxCost, "max-cost", 0, "pause when model calls have cost this many `USD`")
	flags.Int64Var(&f.MaxTokens, "max-tokens", 0, "pause when model calls have used `N` tokens")
	f.addWorkerFlags(cmd)
	flags.StringArrayVar(&f.Prices, "price", nil, "price a model in USD per million tokens, as `MODEL=IN,OUT`")
}

// read checks the flags, and fills in the variables.
func (f *settingFlags) read(cmd *cobra.Command, stdin io.Reader) error {
	switch changed := cmd.Flags().Changed; {
	case changed("until") && f.Until == "", changed("only") && f.Only == "":
		return errors.New("--until and --only need the name of a step")
	case changed("lost-after") && f.LostAfter < time.Second:
		return errors.New("--lost-after must be at least 1s")
	case f.Jobs < 1:
		return errors.New("-j must be at least 1")
	case changed("max-cost") && (f.MaxCost <= 0 || math.IsNaN(f.MaxCost) || math.IsInf(f.MaxCost, 0)):
		return errors.New("--max-cost must be above 0; to spend nothing, use --mock")
	case changed("max-tokens") && f.MaxTokens <= 0:
		return errors.New("--max-tokens must be above 0; to spend nothing, use --mock")
	}
	stdin, err := f.checkBatchFlags(cmd, stdin)
	if err != nil {
		return err
	}
	if err := f.readStubs(cmd); err != nil {
		return err
	}
	f.Variables, f.VarFiles = map[string]string{}, map[string]string{}
	for _, pair := range f.varFiles {
		name, path, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("--var-file %s: write NAME=PATH", pair)
		}
		text, err := readValue(path, stdin)
		if err != nil {
			return fmt.Errorf("--var-file %s: %w", name, err)
		}
		f.Variables[name] = text
		if path == "-" {
			stdin = nil
		} else if textfile.Rereadable(path) {
			f.VarFiles[name] = path
		}
	}
	for _, pair := range f.vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("--var %s: write NAME=VALUE", pair)
		}
		f.Variables[name] = value
		delete(f.VarFiles, name)
	}
	return nil
}

// readStubs leaves Stubs nil unless the flag is given. An empty value gives no stub, which clears a run's own.
func (f *settingFlags) readStubs(cmd *cobra.Command) error {
	if cmd.Flags().Changed("stub") {
		f.Stubs = map[string]runner.Stub{}
	}
	for _, pair := range f.stubs {
		name, text, ok := strings.Cut(pair, "=")
		if ok && name != "" {
			f.Stubs[name] = runner.Stub{Output: text}
		} else if pair != "" {
			return fmt.Errorf("--stub %s: write STEP=TEXT", pair)
		}
	}
	return nil
}

// readValue keeps line ends as they are: the text may be a patch.
func readValue(path string, stdin io.Reader) (string, error) {
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		in = file
	} else if stdin == nil {
		return "", errors.New("stdin is already in use; give a file")
	}
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(textfile.NewReader(in), limit.Text+1)); err != nil {
		return "", err
	}
	if text.Len() > limit.Text {
		return "", errors.New("the text is past the limit of " + limit.TextInWords + "; pass its path with --var")
	}
	return text.String(), nil
}
