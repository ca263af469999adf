package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
	"braidrun/pkg/trial/eval"
)

// evalFlags are the flags of eval.
type evalFlags struct {
	settingFlags
	output                   outputFlags
	models, replies          []string
	expects, checks, rubrics []string
	judgeModel, html, resume string
	repeat                   int
	minPass                  float64
}

func (a *App) evalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval FILE...",
		Short: "Score workflows and models on labelled rows",
		Long: `Run each workflow with each --model on the rows of --each, and compare their pass rates, cost and time.

A row passes if it meets every --expect, --check and --judge. The workflow never sees a column of --expect.
Replies are cached, so a second evaluation pays only for what has changed. Scripts run, but nothing is published.

The exit code is 1 if a pass rate is below --min-pass or, without that flag, if any row ends in an error.`,
		Example: `  braidrun eval old.yaml new.yaml --each gold.csv --expect output=label
  braidrun eval flow.yaml --each gold.csv --expect team=team --model openai/gpt-4o-mini --model ollama/qwen3
  braidrun eval flow.yaml --each questions.csv --judge "It answers the question" --min-pass 90`,
		Args:              arguments(1, -1),
		ValidArgsFunction: completeFile,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.eval(cmd, args, &f) },
	}
	flags, ofRun := cmd.Flags(), &cobra.Command{}
	f.add(ofRun)
	f.addBatchFlags(ofRun, "score the rows of `FILE`: CSV, JSON Lines or .xlsx")
	for name := range strings.FieldsSeq("each sheet map encoding var var-file env-file jobs strict approve stub allow mock max-cost max-tokens price") {
		flags.AddFlag(ofRun.Flags().Lookup(name))
	}
	f.output.state.add(cmd)
	flags.StringArrayVar(&f.models, "model", nil, "try each workflow with `PROVIDER/NAME` for every agent; give it again for another")
	flags.StringArrayVar(&f.replies, "replies", nil, "as --mock, with the answers in `FILE`: one for all workflows, or one for each")
	flags.StringArrayVar(&f.expects, "expect", nil, "compare a value with a column, as `NAME=COLUMN`; output is the result")
	flags.StringArrayVar(&f.checks, "check", nil, "pass only the rows that meet `CONDITION`")
	flags.StringArrayVar(&f.rubrics, "judge", nil, "pass only the rows whose result a model finds to meet `RUBRIC`")
	flags.StringVar(&f.judgeModel, "judge-model", "", "judge with `PROVIDER/NAME`, and not the default model")
	flags.IntVar(&f.repeat, "repeat", 1, "run each row `N` times, to see how steady it is")
	flags.IntVar(&f.Sample, "sample", 0, "score only the first `N` rows")
	flags.Float64Var(&f.minPass, "min-pass", 0, "exit with 1 if a pass rate is below `PERCENT`")
	flags.BoolVar(&f.Cache, "cache", true, "reuse the replies to requests that were made before; --cache=false asks again")
	flags.BoolVar(&f.Send, "send", false, "send notifications, and requests other than GET and HEAD")
	flags.StringVar(&f.Trigger, "trigger", "", "start from the trigger called `NAME`")
	flags.StringVar(&f.resume, "resume", "", "go on with the evaluation that has this `ID`, and keep its finished rows")
	flags.StringVar(&f.html, "html", "", "also write the report to `FILE` as one page")
	flags.BoolVar(&f.output.json, "json", false, "print the report as one JSON object")
	flags.BoolVarP(&f.output.quiet, "quiet", "q", false, "show only the report, warnings and failures")
	return cmd
}

