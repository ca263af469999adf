package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/sheet"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/report"
	"braidrun/pkg/report/graph"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
	"braidrun/pkg/trial/suite"
)

func graphForms() []string { return []string{"mermaid", "dot"} }

// showFlags are the flags of show.
type showFlags struct {
	state             stateFlag
	json, html, graph bool
	to, file          string
}

func (a *App) showCommand() *cobra.Command {
	var f showFlags
	cmd := &cobra.Command{
		Use:   "show [RUN [STEP]]",
		Short: "Show a recorded run, or one of its steps",
		Long: `Show a run: each step's status, time, tokens and cost, and why a step did not run. RUN is an id
or the start of one; by default the latest run. It may still be going.

With STEP, show that step's input, model and tool calls, log, output and error. STEP is a name, or
a path such as 'each[3]/one'.`,
		Example: `  braidrun show
  braidrun show nightly draft
  braidrun show nightly -o results.xlsx
  braidrun show --html -o run.html
  braidrun show --graph --to dot | dot -Tsvg > run.svg`,
		Args:              arguments(0, 2),
		ValidArgsFunction: a.completeRun((*report.Run).Paths),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.show(cmd, args, &f) },
	}
	f.state.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	flags.BoolVar(&f.html, "html", false, "print one self-contained page: the graph, a timeline and each step's detail")
	flags.BoolVar(&f.graph, "graph", false, "print the graph, with the path taken")
	flags.StringVar(&f.to, "to", "mermaid", "the `FORM` of --graph: mermaid or dot")
	flags.StringVarP(&f.file, "output", "o", "", "write to `FILE`, not stdout; .xlsx, .csv and .jsonl get the run's results")
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions(graphForms(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (f *showFlags) check(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && (f.html || f.graph) {
		return errors.New("--html and --graph show a whole run; leave out the step")
	}
	if sheet.Writes(f.file) && (len(args) == 2 || f.html || f.graph) {
		return fmt.Errorf("-o %s is a table of a whole run's results; name another kind of file", f.file)
	}
	if cmd.Flags().Changed("to") && !f.graph {
		return errors.New("--to goes with --graph; add that, or leave it out")
	}
	return cmp.Or(checkTable(f.file, f.json), exclusive(cmd, "json", "html", "graph"), exclusive(cmd, "html", "graph"), oneOf("to", f.to, graphForms()))
}

func (a *App) show(cmd *cobra.Command, args []string, f *showFlags) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	record, err := a.findRun(f.state, argument(args, 0), len(args) > 0)
	if errors.Is(err, store.ErrNotFound) && len(args) > 0 {
		tests := stateFlag{suite.StateDir(a.stateDir(f.state))}
		if ofTest, missing := a.findRun(tests, args[0], true); missing == nil {
			record, err = ofTest, nil
		}
	}
	if err != nil {
		return err
	}
	run, err := report.Load(record, argument(args, 1))
	if err != nil {
		return err
	}
	run.StateDir = f.state.given
	if wantsResults(f.file) && len(args) < 2 && !f.json && !f.html && !f.graph {
		return a.showResults(record, &run.State, f.file)
	}
	var text strings.Builder
	switch {
	case len(args) == 2:
		err = showStep(&text, run, args[1], f.json)
	case f.json:
		err = writeJSON(&text, run.Result())
	case f.html:
		err = run.WriteHTML(&text, report.Frame{})
	case f.graph:
		err = showGraph(&text, run, f.to)
	default:
		err = run.WriteText(&text)
	}
	switch {
	case err != nil:
		return err
	case f.file != "" && f.file != "-":
		return textfile.Write(f.file, text.String())
	}
	return a.print(text.String(), f.json)
}

func showStep(w io.Writer, run *report.Run, path string, json bool) error {
	step, err := run.Step(path)
	if err != nil {
		return err
	}
	if !json {
		return run.WriteStep(w, step)
	}
	detail, err := run.Detail(step)
	if err != nil {
		return err
	}
	return writeJSON(w, detail)
}

func showGraph(w io.Writer, run *report.Run, form string) error {
	if run.State.Run.Batch {
		return fmt.Errorf("run %s is a batch, and each row takes its own path; see `%s`", run.ID, run.Command("show", "--html"))
	}
	p, err := runner.RecordedPlan(run.Record)
	if err != nil {
		return err
	}
	draw := graph.Mermaid
	if form == "dot" {
		draw = graph.Dot
	}
	_, err = io.WriteString(w, draw(p, &run.State))
	return err
}

func writeJSON(w io.Writer, value any) error {
	text, err := jsontext.Marshal(value)
	if err == nil {
		_, err = io.WriteString(w, text+"\n")
	}
	return err
}

// print writes to stdout what a record holds, so that it stays text in a terminal or a CI log.
func (a *App) print(text string, json bool) error {
	if json {
		return terminal.WriteJSON(a.Stdout, text, a.getenv)
	}
	return terminal.PrintResult(a.Stdout, a.Stderr, text, a.getenv)
}
