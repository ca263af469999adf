package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/sheet"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// checkTable refuses a file whose name promises a spreadsheet that it would not get.
func checkTable(path string, json bool) error {
	if json && sheet.Writes(path) {
		return fmt.Errorf("--json cannot go with -o %s, which is a table; leave it out, or name a .json file", path)
	}
	return sheet.Check(path, 0)
}

// writeResult writes the result of a run that is no batch. A text that the workflow made for a .csv file stays as it is.
func (a *App) writeResult(path, text string) error {
	if !hasExtension(path, ".xlsx") && (!sheet.Writes(path) || !jsontext.IsContainer(jsontext.Unfence(text))) {
		return textfile.Write(path, text)
	}
	notes, err := batch.WriteOutput(path, strings.TrimSuffix(text, "\n"))
	a.sayNotes(path, notes)
	return err
}

func (a *App) sayNotes(path string, notes []string) {
	for _, note := range notes {
		a.say("warning: %s: %s", path, note)
	}
}

// wantsResults reports whether `show -o` names a file for the run's results, and not for its report.
func wantsResults(path string) bool {
	return sheet.Writes(path) || hasExtension(path, ".jsonl", ".ndjson")
}

// showResults writes the file that the run's own -o would have.
func (a *App) showResults(record store.Record, state *event.State, path string) error {
	if !state.Run.Batch {
		if state.Status != event.Succeeded {
			return fmt.Errorf("run %s has no result to write: its status is %s", record.ID, state.Status)
		}
		return a.writeResult(path, state.Finished.Output+"\n")
	}
	recorded, err := runner.RecordedBatch(record)
	if err != nil {
		return err
	}
	to := &rowWriter{resultFile: resultFile{path: path}}
	defer to.close()
	if err := to.open(); err != nil {
		return err
	}
	whole, err := recorded.Results(to.row)
	if err != nil {
		return err
	}
	if objection := to.objection(whole); objection != "" {
		return fmt.Errorf("%s is left as it was: %s; name another file", path, objection)
	}
	if !whole {
		a.say("warning: the record holds only the first %s of the input", wording.Plural(len(to.ended), "row"))
	}
	notes, err := to.save(path)
	a.sayNotes(path, notes)
	return err
}