func (f *evalFlags) check(cmd *cobra.Command, files []string) error {
	switch changed := cmd.Flags().Changed; {
	case f.Each == "":
		return errors.New("give the rows to score with --each FILE")
	case f.repeat < 1:
		return errors.New("--repeat must be at least 1")
	case !(f.minPass >= 0 && f.minPass <= 100):
		return errors.New("--min-pass is a percentage, from 0 to 100")
	case f.minPass > 0 && f.minPass < 1:
		return fmt.Errorf("--min-pass is a percentage, so %g would let nearly anything pass; write %.4g", f.minPass, 100*f.minPass)
	case changed("judge-model") && (len(f.rubrics) == 0 || f.judgeModel == ""):
		return errors.New("--judge-model needs a model, and a rubric in --judge")
	case slices.Contains(f.models, "") || slices.Contains(f.replies, "") || changed("resume") && f.resume == "" || changed("html") && f.html == "":
		return errors.New("--model, --replies, --resume and --html need a value")
	case len(f.replies) > 1 && len(f.replies) != len(files):
		return errors.New("give one --replies for all the workflows, or one for each in their order")
	case slices.Contains(files, "-"):
		return errors.New("an evaluation cannot read a workflow from stdin; give a file")
	case f.html == "":
		return nil
	}
	page, _ := os.Stat(f.html)
	for _, input := range append([]string{f.Each}, files...) {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, page) {
			return fmt.Errorf("--html %s would write over an input; name another file", f.html)
		}
	}
	return textfile.CheckWritable(f.html)
}

// variants pairs each workflow with each model.
func (f *evalFlags) variants(files []string) (all []eval.Variant, err error) {
	models := f.models
	if len(models) == 0 {
		models = []string{""}
	}
	for i, file := range files {
		var v eval.Variant
		if v.Workflow, err = runner.Load(file); err != nil {
			return nil, err
		}
		if len(f.replies) > 0 {
			v.Replies = f.replies[i%len(f.replies)]
		}
		for _, v.Model = range models {
			all = append(all, v)
		}
	}
	return all, nil
}

func (a *App) eval(cmd *cobra.Command, files []string, f *evalFlags) (err error) {
	if err := cmp.Or(f.check(cmd, files), f.read(cmd, a.Stdin)); err != nil {
		return err
	}
	e := &eval.Evaluation{Settings: f.Settings, JudgeModel: f.judgeModel, Repeat: f.repeat, ID: cmp.Or(f.resume, store.NewID()), Resume: f.resume != ""}
	if e.Criteria, err = eval.ParseCriteria(f.expects, f.checks, f.rubrics); err != nil {
		return err
	}
	if e.Variants, err = f.variants(files); err != nil {
		return err
	}
	w, err := a.watch(cmd, f.output, true)
	if err != nil {
		return err
	}
	defer w.close()
	e.Runner, e.Execute = w.runner, w.executePart
	if err := e.Check(); err != nil {
		return w.notStarted(err)
	}
	report, err := e.Run(w.ctx)
	if err != nil {
		return cmp.Or(w.exit(err), error(&exit{exitFailed, err}))
	}
	if err := w.printEvaluation(report, f.html); err != nil {
		return &exit{exitFailed, err}
	}
	var minPass *float64
	if cmd.Flags().Changed("min-pass") {
		minPass = &f.minPass
	}
	return w.endEvaluation(report, report.Shortfalls(minPass))
}

// executePart runs one batch of an evaluation, in a view of its own.
func (w *watcher) executePart(title string, run *runner.Run) error {
	if !w.quiet {
		w.say("%s", title)
	}
	w.showWarnings(run)
	view := terminal.NewView(w.Stderr, terminal.Options{Quiet: w.quiet, Getenv: w.getenv, Recorded: true, StateDir: w.state.given})
	defer view.Close()
	return run.Execute(w.ctx, view.Event)
}

func (w *watcher) printEvaluation(report *eval.Report, html string) (err error) {
	var text strings.Builder
	if w.json {
		err = writeJSON(&text, report)
	} else {
		text.WriteString(report.Text())
	}
	if html != "" {
		err = errors.Join(err, textfile.Fill(html, report.WriteHTML))
	}
	return errors.Join(w.print(text.String(), w.json), err)
}

func (w *watcher) endEvaluation(report *eval.Report, shortfalls []string) error {
	for _, text := range shortfalls {
		w.say("error: %s", text)
	}
	signalled := w.exit(nil)
	if slices.ContainsFunc(report.Variants, func(s *eval.Score) bool { return s.Unfinished+s.Errors > 0 }) {
		w.say("to go on with the rows that have no result, give the same command with --resume %s", report.ID)
	}
	switch {
	case signalled != nil:
		return signalled
	case len(shortfalls) == 0:
		return nil
	case report.Paused:
		return &exit{code: exitPaused}
	}
	return &exit{code: exitFailed}
}
