// Package diff tells what changed between two recorded runs, or two batches. Begin at Compare.
package diff

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/trial/outcome"
)

// Diff is what changed from one run to another. Only Same, Result and Rows are about their results.
type Diff struct {
	// Same is false while either run has a result still to come.
	Same     bool     `json:"same"`
	Before   *Side    `json:"before"`
	After    *Side    `json:"after"`
	Files    []Change `json:"files"`
	Settings []Change `json:"settings"`
	Path     []Change `json:"path"`    // the steps whose status changed
	Outputs  []Change `json:"outputs"` // of steps that ended alike
	Result   []Change `json:"result"`
	Rows     *Rows    `json:"rows,omitempty"`
}

// Change is a text that differs.
type Change struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// changed adds a change to a list, if it is one.
func changed(list []Change, name, before, after string) []Change {
	if before == after {
		return list
	}
	return append(list, Change{name, before, after})
}

// Side is one of the runs. Its cost and time count a reply from the cache as what it took when it was new.
type Side struct {
	Run       string       `json:"run"`
	File      string       `json:"file"`
	Status    event.Status `json:"status"`
	Tokens    event.Tokens `json:"tokens"`
	CostUSD   *float64     `json:"cost_usd"`
	TimeMS    int64        `json:"time_ms"` // for a batch, the mean of its rows
	CacheHits int          `json:"cache_hits"`

	record store.Record
	setup  *runner.Setup
	read   *outcome.Run
	usage  event.Usage
}

func load(record store.Record) (*Side, error) {
	setup, err := runner.RecordedSetup(record)
	if err != nil {
		return nil, err
	}
	read, err := outcome.Read(record, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	return &Side{Run: record.ID, File: setup.File, Status: read.Whole().Status, record: record, setup: setup, read: read}, nil
}

func (s *Side) add(p *outcome.Pass) {
	s.usage.Add(p.Usage)
	s.Tokens, s.CostUSD, s.TimeMS, s.CacheHits = s.usage.Tokens(), s.usage.Cost(), s.TimeMS+p.DurationMS, s.CacheHits+p.Hits
}

// plain takes the run's own folder out of a text, as no two runs have the same. So it does with the
// number in a row's folder, which changes when the rows are sorted.
func (s *Side) plain(text, row string) string {
	if row != "" {
		text = strings.ReplaceAll(text, filepath.Join(s.record.Dir, "output", row), "{run}/output/{row}")
	}
	return strings.ReplaceAll(text, s.record.Dir, "{run}")
}

// Compare reads two records.
func Compare(first, second store.Record) (d *Diff, err error) {
	d = &Diff{Files: []Change{}, Settings: []Change{}, Path: []Change{}, Outputs: []Change{}, Result: []Change{}}
	if d.Before, err = load(first); err != nil {
		return nil, err
	}
	if d.After, err = load(second); err != nil {
		return nil, err
	}
	d.Files = compareMaps(d.Files, d.Before.files(d.After.File), d.After.files(d.After.File))
	d.Settings = compareMaps(d.Settings, d.Before.settings(), d.After.settings())
	switch before, after := d.Before.setup.Each != "", d.After.setup.Each != ""; {
	case before != after:
		return nil, fmt.Errorf("only one of the runs %s and %s is a batch; compare two batches, or two runs that are none", first.ID, second.ID)
	case before:
		return d, d.compareRows()
	}
	return d, d.compareRuns()
}

func compareMaps(list []Change, before, after map[string]string) []Change {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		list = changed(list, name, before[name], after[name])
	}
	return list
}

// files names each file by its path from the workflow's folder, and the workflow itself top, so that two
// workflows with other names or places can be compared.
func (s *Side) files(top string) map[string]string {
	files := map[string]string{}
	for path, text := range s.setup.Files {
		if path == s.setup.Root {
			path = top
		} else if relative, err := filepath.Rel(filepath.Dir(s.setup.Root), path); err == nil {
			path = filepath.Join(filepath.Dir(top), relative)
		}
		files[path] = text
	}
	return files
}

// settings returns what the run was given that bears on its result.
func (s *Side) settings() map[string]string {
	slices.Sort(s.read.Models)
	all := map[string]string{"models": strings.Join(s.read.Models, ", "), "--trigger": s.setup.Trigger, "--each": s.setup.Each,
		"--map": strings.Join(s.setup.Map, " "), "--replies": s.setup.Replies, "--allow": strings.Join(s.setup.Allow, ","), "--stub": strings.Join(s.read.Stubbed, ", ")}
	if s.read.Mock {
		all["models"] = "mocked"
	}
	for name, value := range s.setup.Variables {
		all["--var "+name] = value
	}
	return all
}

// compareResults lists what differs in how two passes ended. A run that is no batch is a row with no number.
func (d *Diff) compareResults(list []Change, before, after *row) ([]Change, error) {
	was, errBefore := d.Before.details(before)
	is, errAfter := d.After.details(after)
	list = changed(list, "status", string(before.pass.Status), string(after.pass.Status))
	list = changed(list, "output", d.Before.plain(before.pass.Output, before.number), d.After.plain(after.pass.Output, after.number))
	list = changed(list, "error", d.Before.plain(before.pass.Error, before.number), d.After.plain(after.pass.Error, after.number))
	return compareMaps(list, was, is), errors.Join(errBefore, errAfter)
}

// details returns what a pass gave besides its output, by name.
func (s *Side) details(r *row) (map[string]string, error) {
	all, err := s.written(r.number)
	if response := r.pass.Response; response != nil {
		if response.Status != http.StatusOK {
			all["response status"] = strconv.Itoa(response.Status)
		}
		for name, value := range response.Headers {
			all["response header "+http.CanonicalHeaderKey(name)] = s.plain(value, r.number)
		}
	}
	return all, err
}

func (d *Diff) compareRuns() error {
	before, after := d.Before.read.Whole(), d.After.read.Whole()
	d.Before.add(before)
	d.After.add(after)
	var err error
	if d.Result, err = d.compareResults(d.Result, &row{pass: before}, &row{pass: after}); err != nil {
		return err
	}
	d.Same = len(d.Result) == 0 && before.Ended()
	var was, is event.State
	if err := errors.Join(d.Before.record.Read(was.Apply), d.After.record.Read(is.Apply)); err != nil {
		return err
	}
	d.compareSteps(&was, &is, was.Steps, is.Steps)
	return nil
}

// absent is the status of a step that one of the runs does not have.
const absent = "absent"

// compareSteps goes through the steps of the later run, and then those that only the earlier one has.
func (d *Diff) compareSteps(was, is *event.State, earlier, later []*event.Step) {
	for _, after := range later {
		before := was.Step(after.Path)
		switch {
		case before == nil:
			d.Path = changed(d.Path, after.Path, absent, string(after.Status))
		case before.Status != after.Status:
			d.Path = changed(d.Path, after.Path, string(before.Status), string(after.Status))
		default:
			inside := len(d.Path) + len(d.Outputs)
			d.compareSteps(was, is, before.Children, after.Children)
			if len(d.Path)+len(d.Outputs) == inside { // otherwise its output would say the same again
				d.Outputs = changed(d.Outputs, after.Path, d.Before.plain(before.Output+before.Error, ""), d.After.plain(after.Output+after.Error, ""))
			}
		}
	}
	for _, before := range earlier {
		if is.Step(before.Path) == nil {
			d.Path = changed(d.Path, before.Path, string(before.Status), absent)
		}
	}
}
