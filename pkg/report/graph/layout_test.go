package graph

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"braidrun/pkg/event"
)

func randomGraph(random *rand.Rand, size int) (steps []event.Declared) {
	for i := range size {
		step := event.Declared{Name: fmt.Sprint("s", i)}
		for range min(i, random.IntN(3)) {
			step.After = append(step.After, fmt.Sprint("s", random.IntN(i)))
		}
		steps = append(steps, step)
	}
	return steps
}

func TestStepsNeverOverlapOrLeaveTheDrawing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		steps := randomGraph(random, 1+random.IntN(40))
		d := LayOut(nil, &event.State{Run: event.Run{Steps: steps}})
		for i, a := range d.Nodes {
			if a.X < 0 || a.Y < 0 || a.X+nodeWidth > d.Width || a.Y+nodeHeight > d.Height {
				t.Fatalf("%v: step %d is outside", steps, i)
			}
			for j, b := range d.Nodes[:i] {
				if max(a.X-b.X, b.X-a.X) < nodeWidth && max(a.Y-b.Y, b.Y-a.Y) < nodeHeight {
					t.Fatalf("%v: steps %d and %d overlap", steps, i, j)
				}
			}
		}
	}
}
