package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
)

// The statuses that only a record can have.
const (
	Dead       event.Status = "dead"       // its process ended before the run did
	Unreadable event.Status = "unreadable" // see Summary.Err
)

// Statuses returns every status that a run can be listed with.
func Statuses() (words []string) {
	for _, status := range []event.Status{event.Running, event.Succeeded, event.Failed, event.Paused, event.Cancelled, Dead, event.Pending, Unreadable} {
		words = append(words, string(status))
	}
	return words
}

// Summary is what a list shows of a run. A run that is recorded but has not started is event.Pending.
type Summary struct {
	Record `json:"-"`
	Err    error `json:"-"`

	Workflow   string       `json:"workflow"`
	Trigger    string       `json:"trigger,omitempty"`
	Status     event.Status `json:"status"`
	Paused     *event.Pause `json:"paused,omitempty"`
	Progress   *event.Count `json:"progress,omitempty"` // of a batch
	Started    time.Time    `json:"started"`            // the latest start or resume
	DurationMS int64        `json:"duration_ms"`        // since Started
	Usage      event.Usage  `json:"usage"`              // of all starts and resumes

	Cause   string    `json:"cause,omitempty"`  // the step that failed the run
	Error   string    `json:"error,omitempty"`  // its first line, or the start of that
	Expires time.Time `json:"expires,omitzero"` // of a paused run: the first deadline of a gate
	LastDay DaySpend  `json:"last_day,omitzero"`

	deadlines map[string]time.Time // of the gates that are open
}

// DaySpend is what a run used on the last day that it called a model, which is a local date.
type DaySpend struct {
	Day   string      `json:"day"`
	Usage event.Usage `json:"usage"`
}

// SpentOn returns what the run has used on a day, if that day is today.
func (s *Summary) SpentOn(day string) event.Usage {
	switch {
	case s.LastDay.Day == day:
		return s.LastDay.Usage
	case s.LastDay.Day == "" && Day(s.Started) == day: // an earlier release wrote the summary
		return s.Usage
	}
	return event.Usage{}
}

// Day returns the local date of a time.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// countRow adds a row that ended after the last count, as in a batch that is running or dead.
func (s *Summary) countRow(e *event.Event) {
	if _, inRow := event.Row(e.Path); !inRow || e.Type != event.StepFinished || event.Parent(e.Path) != "" || s.Progress == nil {
		return
	}
	if e.Status == event.Succeeded || e.Status == event.Failed {
		s.Progress.Done++
	}
	if e.Status == event.Failed {
		s.Progress.Failed++
	}
}

func (s *Summary) apply(e *event.Event) {
	s.countRow(e)
	switch e.Type {
	case Settings:
		s.Workflow = e.Name
	case event.RunStarted:
		s.Workflow, s.Trigger = e.Run.Workflow, e.Run.Trigger
		s.Status, s.Paused, s.Started, s.DurationMS = event.Running, nil, e.Time, 0
		s.Cause, s.Error, s.Expires, s.deadlines = "", "", time.Time{}, nil
	case event.RunFinished:
		s.Status, s.Paused, s.DurationMS = e.Status, e.Paused, e.DurationMS
		first, _, _ := strings.Cut(e.Error, "\n")
		s.Cause, s.Error, s.Expires = e.Cause, fmt.Sprintf("%.200s", first), time.Time{}
		if e.Status == event.Paused && len(s.deadlines) > 0 {
			s.Expires = slices.MinFunc(slices.Collect(maps.Values(s.deadlines)), time.Time.Compare)
		}
		s.deadlines = nil
	case event.ApprovalAsked:
		if e.Terms.Expires.IsZero() {
			break
		}
		if s.deadlines == nil {
			s.deadlines = map[string]time.Time{}
		}
		s.deadlines[e.Path] = e.Terms.Expires
	case event.ApprovalDecided, event.StepFinished:
		if e.Status != event.Held {
			delete(s.deadlines, e.Path)
		}
	case event.Progress:
		if e.Path == "" {
			s.Progress = &event.Count{Done: e.Done, Failed: e.Failed, Total: e.Total}
		}
	case event.ModelCall:
		s.Usage.Add(*e.Usage)
		if day := Day(e.Time); day != s.LastDay.Day {
			s.LastDay = DaySpend{Day: day}
		}
		s.LastDay.Usage.Add(*e.Usage)
	}
}

