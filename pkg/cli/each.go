package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// addBatchFlags adds --each and --sample. A resume takes them too, with its own meaning of --each.
func (f *settingFlags) addBatchFlags(cmd *cobra.Command, each string) {
	cmd.Flags().StringVar(&f.Each, "each", "", each)
	cmd.Flags().IntVar(&f.Sample, "sample", 0, "run only the first `N` rows of a batch, project time and cost for all, and pause")
}

// checkBatchFlags returns stdin, unless the rows take it.
func (f *settingFlags) checkBatchFlags(cmd *cobra.Command, stdin io.Reader) (io.Reader, error) {
	switch changed := cmd.Flags().Changed; {
	case changed("sample") && f.Sample < 1:
		return nil, errors.New("--sample must be at least 1")
	case changed("each") && f.Each == "":
		return nil, errors.New("--each needs a file of rows, or - for stdin")
	case f.Each == "-" && stdin == nil:
		return nil, errors.New("--each -: stdin is already in use; give a file")
	case f.Each == "-":
		return nil, nil
	}
	return stdin, nil
}

// rowWriter writes a batch's result to one place as the rows come: a line each, or with json, as the
// first member of one object.
type rowWriter struct {
	resultFile
	stdout func(text string) error
	file   *os.File
	rows   int
}

func (r *rowWriter) write(text string) (err error) {
	if r.path == "" {
		return r.stdout(text)
	}
	if r.file == nil {
		if r.file, err = os.Create(r.path); err != nil {
			return err
		}
	}
	_, err = r.file.WriteString(text)
	return err
}

// row writes whole lines only, as the live view needs, so a comma opens a line and does not end one.
func (r *rowWriter) row(line string) error {
	r.rows++
	if r.json && r.rows == 1 {
		line = "{\"rows\":[\n" + line
	} else if r.json {
		line = "," + line
	}
	return r.write(line + "\n")
}

func (r *rowWriter) finish(state *event.State) (err error) {
	text := ""
	if r.json {
		if text, err = jsontext.Marshal(state.Result()); err != nil {
			return err
		}
		text = "]," + strings.TrimPrefix(text, "{") + "\n"
		if r.rows == 0 {
			text = `{"rows":[` + text
		}
	}
	// A batch that broke down before its first row leaves an earlier result in place.
	if text != "" || r.path != "" && state.Status == event.Succeeded {
		err = r.write(text)
	}
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

// printRows has a batch's rows written where the flags say, and returns what ends the result.
func (w *watcher) printRows(run *runner.Run) (finish func(*event.State) error) {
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
	run.Printer.Line = func(line string) error {
		for _, to := range writers {
			if err := to.row(line); err != nil {
				return fmt.Errorf("cannot write the result: %w", err)
			}
		}
		return nil
	}
	return func(state *event.State) (err error) {
		for _, to := range writers {
			err = errors.Join(err, to.finish(state))
		}
		if err == nil && w.kept.path != "" && !w.quiet {
			w.say("the rows are in %s", w.kept.path)
		}
		return err
	}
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
	planned := survey.Rows
	if sample > 0 {
		planned = min(planned, sample)
	}
	w.say("rows: %d in all, %d malformed; the steps would run for the first %d", survey.Rows, survey.Malformed, planned)
}
