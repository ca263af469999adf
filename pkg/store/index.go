package store

import (
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"braidrun/pkg/event"
)

const (
	// An ended run changes only if it is resumed, so each Refresh looks at the latest and at a share of the rest.
	latestChecked, olderChecked = 200, 1000
	// A reading that takes longer than slowReading is not repeated until restFactor times as long has passed.
	slowReading = 20 * time.Millisecond
	restFactor  = 20
)

// Index is List for a process that asks again and again: it reads only the records that have changed.
// It is safe for concurrent use.
type Index struct {
	stateDir string
	touched  sync.Map // of ids

	mu       sync.Mutex
	byID     map[string]*indexed
	order    []*indexed // the latest first, unless unsorted
	unsorted bool
	open     map[*indexed]bool // the runs that have not ended
	sweep    int               // where in order the next look at older runs starts
	listed   time.Time         // when the folder was last listed
	nextList time.Time
}

type indexed struct {
	Summary
	size     int64 // of its journal
	nextRead time.Time
}

// NewIndex returns an index that is empty until its first Refresh.
func NewIndex(stateDir string) *Index {
	return &Index{stateDir: stateDir, byID: map[string]*indexed{}, open: map[*indexed]bool{}}
}

// Touch has the next Refresh look at a run for certain.
func (x *Index) Touch(id string) { x.touched.Store(id, true) }

// Refresh takes in what has changed on disk. Among very many runs, the changes that other processes
// make are noticed a little later.
func (x *Index) Refresh() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	runs, err := runsIn(x.stateDir)
	if err == nil {
		err = x.list(runs)
	}
	if err != nil {
		return err
	}
	for id := range x.touched.Range {
		x.touched.Delete(id)
		run := x.entry(runs, id.(string))
		run.nextRead, x.open[run] = time.Time{}, true
	}
	if x.sweep >= len(x.order) {
		x.sweep = 0
	}
	due := slices.Concat(x.order[:min(len(x.order), latestChecked)], x.order[x.sweep:min(len(x.order), x.sweep+olderChecked)])
	x.sweep += olderChecked
	for _, run := range due {
		x.open[run] = true
	}
	x.update(slices.Collect(maps.Keys(x.open)))
	return nil
}

func (x *Index) entry(runs, id string) *indexed {
	if x.byID[id] == nil {
		run := &indexed{Summary: Summary{Record: Record{ID: id, Dir: filepath.Join(runs, id)}}, size: -1}
		x.byID[id], x.open[run], x.order = run, true, append(x.order, run)
	}
	return x.byID[id]
}

// list adds the folders that are new, and drops those that are gone.
func (x *Index) list(runs string) error {
	start := time.Now()
	info, err := os.Stat(runs)
	// A folder's time may be as coarse as two seconds.
	if start.Before(x.nextList) || err == nil && info.ModTime().Before(x.listed.Add(-2*time.Second)) {
		return nil
	}
	entries, err := os.ReadDir(runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present := make(map[*indexed]bool, len(entries))
	for _, entry := range entries {
		if mayBeRecord(entry) {
			present[x.entry(runs, entry.Name())] = true
		}
	}
	x.order = slices.DeleteFunc(x.order, func(run *indexed) bool {
		if !present[run] {
			delete(x.byID, run.ID)
			delete(x.open, run)
		}
		return !present[run]
	})
	x.listed, x.nextList = start, restAfter(start)
	return nil
}

func restAfter(start time.Time) time.Time {
	if took := time.Since(start); took > slowReading {
		return time.Now().Add(restFactor * took)
	}
	return time.Time{}
}

func (x *Index) update(runs []*indexed) {
	var moved atomic.Bool
	spread(len(runs), func(i int) {
		started := runs[i].Started
		runs[i].read()
		if !runs[i].Started.Equal(started) {
			moved.Store(true)
		}
	})
	x.unsorted, x.open = x.unsorted || moved.Load(), map[*indexed]bool{}
	for _, run := range runs {
		if run.Status == event.Pending || run.Status == event.Running || run.Status == event.Paused || errors.Is(run.Err, fs.ErrNotExist) {
			x.open[run] = true
		}
	}
}

func (run *indexed) read() {
	start, size := time.Now(), int64(-2)
	if info, err := os.Stat(run.journal()); err == nil {
		size = info.Size()
	}
	if run.Status == event.Running {
		// Its whole journal must be read, and it may have died without adding to that.
		if live, _ := run.Live(); live && start.Before(run.nextRead) {
			return
		}
	} else if size == run.size {
		return
	}
	run.Summary, run.size = run.listed(), size
	run.nextRead = restAfter(start)
}

// All yields the runs, the latest first. The loop must not call the index, nor keep the pointer.
func (x *Index) All() iter.Seq[*Summary] {
	return func(yield func(*Summary) bool) {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.unsorted {
			slices.SortFunc(x.order, func(a, b *indexed) int { return LatestFirst(&a.Summary, &b.Summary) })
			x.unsorted = false
		}
		for _, run := range x.order {
			if run.Status != "" && !run.foreign() && !yield(&run.Summary) {
				return
			}
		}
	}
}

// Paused returns the runs that are paused, in no order.
func (x *Index) Paused() (paused []Summary) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for run := range x.open {
		if run.Status == event.Paused {
			paused = append(paused, run.Summary)
		}
	}
	return paused
}

// Status returns "" for a run that the index does not have.
func (x *Index) Status(id string) event.Status {
	x.mu.Lock()
	defer x.mu.Unlock()
	if run := x.byID[id]; run != nil && !run.foreign() {
		return run.Status
	}
	return ""
}
