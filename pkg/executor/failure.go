package executor

import (
	"slices"

	"braidrun/pkg/plan"
)

// failure is one step's failure, and what became of it.
type failure struct {
	node *plan.Node
	path string
	err  error

	hasHandlers bool // so its event said that it is handled, before any handler had run
	answered    bool // a handler succeeded
	// fatal says that no handler can make up for it: it stopped the run, or it directly blocked a step
	// other than its on_success targets.
	fatal bool
}

func (f *failure) handled() bool { return f.answered && !f.fatal }

// failures is a set, in the plan's order. A set is never changed, so steps share it.
type failures []*failure

func byRank(a, b *failure) int { return a.node.Rank - b.node.Rank }

func (set failures) has(f *failure) bool {
	_, found := slices.BinarySearchFunc(set, f, byRank)
	return found
}

func (set failures) with(other failures) failures { return union([]failures{set, other}) }

func union(sets []failures) failures {
	sets = slices.DeleteFunc(sets, func(set failures) bool { return len(set) == 0 })
	if len(sets) == 1 {
		return sets[0]
	}
	all := slices.Concat(sets...)
	slices.SortFunc(all, byRank)
	return slices.Compact(all)
}

func (set failures) without(other failures) failures {
	if len(other) == 0 {
		return set
	}
	return slices.DeleteFunc(slices.Clone(set), other.has)
}

// noteBlocked marks the failures that block n directly.
func (f *frame) noteBlocked(n *plan.Node, by failures) {
	for _, e := range n.In {
		if own := f.result(e.From).failure; own != nil && e.Blocks() && e.Kind&plan.OnSuccess == 0 && by.has(own) {
			own.fatal = true
		}
	}
}
