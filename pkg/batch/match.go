package batch

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"time"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/wording"
)

// maxRows is what a path's number may reach.
const maxRows = 1<<31 - 1

// copyRows hands over the source's rows. It returns nil only if they were all of them.
func (b *Batch) copyRows(ctx context.Context, visit func(rows.Row) error) error {
	began := time.Now()
	if b.Source.stream == nil {
		return b.Source.each(visit)
	}
	err := b.Source.each(func(row rows.Row) error {
		if err := b.Source.foreseen(row.Vars); err != nil && row.Err == nil {
			row.Err = fmt.Errorf("%s:%d: %w", b.Source.name, row.Line, err)
		}
		return visit(row)
	})
	// Ctrl-C also ends the program that feeds the pipe. The pipe may close before our own signal
	// arrives, so wait a moment before taking that for the end of the rows.
	if err == nil && time.Since(began) > 250*time.Millisecond {
		err = backoff.Sleep(ctx, 50*time.Millisecond)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// mark is a row's id and a hash of its content.
type mark struct {
	sum uint64
	id  int32
}

// sumOf leaves out the columns that the workflow does not use.
func (b *Batch) sumOf(seed maphash.Seed, row inputRow) uint64 {
	sum := maphash.String(seed, row.Error)
	for name, value := range row.Vars {
		if b.Source.plan.Names.Mentions(name) {
			sum += maphash.Comparable(seed, [2]string{name, value})
		}
	}
	return sum
}

// replaceRows puts the input as it is now in place of the spool. A row keeps its id wherever it has
// moved, and with that its finished work. After an error the spool is as it was, and no row runs.
func (b *Batch) replaceRows(ctx context.Context) error {
	seed, draft := maphash.MakeSeed(), b.spool()+".new"
	defer os.Remove(draft)
	w, err := createSpool(draft)
	if err != nil {
		return err
	}
	room := int64(readAhead)
	if old, err := os.Stat(b.spool()); err == nil {
		room += old.Size()
	}
	now := make([]uint64, 0, b.Source.Rows)
	err = b.copyRows(ctx, func(row rows.Row) error {
		if b.Source.stream != nil && w.size > room {
			return b.overflow()
		}
		masked := maskedRow(w.rows, row, b.Events.Secrets)
		now = append(now, b.sumOf(seed, masked))
		return w.add(masked)
	})
	if err = cmp.Or(err, w.close(true)); err != nil {
		return err
	}
	before := make([]mark, 0, len(now))
	// An error is dropped: a damaged old spool is replaced too.
	whole, _ := readSpool(b.spool(), nil, func(row inputRow) error {
		before = append(before, mark{b.sumOf(seed, row), int32(row.ID)})
		return nil
	})
	m := match(before, now, b.Resume.UsedIDs)
	if m.moved {
		if err := renumber(draft, m.ids); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, b.spool()); err != nil {
		return cannotKeep(err)
	}
	if whole && m.changed+len(m.gone) > 0 {
		b.emit(event.Event{Type: event.Notice, Text: fmt.Sprintf("%s has changed: %s new or edited, %d gone", b.Source.name, wording.Plural(m.changed, "row"), len(m.gone))})
	}
	for _, id := range m.gone {
		if id < b.Resume.UsedIDs {
			b.emit(event.Event{Type: event.StepFinished, Path: event.Item("", id), Status: event.Skipped, Reason: "it is no longer in the input"})
		}
	}
	b.supply.grow(len(now))
	return nil
}

func renumber(path string, ids []int32) error {
	w, err := createSpool(path + "2")
	if err != nil {
		return err
	}
	defer os.Remove(w.file.Name())
	_, err = readSpool(path, nil, func(row inputRow) error {
		row.ID = int(ids[w.rows])
		return w.add(row)
	})
	if err = cmp.Or(err, w.close(true)); err != nil {
		return err
	}
	return cannotKeep(os.Rename(w.file.Name(), path))
}

// matching is the id of each row of a new input.
type matching struct {
	ids     []int32
	moved   bool // some id is not its row's position
	changed int
	gone    []int
}

// match gives each row the id of an earlier one with its content. Any other is taken for an edit of
// the row that followed its predecessor, if that one is gone, and else gets an id that is not yet used.
// A wrong guess gives no wrong result: steps are reused only for the same values.
func match(before []mark, now []uint64, used int) matching {
	for _, old := range before {
		used = max(used, int(old.id)+1)
	}
	// follows[id+1] is the id of the row that came after id, and follows[0] that of the first row.
	follows, previous := slices.Repeat([]int32{-1}, used+len(now)+1), int32(-1)
	for _, old := range before {
		follows[previous+1], previous = old.id, old.id
	}
	slices.SortFunc(before, func(a, b mark) int { return cmp.Or(cmp.Compare(a.sum, b.sum), cmp.Compare(a.id, b.id)) })
	m, taken := matching{ids: make([]int32, len(now))}, make([]bool, used+len(now)+1)
	for i, sum := range now {
		// Equal rows are matched in order, so the search skips those that are already taken.
		at, found := slices.BinarySearchFunc(before, sum, func(old mark, sum uint64) int {
			if old.sum == sum && taken[old.id] {
				return -1
			}
			return cmp.Compare(old.sum, sum)
		})
		m.ids[i] = -1
		if found {
			m.ids[i], taken[before[at].id] = before[at].id, true
		}
	}
	previous = -1
	for i, id := range m.ids {
		if id < 0 {
			id = follows[previous+1]
			if id < 0 {
				id = previous + 1 // with no old spool, guess that the rows are still in the journal's order
			}
			if taken[id] {
				id = int32(used)
			}
			m.ids[i], taken[id], used = id, true, max(used, int(id)+1)
			m.changed++
		}
		previous, m.moved = id, m.moved || int(id) != i
	}
	for _, old := range before {
		if !taken[old.id] {
			m.gone = append(m.gone, int(old.id))
		}
	}
	slices.Sort(m.gone)
	return m
}