// Summary sums up the run as it is now.
func (r Record) Summary() (Summary, error) {
	file, err := os.Open(r.journal())
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	s, size, err := r.summarize(file)
	if err != nil || s.Status != event.Running {
		return s, err
	}
	free, err := tryLock(file, false)
	if err != nil || !free {
		s.DurationMS = time.Since(s.Started).Milliseconds()
		return s, err
	}
	if err := unlock(file); err != nil {
		return s, err
	}
	info, err := file.Stat()
	if err != nil {
		return s, err
	}
	// The run may have ended between the scan and the test of its lock.
	if info.Size() != size {
		if again, grown, err := r.summarize(file); err != nil || grown != size {
			return again, err
		}
	}
	s.Status, s.DurationMS = Dead, max(0, info.ModTime().Sub(s.Started).Milliseconds())
	return s, nil
}

// Live reports whether some process has the record open for writing.
func (r Record) Live() (bool, error) {
	file, err := os.Open(r.journal())
	if err != nil {
		return false, err
	}
	defer file.Close()
	free, err := tryLock(file, false)
	if free {
		return false, unlock(file)
	}
	return err == nil, err
}

// summarize returns the summary and the size of the whole lines. A closed journal ends with its
// summary, so only that of a live or dead run is read through.
func (r Record) summarize(file *os.File) (Summary, int64, error) {
	info, err := file.Stat()
	if err != nil {
		return Summary{}, 0, err
	}
	tail := make([]byte, min(info.Size(), 2048))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
		return Summary{}, 0, err
	}
	if tail, whole := bytes.CutSuffix(tail, []byte("\n")); whole {
		var last entry
		at := bytes.LastIndexByte(tail, '\n')
		if at >= 0 && json.Unmarshal(tail[at:], &last) == nil && last.Summary != nil && last.Version <= Version && last.Summary.whole() {
			last.Summary.Record = r
			return *last.Summary, info.Size(), nil
		}
	}
	s := Summary{Record: r, Status: event.Pending, Started: info.ModTime().UTC()}
	size, err := r.scan(file, summed, func(line entry, _ int) error {
		s.apply(line.Event)
		return nil
	})
	return s, size, err
}

// whole is false for the summary that an earlier release wrote of a failed run, which lacks the error.
func (s *Summary) whole() bool { return s.Status != event.Failed || s.Error != "" }

// summed reports whether a line may matter to a summary. Inside a JSON string a quote is escaped,
// so users' text seldom passes, and costs only time when it does.
func summed(line []byte) bool {
	return bytes.Contains(line, []byte(`"run_`)) || bytes.Contains(line, []byte(`"model_call"`)) ||
		bytes.Contains(line, []byte(`"braidrun_record"`)) || bytes.Contains(line, []byte(`"settings"`)) ||
		bytes.Contains(line, []byte(`"progress"`)) || bytes.Contains(line, []byte(`"approval_`)) ||
		bytes.Contains(line, []byte(`"step_finished","path":"[`))
}

// List sums up every run, the latest first. One that cannot be read is listed as Unreadable.
func List(stateDir string) ([]Summary, error) {
	all, err := records(stateDir, "")
	if err != nil {
		return nil, err
	}
	list := make([]Summary, len(all))
	spread(len(all), func(i int) { list[i] = all[i].listed() })
	list = slices.DeleteFunc(list, func(s Summary) bool { return s.foreign() })
	slices.SortFunc(list, func(a, b Summary) int { return LatestFirst(&a, &b) })
	return list, nil
}

// LatestFirst is the order of every list of runs.
func LatestFirst(a, b *Summary) int {
	return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID))
}

// listed is Summary with the error inside it.
func (r Record) listed() Summary {
	s, err := r.Summary()
	if err != nil {
		s = Summary{Record: r, Status: Unreadable, Err: err}
		if info, err := os.Stat(r.journal()); err == nil {
			s.Started = info.ModTime().UTC()
		}
	}
	return s
}

// foreign reports a folder that holds no journal of ours. It is the user's: it is not listed, so it is never pruned.
func (s *Summary) foreign() bool {
	return s.Err != nil && (errors.Is(s.Err, fs.ErrNotExist) || errors.Is(s.Err, errForeign))
}

// spread reads n records, several at once.
func spread(n int, read func(i int)) {
	var readers sync.WaitGroup
	count := min(runtime.GOMAXPROCS(0), 8, n)
	for first := range count {
		readers.Go(func() {
			for i := first; i < n; i += count {
				read(i)
			}
		})
	}
	readers.Wait()
}
