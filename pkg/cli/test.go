package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/parser"
	"braidrun/pkg/trial/suite"
	"braidrun/pkg/workflow/testfile"
)

// defaultCases is how many cases run at once. Most wait for a process, so it is more than a machine has cores.
const defaultCases = 8

type testFlags struct {
	state       stateFlag
	run, format string
	jobs        int
}

func (a *App) testCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the test files of workflows, offline",
		Long: `Run the *.test.yaml files below each folder, or below the current one. A PATH may also be a test file,
or a workflow that has one beside it.

No model is called, and no request or notification is sent. Scripts still run, in the test file's folder.
The exit code is 1 if a case fails.`,
		Example: `  braidrun test
  braidrun test flow.yaml --run refund
  braidrun test --format junit > report.xml`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              func(_ *cobra.Command, paths []string) error { return a.test(paths, &f) },
	}
	f.state.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.run, "run", "", "run only the cases whose names match the regular expression `PATTERN`")
	flags.StringVar(&f.format, "format", "text", "write the results as text, json, junit or github")
	flags.IntVarP(&f.jobs, "jobs", "j", defaultCases, "run at most `N` cases at once")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(suite.Formats(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (a *App) test(paths []string, f *testFlags) error {
	if err := oneOf("format", f.format, suite.Formats()); err != nil {
		return err
	}
	if f.jobs < 1 {
		return errors.New("-j must be at least 1")
	}
	only, err := regexp.Compile(f.run)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	files, err := a.loadTests(paths)
	if err != nil {
		return err
	}
	signals := watchSignals()
	defer signals.stop()
	printer := &suite.Printer{Out: a.Stdout, Format: f.format, StateDir: f.state.given, Getenv: a.getenv}
	options := suite.Options{Environ: a.Environ, StateDir: a.stateDir(f.state), Jobs: f.jobs, Only: only, Hurry: signals.hurry}
	report, err := suite.Run(signals.ctx, files, options, printer.Result)
	if stopped := signals.exit(err); stopped != nil {
		return stopped
	}
	if errors.Is(err, suite.ErrNoCase) {
		return fmt.Errorf("--run %s: %w", f.run, err)
	} else if err != nil {
		return err
	}
	if err := printer.Summary(report); err != nil {
		return err
	}
	if report.Failed() > 0 {
		return &exit{code: exitFailed}
	}
	return nil
}

// loadTests loads each test file that the paths lead to, once.
func (a *App) loadTests(paths []string) (files []*suite.File, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var names []string
	for _, path := range paths {
		found, err := a.testsAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			if slices.Contains(names, name) {
				continue
			}
			src, err := a.source(name, io.Discard)
			if err != nil {
				return nil, err
			}
			names, files = append(names, name), append(files, suite.Load(src))
		}
	}
	return files, nil
}

func (a *App) testsAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		found, err := parser.FindTests(path)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("no test file is in %s: its name ends with .test.yaml, and `braidrun init` writes one to start from", path)
		}
		return found, err
	}
	if path == "-" || strings.TrimSpace(path) == "" {
		return nil, errors.New("test needs the path of a file or a folder")
	}
	src, err := a.source(path, io.Discard)
	if err != nil {
		return nil, err
	}
	if parser.IsTest(path, src.Text) || testfile.WorkflowOf(path) != "" && !parser.IsWorkflow(src.Text) {
		return []string{filepath.Clean(path)}, nil
	}
	beside := testfile.NameFor(path)
	if _, err := os.Stat(beside); err != nil {
		return nil, fmt.Errorf("%s is no test file, and there is no %s beside it", path, beside)
	}
	return []string{filepath.Clean(beside)}, nil
}
