package executor

import (
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// picked is what was made of one step's output, with the nearest such steps before it.
type picked[T any] struct {
	rank   int
	value  T
	before []*picked[T]
}

// pickKey is a step's entry in frame.picks. Its type keeps callers apart.
type pickKey[T any] struct{ node *plan.Node }

// Earlier returns what pick makes of the outputs of the Ancestors that succeeded, leaving out those
// that it declines. Its answers are remembered for each T, so a long chain of steps is gone through
// once, and not once for each step in it.
func Earlier[T any](s *Scope, pick func(n *plan.Node, output string) (T, bool)) (values []T) {
	if s.frame.outer != nil {
		values = Earlier(s.frame.outer, pick)
	}
	// In a chain, no step is met twice, and the order is known.
	var chain []*picked[T]
	nearest := pickedBefore(s.frame, s.Node, pick)
	for ; len(nearest) == 1; nearest = nearest[0].before {
		chain = append(chain, nearest[0])
	}
	slices.Reverse(chain)
	var all []*picked[T]
	seen := map[*picked[T]]bool{}
	add := func(more []*picked[T]) {
		for _, p := range more {
			if !seen[p] {
				all, seen[p] = append(all, p), true
			}
		}
	}
	add(nearest)
	for i := 0; i < len(all); i++ {
		add(all[i].before)
	}
	slices.SortFunc(all, func(a, b *picked[T]) int { return a.rank - b.rank })
	values = slices.Grow(values, len(all)+len(chain))
	for _, p := range append(all, chain...) {
		values = append(values, p.value)
	}
	return values
}

// pickedBefore returns the nearest picked step on each path to n.
func pickedBefore[T any](f *frame, n *plan.Node, pick func(*plan.Node, string) (T, bool)) (nearest []*picked[T]) {
	if len(n.In) == 1 {
		return pickedAt(f, n.In[0].From, pick)
	}
	for _, e := range n.In {
		nearest = append(nearest, pickedAt(f, e.From, pick)...)
	}
	slices.SortFunc(nearest, func(a, b *picked[T]) int { return a.rank - b.rank })
	return slices.Clone(slices.Compact(nearest))
}

// pickedAt returns a settled step if it is picked, and otherwise the nearest before it that are.
func pickedAt[T any](f *frame, n *plan.Node, pick func(*plan.Node, string) (T, bool)) []*picked[T] {
	known, ok := f.picks.Load(pickKey[T]{n})
	if !ok {
		nearest := pickedBefore(f, n, pick)
		if r := f.result(n); r != nil && r.status == event.Succeeded {
			if value, ok := pick(n, r.output); ok {
				nearest = []*picked[T]{{n.Rank, value, nearest}}
			}
		}
		known, _ = f.picks.LoadOrStore(pickKey[T]{n}, nearest)
	}
	return known.([]*picked[T])
}
