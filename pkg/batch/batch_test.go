package batch

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// However the input is edited, no two rows share an id, and a row runs again only if it is new.
func TestEditedRowsKeepTheirIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var before []mark
		for range 4 {
			now := make([]uint64, random.IntN(20))
			for i := range now {
				now[i] = random.Uint64N(15)
			}
			was, spare := map[int32]uint64{}, map[uint64]int{}
			for _, old := range before {
				was[old.id] = old.sum
				spare[old.sum]++
			}
			m := match(before, now, 0)
			want, kept, taken := 0, 0, map[int32]bool{}
			before = nil
			for i, id := range m.ids {
				spare[now[i]]--
				if spare[now[i]] >= 0 {
					want++
				}
				if sum, ok := was[id]; ok && sum == now[i] {
					kept++
				}
				taken[id], before = true, append(before, mark{now[i], id})
			}
			if len(taken) != len(now) || kept != want || m.changed != len(now)-want {
				t.Fatalf("%v after %v: got %+v, which keeps %d rows of %d", now, was, m, kept, want)
			}
		}
	}
}

// The calls of the first burst must not flatter the projection.
func TestProjectionFollowsTheRateLimit(t *testing.T) {
	var limit pace
	var rows sample
	start, usage := time.Unix(1000, 0), &event.Usage{Input: 10, Output: 5}
	call := func(began time.Duration) {
		limit.apply(&event.Event{Type: event.ModelCall, Time: start.Add(began + time.Second), DurationMS: 1000, Usage: usage})
		rows.add(&event.Event{Status: event.Succeeded, DurationMS: 1000, Usage: usage})
	}
	call(-time.Minute)
	if got := rows.project(600, 100, &limit); !strings.Contains(got, wording.Duration(6*time.Second)+" at -j 100") {
		t.Errorf("with no limit: %s", got)
	}
	limit.apply(&event.Event{Type: event.Waiting, Time: start, Code: event.RateLimited})
	for range 10 {
		call(-time.Millisecond)
	}
	for i := range 4 {
		call(time.Duration(i+1) * 500 * time.Millisecond)
	}
	if got := rows.project(600, 100, &limit); !strings.Contains(got, wording.Duration(5*time.Minute)+" at the rate limit") {
		t.Errorf("at two calls a second: %s", got)
	}
}
