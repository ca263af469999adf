package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// addBatchFlags adds --each and the flags that go with it. A resume takes them too, with its own meaning of --each.
func (f *settingFlags) addBatchFlags(cmd *cobra.Command, each string) {
	cmd.Flags().StringVar(&f.Each, "each", "", each)
	cmd.Flags().StringVar(&f.Sheet, "sheet", "", "take the rows from the sheet called `NAME` of an .xlsx file")
	cmd.Flags().StringArrayVar(&f.Map, "map", nil, "give a variable the cells of a column with another name, as `VARIABLE=COLUMN`")
	cmd.Flags().StringVar(&f.Encoding, "encoding", "", "read the rows as text in the encoding `NAME`, such as windows-1252")
	cmd.Flags().IntVar(&f.Sample, "sample", 0, "run only the first `N` rows of a batch, project time and cost for all, and pause")
}

// checkBatchFlags returns stdin, unless the rows take it.
func (f *settingFlags) checkBatchFlags(cmd *cobra.Command, stdin io.Reader) (io.Reader, error) {
	switch changed := cmd.Flags().Changed; {
	case changed("sample") && f.Sample < 1:
		return nil, errors.New("--sample must be at least 1")
	case changed("each") && f.Each == "":
		return nil, errors.New("--each needs a file of rows, a folder, a glob, or - for stdin")
	case f.Each == "-" && stdin == nil:
		return nil, errors.New("--each -: stdin is already in use; give a file")
	case f.Each == "-":
		return nil, nil
	}
	return stdin, nil
}

// printRows has a batch's rows written where the flags say, and returns what ends the result.
func (w *watcher) printRows(run *runner.Run) (finish func(*event.State) error) {
	if summary := run.Survey().Summary; summary != "" && !w.quiet {
		w.say("%s", summary)
	}
	var writers []*rowWriter
	if w.kept.path != "" {
		writers = append(writers, &rowWriter{resultFile: w.kept})
	}
	if w.file != "" || !w.events && (w.kept.path == "" || w.json) {
		writers = append(writers, &rowWriter{resultFile: resultFile{w.file, w.json},
			stdout: func(text string) error { return w.view.PrintJSON(w.Stdout, text) }})
	}
	// Thousands of rows that have not started would only push the others off the screen.
	run.Printer.Started = len(writers) == 1 && writers[0].resultFile == resultFile{} && terminal.IsTerminal(w.Stdout)
	run.Printer.Row = func(result *batch.Result) error {
		for _, to := range writers {
			if err := to.row(result); err != nil {
				return fmt.Errorf("cannot write the result: %w", err)
			}
		}
		return nil
	}
	return func(state *event.State) (err error) {
		for _, to := range writers {
			err = errors.Join(err, w.finishRows(to, run, state))
			to.close()
		}
		return err
	}
}

func (w *watcher) finishRows(to *rowWriter, run *runner.Run, state *event.State) (err error) {
	// A batch that broke down before its first row leaves an earlier result in place.
	switch {
	case to.json:
		err = to.endJSON(state)
	case state.Status == event.Succeeded:
		err = to.open()
	}
	if err != nil {
		return err
	}
	path := to.path
	// A failure with no row for its cause is one of the input or the record.
	whole := state.Status == event.Succeeded || state.Status == event.Paused || state.Finished != nil && state.Finished.Cause != ""
	if objection := to.objection(whole); objection != "" {
		extension := filepath.Ext(path)
		path = strings.TrimSuffix(path, extension) + "." + run.ID + extension
		if !run.NoRecord {
			w.say("%s is left as it was: %s; `%s` writes the rows so far", to.path, objection, w.showCommandFor(run.ID, path))
			return nil
		}
		w.say("%s is left as it was: %s; the rows so far go to %s", to.path, objection, path)
	}
	notes, err := to.save(path)
	w.sayNotes(path, notes)
	if err == nil && path == w.kept.path && path != "" && !w.quiet {
		w.say("the rows are in %s", path)
	}
	return err
}

// showCommandFor returns the command that writes a run's rows to a file.
func (w *watcher) showCommandFor(id, path string) string {
	if !wantsResults(path) {
		path += ".jsonl"
	}
	return terminal.Command(w.state.given, "show", id, "-o", path)
}

// notStarted gives the exit of a signal to an error that it may have caused, in the wait for a batch's first row.
func (w *watcher) notStarted(err error) error {
	if signalled := w.exit(err); err != nil && signalled != nil {
		return signalled
	}
	return err
}

// showSurvey is the part of --dry-run that describes a batch's rows.
func (w *watcher) showSurvey(survey *batch.Survey, sample int) {
	for _, text := range survey.Warnings {
		w.say("warning: %s", text)
	}
	for _, fault := range survey.Faults {
		w.say("warning: %v", fault)
	}
	if survey.Summary != "" {
		w.say("%s", survey.Summary)
	}
	planned := survey.Rows
	if sample > 0 {
		planned = min(planned, sample)
	}
	w.say("rows: %d in all, %d malformed; the steps would run for the first %d", survey.Rows, survey.Malformed, planned)
}

// runArguments says how to give a glob, which the shell has turned into several arguments.
func runArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 1 && cmd.Flags().Changed("each") {
		return fmt.Errorf("unexpected argument %q; put quotes around a glob, as in --each 'docs/*.pdf'", args[1])
	}
	return arguments(1, 1)(cmd, args)
}
