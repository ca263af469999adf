package ordered

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestQueueOrdersAnyArrivalWithinItsMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var want, got []string
		for i := range 1 + random.IntN(80) {
			want = append(want, strings.Repeat(string(rune('0'+i)), random.IntN(50)))
		}
		q := &Queue{Dir: t.TempDir(), Memory: random.IntN(3) * 300, Emit: func(text string) error {
			got = append(got, text)
			return nil
		}}
		// Shuffled in stretches, so that the disk empties and is used again.
		for start := 0; start < len(want); {
			stretch := random.Perm(1 + random.IntN(len(want)-start))
			for _, i := range stretch {
				if err := q.Put(start+i, want[start+i]); err != nil || q.size > q.Memory {
					t.Fatalf("holds %d of %d bytes; error %v", q.size, q.Memory, err)
				}
			}
			start += len(stretch)
		}
		q.Close()
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
