package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/llm/cache"
	"braidrun/pkg/report"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// runsFlags are the flags of runs.
type runsFlags struct {
	state           stateFlag
	workflow, prune string
	statuses        []string
	limit           int
	json, dryRun    bool
}

func (a *App) runsCommand() *cobra.Command {
	var f runsFlags
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List recorded runs, or delete old ones",
		Long: `List recorded runs, the latest first. A run whose process was killed is listed as dead.

--prune deletes the runs that ended longer ago than AGE, with their output_dir. It never deletes one
that is running, and one that is paused or unreadable only if --status names that.
With no filter, it also deletes the replies in the cache that are older than AGE.`,
		Example: `  braidrun runs --status failed,dead
  braidrun runs --workflow nightly --json
  braidrun runs --prune 30d`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runs(cmd, &f) },
	}
	f.state.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.workflow, "workflow", "", "only runs of the workflow called `NAME`")
	flags.StringSliceVar(&f.statuses, "status", nil, "only runs with one of these `STATUSES`: "+strings.Join(store.Statuses(), ", "))
	flags.IntVarP(&f.limit, "limit", "n", 0, "list only the latest `N`")
	flags.BoolVar(&f.json, "json", false, "print a JSON array")
	flags.StringVar(&f.prune, "prune", "", "delete and list the runs older than `AGE`, such as 12h or 30d")
	flags.BoolVar(&f.dryRun, "dry-run", false, "with --prune, delete nothing")
	return cmd
}

func (f *runsFlags) check(cmd *cobra.Command) error {
	for _, status := range f.statuses {
		if err := oneOf("status", status, store.Statuses()); err != nil {
			return err
		}
	}
	switch changed := cmd.Flags().Changed; {
	case changed("workflow") && f.workflow == "" || changed("status") && len(f.statuses) == 0:
		return errors.New("a filter is empty; give it a value, or leave it out")
	case changed("limit") && f.limit < 1:
		return errors.New("--limit must be at least 1")
	case f.dryRun && !changed("prune"):
		return errors.New("--dry-run goes with --prune; add that, or leave it out")
	}
	return exclusive(cmd, "prune", "limit")
}

func (a *App) runs(cmd *cobra.Command, f *runsFlags) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	all, err := store.List(a.stateDir(f.state))
	if err != nil {
		return err
	}
	recorded := len(all)
	list := slices.DeleteFunc(all, func(s store.Summary) bool {
		return f.workflow != "" && s.Workflow != f.workflow || f.statuses != nil && !slices.Contains(f.statuses, string(s.Status))
	})
	switch {
	case cmd.Flags().Changed("prune"):
		return a.prune(list, f)
	case recorded == 0:
		a.say("no run is recorded in %s", a.stateDir(f.state))
	case len(list) == 0:
		a.say("no run matches; without the filters, %d would be listed", recorded)
	case f.limit > 0:
		list = list[:min(len(list), f.limit)]
	}
	return a.listRuns(list, f.json)
}

func (a *App) prune(list []store.Summary, f *runsFlags) error {
	age, err := workflow.ParseDuration(f.prune)
	// A bare number would be seconds, where the user may well mean days.
	if err != nil || age < 0 || f.prune != "0" && strings.TrimRight(f.prune, "0123456789. ") != f.prune {
		return fmt.Errorf("--prune %q is not an age; write a number and a unit, such as 12h or 30d", f.prune)
	}
	var gone []store.Summary
	var faults []error
	spared := 0
	for _, s := range list {
		if ended := s.Started.Add(time.Duration(s.DurationMS) * time.Millisecond); s.Status == event.Running || time.Since(ended) < age {
			continue
		}
		if f.statuses == nil && (s.Status == event.Paused || s.Status == store.Unreadable) {
			spared++
			continue
		}
		err = nil
		if !f.dryRun {
			err = s.Remove()
		}
		if err == nil {
			gone = append(gone, s)
		} else if !errors.Is(err, store.ErrLive) {
			faults = append(faults, fmt.Errorf("cannot delete run %s: %w", s.ID, err))
		}
	}
	faults = append(faults, a.listRuns(gone, f.json))
	count := wording.Plural(len(gone), "run")
	if f.workflow == "" && f.statuses == nil { // a reply belongs to no one run
		replies, err := cache.In(a.stateDir(f.state)).Prune(age, f.dryRun)
		faults = append(faults, err)
		if replies > 0 {
			count += fmt.Sprintf(", and %d of the replies in the cache", replies)
		}
	}
	if f.dryRun {
		a.say("would delete %s", count)
	} else {
		a.say("deleted %s", count)
	}
	if spared > 0 {
		a.say("kept %d paused or unreadable; to delete those too, add --status paused,unreadable", spared)
	}
	if err := errors.Join(faults...); err != nil {
		return &exit{exitFailed, err}
	}
	return nil
}

func (a *App) listRuns(list []store.Summary, json bool) (err error) {
	var text strings.Builder
	if json {
		err = writeJSON(&text, report.Listing(list))
	} else if len(list) > 0 {
		err = report.WriteList(&text, list)
	}
	if err != nil {
		return err
	}
	return a.print(text.String(), json)
}
