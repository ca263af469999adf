package plan

import (
	"slices"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// undo is one rollback action.
type undo struct {
	by, target *Node // by is nil for on_error
	pos        diag.Pos
}

// linkChoices adds the edges of next, parallel, routes and rollback, and gates their targets.
func (b *builder) linkChoices(p *Plan) {
	var undos []undo
	var onError []*Node
	choose := func(from *Node, kind EdgeKind, names []workflow.Name) {
		for _, name := range names {
			switch target := b.sibling(p, name); {
			case target == nil:
			case from == nil:
				target.Gated, onError = true, append(onError, target)
			default:
				target.Gated = true
				connect(from, target, kind, "", name.Pos)
			}
		}
	}
	act := func(from *Node, kind EdgeKind, actions []*workflow.Action) {
		for _, a := range actions {
			choose(from, kind, a.Targets())
			if a.Rollback.Blank() {
				continue
			}
			if target := b.sibling(p, a.Rollback); target != nil {
				undos = append(undos, undo{from, target, a.Rollback.Pos})
			}
		}
	}
	for _, n := range p.Nodes {
		choose(n, Route, n.Uses.Routes)
		act(n, OnSuccess, n.Step.OnSuccess)
		act(n, OnFailure, n.Step.OnFailure)
	}
	if p.Outer == nil {
		act(nil, 0, b.w.OnError())
	}
	linkOnError(p, append(onError, linkRollbacks(p, undos)...))
}

// linkRollbacks makes each target run only as a rollback: undoing work that went well would do
// harm. A target that the work itself needs keeps its turn, and gets a second node for the rollback.
// It returns the nodes that on_error rolls back with.
func linkRollbacks(p *Plan, undos []undo) (onError []*Node) {
	repeats := map[*Node]*Node{}
	for _, u := range undos {
		if repeats[u.target] == nil && u.needed() {
			repeats[u.target] = repeat(p, u.target)
		}
	}
	for _, u := range undos {
		target := u.target
		if again := repeats[target]; again != nil {
			target = again
		}
		target.Gated, target.Undoes = true, true
		if u.by == nil {
			onError = append(onError, target)
		} else {
			connect(u.by, target, Rollback, "", u.pos)
		}
	}
	return onError
}

func (u undo) needed() bool {
	if u.by == nil {
		return u.target.Gated || len(u.target.Out) > 0
	}
	return u.target.Gated || reach([]*Node{u.target}, successors)[u.by] ||
		slices.ContainsFunc(u.target.Uses.Writes, func(name string) bool {
			_, reads := u.by.Read(name)
			return reads && u.target.Index < u.by.Index
		})
}

func repeat(p *Plan, n *Node) *Node {
	again := *n
	again.Name, again.Index, again.Repeats = n.Name+" (rollback)", len(p.Nodes), n
	again.In, again.Out, again.edgeIndex, again.Reads = nil, nil, nil, slices.Clone(n.Reads)
	again.Uses.Writes, again.Uses.Open = nil, false
	connect(n, &again, After, "rollback", n.Step.Name.Pos)
	p.Nodes = append(p.Nodes, &again)
	return &again
}

// RollbackOf returns the node that runs when an action names n as its rollback.
func (n *Node) RollbackOf() *Node {
	for _, next := range n.Out {
		if next.Repeats == n {
			return next
		}
	}
	return n
}

// linkOnError makes the steps that on_error chooses wait for all that could fail before them.
func linkOnError(p *Plan, targets []*Node) {
	if len(targets) == 0 {
		return
	}
	later := reach(targets, successors)
	for _, n := range p.Nodes {
		if !later[n] && !slices.ContainsFunc(n.Out, func(next *Node) bool { return !later[next] }) {
			for _, target := range targets {
				connect(n, target, After, "on_error", target.Step.Name.Pos)
			}
		}
	}
	for _, target := range targets {
		target.OnError = true
	}
}

// linkAfterRollbacks makes what follows a step wait for its rollback, where the order allows.
func linkAfterRollbacks(p *Plan) {
	for _, undoing := range p.Nodes {
		if !undoing.Undoes {
			continue
		}
		for _, e := range undoing.In {
			for _, next := range e.From.Out {
				if e.Kind&Rollback != 0 && next.Rank > undoing.Rank {
					connect(undoing, next, After, "rollback", e.Pos)
				}
			}
		}
	}
}
