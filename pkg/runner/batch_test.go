package runner

import (
	"math/rand/v2"
	"testing"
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
				if spare[now[i]]--; spare[now[i]] >= 0 {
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
