// Package heap sets the pace of the garbage collector. Importing it is all that it takes.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// room is how much is allocated before a collection, at the least. Each collection goes through the
// tables of all the libraries, however little the run itself holds, and most commands need none.
const room = 32 << 20

// In main this would be too late, as the libraries allocate enough for a collection while they are
// initialised. Go initialises a package with so few imports before most of them.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace sets the growth that the next collection waits for, and has itself called again after that one.
func pace(live uint64) {
	const usual, smallestHeap = 100, 4 << 20 // the runtime's own
	debug.SetGCPercent(int(max(usual, 100*room/max(live, smallestHeap))))
	runtime.AddCleanup(new([32]byte), func(struct{}) { pace(liveHeap()) }, struct{}{})
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
