package server

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

// listed is how many runs the page of runs shows: of those that wait, and of the rest.
const listed = 100

// recent remembers which runs to list, so that a page that refreshes itself does not read a hundred
// thousand records each time.
type recent struct {
	mu             sync.Mutex
	latest, paused []store.Record // this server's, oldest first

	scanning sync.Mutex
	scanned  []store.Record
	nextScan time.Time
}

func (r *recent) add(record store.Record) { r.note(&r.latest, record) }

func (r *recent) addPaused(record store.Record) { r.note(&r.paused, record) }

func (r *recent) note(list *[]store.Record, record store.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append((*list)[max(0, len(*list)-listed+1):], record)
}

// scan finds the runs of other processes too, as often as that stays cheap.
func (r *recent) scan(stateDir string) ([]store.Record, error) {
	r.scanning.Lock()
	defer r.scanning.Unlock()
	start := time.Now()
	if start.Before(r.nextScan) {
		return r.scanned, nil
	}
	all, err := store.List(stateDir)
	if err != nil {
		return nil, err
	}
	r.scanned, r.nextScan = nil, time.Now().Add(restFactor*time.Since(start))
	paused, others := split(all)
	for _, s := range append(paused, others...) {
		r.scanned = append(r.scanned, s.Record)
	}
	return r.scanned, nil
}

// list returns the runs that are paused and the others, each with the latest first.
func (r *recent) list(stateDir string) (paused, others []store.Summary, err error) {
	records, err := r.scan(stateDir)
	if err != nil {
		return nil, nil, err
	}
	r.mu.Lock()
	records = slices.Concat(records, r.latest, r.paused)
	r.mu.Unlock()
	slices.SortFunc(records, func(a, b store.Record) int { return cmp.Compare(a.ID, b.ID) })
	var all []store.Summary
	for _, record := range slices.Compact(records) {
		if s, err := record.Summary(); err == nil { // one that is pruned or damaged is for `braidrun runs` to report
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b store.Summary) int { return b.Started.Compare(a.Started) })
	paused, others = split(all)
	return paused, others, nil
}

func split(all []store.Summary) (paused, others []store.Summary) {
	for _, s := range all {
		if s.Status == event.Paused && len(paused) < listed {
			paused = append(paused, s)
		} else if s.Status != event.Paused && len(others) < listed {
			others = append(others, s)
		}
	}
	return paused, others
}
