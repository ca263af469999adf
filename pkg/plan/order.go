package plan

import (
	"container/heap"
	"slices"
	"strings"

	"braidrun/pkg/workflow/diag"
)

// Queue hands out nodes by priority, then file order. Rollbacks go before all.
type Queue struct{ nodes nodeHeap }

// Push adds a node.
func (q *Queue) Push(n *Node) { heap.Push(&q.nodes, n) }

// Pop removes and returns the first node.
func (q *Queue) Pop() *Node { return heap.Pop(&q.nodes).(*Node) }

// First returns the node that Pop would, or nil.
func (q *Queue) First() *Node {
	if len(q.nodes) == 0 {
		return nil
	}
	return q.nodes[0]
}

// Len returns how many nodes wait.
func (q *Queue) Len() int { return len(q.nodes) }

// Before reports whether n starts before other when both are ready.
func (n *Node) Before(other *Node) bool {
	if n.Undoes != other.Undoes {
		return n.Undoes
	}
	if n.Step.Priority != other.Step.Priority {
		return n.Step.Priority > other.Step.Priority
	}
	return n.Index < other.Index
}

type nodeHeap []*Node

func (h nodeHeap) Len() int           { return len(h) }
func (h nodeHeap) Less(i, j int) bool { return h[i].Before(h[j]) }
func (h nodeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *nodeHeap) Push(n any)        { *h = append(*h, n.(*Node)) }
func (h *nodeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// order ranks the nodes. Where they form a cycle, it reports it, breaks it and goes on.
func (b *builder) order(p *Plan) {
	waiting := make([]int, len(p.Nodes)) // edges from unranked nodes; below 1 once queued
	var ready Queue
	for i, n := range p.Nodes {
		waiting[i] = len(n.In)
		if waiting[i] == 0 {
			ready.Push(n)
		}
	}
	p.Order = make([]*Node, 0, len(p.Nodes))
	for stuck := 0; len(p.Order) < len(p.Nodes); {
		if ready.Len() == 0 {
			for waiting[stuck] <= 0 {
				stuck++
			}
			for _, n := range b.reportCycle(p.Nodes[stuck], waiting) {
				waiting[n.Index] = 0
				ready.Push(n)
			}
		}
		n := ready.Pop()
		n.Rank, p.Order = len(p.Order), append(p.Order, n)
		for _, next := range n.Out {
			waiting[next.Index]--
			if waiting[next.Index] == 0 {
				ready.Push(next)
			}
		}
	}
}

// reportCycle walks back from a stuck node until it comes round, and returns the cycle's nodes.
func (b *builder) reportCycle(n *Node, waiting []int) []*Node {
	var trail []Edge
	seen := map[*Node]int{}
	for {
		if at, ok := seen[n]; ok {
			trail = trail[at:]
			break
		}
		seen[n] = len(trail)
		e := n.In[slices.IndexFunc(n.In, func(e Edge) bool { return waiting[e.From.Index] > 0 })]
		trail, n = append(trail, e), e.From
	}
	nodes, names := make([]*Node, len(trail)), []string{n.Name}
	var kinds EdgeKind
	for i, e := range trail {
		nodes[i], names, kinds = e.From, append(names, e.From.Name), kinds|e.Kind
	}
	slices.Reverse(names)
	fault := b.r.Errorf(trail[0].Pos, diag.Cycle, "steps wait for each other in a cycle: %s", strings.Join(names, " -> "))
	switch {
	case kinds&Chooses != 0:
		fault.Fix("a step that is chosen runs once, so next cannot loop; use repeat_until or state_machine")
	case kinds&Implied != 0 && len(trail) == 1:
		fault.Fix("a step can read its own output only in a repeat_until or another loop")
	case kinds&Implied != 0:
		fault.Fix("reading a step's output waits for that step; remove a reference or a dependency")
	default:
		fault.Fix("remove one of these dependencies")
	}
	return nodes
}
