package server

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

const (
	pageSize     = 50
	waitingShown = 20 // paused runs, which head the first page however old they are
)

// runFilter is the query of the page of runs.
type runFilter struct {
	Search, Workflow, Status string
	From, To                 string // local dates; both count

	from, to time.Time
	after    *store.Summary // the last run of the page before
}

func readFilter(query url.Values) (f runFilter, err error) {
	f = runFilter{Search: strings.TrimSpace(query.Get("q")), Workflow: query.Get("workflow"), Status: query.Get("status"),
		From: query.Get("from"), To: query.Get("to")}
	if f.Status != "" && !slices.Contains(store.Statuses(), f.Status) {
		return f, refuse(http.StatusBadRequest, "the status must be %s", workflow.OneOf(store.Statuses()))
	}
	var faults [2]error
	f.from, faults[0] = time.ParseInLocation(time.DateOnly, cmp.Or(f.From, "0001-01-01"), time.Local)
	f.to, faults[1] = time.ParseInLocation(time.DateOnly, cmp.Or(f.To, "9999-01-01"), time.Local)
	if errors.Join(faults[:]...) != nil {
		return f, refuse(http.StatusBadRequest, "write a date as year, month and day, such as 2027-01-31")
	}
	f.to = f.to.AddDate(0, 0, 1)
	// A page goes on from a run, and not from a count, so new runs do not shift it.
	if nanos, id, ok := strings.Cut(query.Get("after"), "."); ok {
		started, err := strconv.ParseInt(nanos, 10, 64)
		if err != nil {
			return f, refuse(http.StatusBadRequest, "this link to a page of runs is wrong")
		}
		f.after = &store.Summary{Record: store.Record{ID: id}, Started: time.Unix(0, started)}
	}
	return f, nil
}

// Active reports whether any run is left out.
func (f *runFilter) Active() bool { return f.Search+f.Workflow+f.Status+f.From+f.To != "" }

func (f *runFilter) takes(run *store.Summary) bool {
	return strings.Contains(run.ID, f.Search) && (f.Workflow == "" || run.Workflow == f.Workflow) && (f.Status == "" || string(run.Status) == f.Status) &&
		(f.From == "" || !run.Started.Before(f.from)) && run.Started.Before(f.to)
}

type runsView struct {
	*runFilter
	Waiting, Lines      []report.Line
	Paused, Matches     int
	First, Next         string // links to other pages
	Workflows, Statuses []string
	Today               today
	Schedules           []Entry
}

// today sums up the local date.
type today struct {
	Runs, Failed int
	Usage        event.Usage
	Visitors     string // what they have used of their limits
}

// Spent never passes off a cost that is not known as none.
func (t today) Spent() string {
	if t.Usage.Unpriced {
		return wording.Dollars(t.Usage.CostUSD) + ", and calls of unknown cost"
	}
	return wording.Dollars(t.Usage.CostUSD)
}

func (s *Server) runsPage(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter, err := readFilter(query)
	if err = cmp.Or(err, s.index.Refresh()); err != nil {
		return err
	}
	view := runsView{runFilter: &filter, Statuses: store.Statuses()}
	more := view.gather(s.index.All(), s.now())
	query.Del("after")
	if filter.after != nil {
		view.First = "/runs?" + query.Encode()
	}
	if more {
		last := view.Lines[len(view.Lines)-1]
		query.Set("after", fmt.Sprint(last.Started.UnixNano(), ".", last.ID))
		view.Next = "/runs?" + query.Encode()
	}
	view.Schedules = slices.DeleteFunc(s.Entries(), func(e Entry) bool { return e.Type != "schedule" })
	if slices.ContainsFunc(s.catalog.triggers(), func(t *trigger) bool { return t.Public }) && s.Public.Budget > 0 {
		day, err := s.readPublicDay()
		if err != nil {
			return err
		}
		view.Today.Visitors = fmt.Sprintf("%s of %s, %d of %d runs", wording.Dollars(day.Spent), wording.Dollars(s.Public.Budget), day.Runs, s.Public.Runs)
	}
	return s.render(w, r, http.StatusOK, "runs", "Runs", view)
}

// gather fills in the view in one pass, and reports whether another page follows.
func (v *runsView) gather(runs iter.Seq[*store.Summary], now time.Time) (more bool) {
	day, names := store.Day(now), map[string]bool{v.Workflow: true}
	midnight, _ := time.ParseInLocation(time.DateOnly, day, time.Local) // Day has written it
	for run := range runs {
		names[run.Workflow] = true
		if run.Usage != (event.Usage{}) {
			v.Today.Usage.Add(run.SpentOn(day))
		}
		if !run.Started.Before(midnight) {
			v.Today.Runs++
			if run.Status == event.Failed || run.Status == store.Dead {
				v.Today.Failed++
			}
		}
		if !v.takes(run) {
			continue
		}
		v.Matches++
		if run.Status == event.Paused {
			v.Paused++
		}
		switch {
		case run.Status == event.Paused && !v.Active() && v.after == nil && len(v.Waiting) < waitingShown:
			v.Waiting = append(v.Waiting, report.LineOf(*run))
		case v.after != nil && store.LatestFirst(run, v.after) <= 0:
		case len(v.Lines) < pageSize:
			v.Lines = append(v.Lines, report.LineOf(*run))
		default:
			more = true
		}
	}
	delete(names, "")
	v.Workflows = slices.Sorted(maps.Keys(names))
	return more
}
