// Package plan checks a workflow as a whole and builds its graph, which is immutable once built.
//
// It knows no step kind: each reports what it uses (workflow.Uses). Dependencies, output
// references and choices form the graph. Its order by priority, then file order, then fixes which
// write of a variable each read sees, and adds the edges for that.
package plan

import (
	"slices"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// Plan is one list of steps: a workflow's, or a body nested in a step.
type Plan struct {
	Workflow *workflow.Workflow
	Names    *Names
	Outer    *Node    // the step whose body this is; nil at the top of a workflow
	Nodes    []*Node  // in file order
	Order    []*Node  // in an order that every edge agrees with
	Writes   []*Write // in that order
	Open     bool     // some step may set variables that Writes lacks

	byName  map[string]*Node
	outputs map[string]Target // further outputs
}

// Node is a step in a graph.
type Node struct {
	Step    *workflow.Step
	Name    string
	Plan    *Plan
	Index   int // in Plan.Nodes
	Rank    int // in Plan.Order
	RunWhen workflow.RunWhen
	Uses    workflow.Uses

	In  []Edge
	Out []*Node

	Reads    []Read   // the variables that it names, its bodies' included
	EnvReads []string // those of them that its own script names as WF_VAR_NAME
	Writes   []*Write // the variables that it may set, likewise
	Sources  []*Node  // the steps whose results it names, here or further out
	Bodies   []*Plan  // one for each of Uses.Bodies
	Child    *Plan
	// List is what the step reads to make its list of items, and Item what each of them reads.
	List, Item Named

	Gated   bool // it runs only if chosen
	Undoes  bool // it runs only as a rollback
	OnError bool // error_handling.on_error may choose it
	// Repeats is the step that this node runs again as a rollback, if that step also has a turn of its own.
	Repeats *Node

	edgeIndex map[*Node]int // for a node with many edges
	readIndex map[string]int
}

// Named is what some of a step's texts name. It is filled in only for a step with items.
type Named struct {
	Variables []string // the step's own locals and its bodies' reads included
	Sources   []*Node
}

// Lists reports whether the step makes its list from another's output, or from a variable that it sets.
func (n *Node) Lists(from *Node) bool {
	return slices.Contains(n.List.Sources, from) || slices.ContainsFunc(n.List.Variables, func(name string) bool {
		read, ok := n.Read(name)
		return ok && read.From != nil && read.From.Node == from
	})
}

// EdgeKind says why one step comes before another. An edge may have several reasons.
type EdgeKind uint16

// The reasons.
const (
	Depends       EdgeKind = 1 << iota // depends_on
	ReadsOutput                        // a reference to its output
	ReadsStatus                        // a reference to how it ended, or any in an action
	ReadsVariable                      // it is the last before the step to set a variable that the step reads
	OnSuccess                          // its on_success may choose the step
	OnFailure                          // its on_failure may choose the step
	Route                              // its kind may choose the step
	Rollback                           // it may run the step as a rollback
	After                              // only order: of writes, sessions, rollbacks and on_error
	Session                            // with After: the two steps share an agent's history

	Chooses = OnSuccess | OnFailure | Route | Rollback
	Implied = ReadsOutput | ReadsStatus | ReadsVariable | After
)

// Edge leads to a node from one before it.
type Edge struct {
	From *Node
	Kind EdgeKind
	Why  string   // for ReadsVariable the variable; for After, what is kept in order
	Pos  diag.Pos // what made it
}

// Blocks reports whether a failure travels along the edge.
func (e Edge) Blocks() bool { return e.Kind&^(After|Session) != 0 }

// Write is one step's setting of one variable.
type Write struct {
	Name string
	Node *Node
	ID   int    // in Plan.Writes
	Prev *Write // the write before it, if any later step reads the variable
}

// Read is a variable that a step names.
type Read struct {
	Name string
	From *Write // the last write before the step; nil if there is none
	Pos  diag.Pos
	// Optional is set if the step only asks whether the variable is there, as a script may.
	Optional bool
}

// Target is an output: a step's own, or with Suffix a further one.
type Target struct {
	Node   *Node
	Suffix string
}

// Node returns the step of this plan with the name, or nil.
func (p *Plan) Node(name string) *Node { return p.byName[name] }

// Output finds an output by name, here or in an enclosing plan.
func (p *Plan) Output(name string) (Target, bool) {
	for ; p != nil; p = p.enclosing() {
		if n := p.byName[name]; n != nil {
			return Target{Node: n}, true
		}
		if t, ok := p.outputs[name]; ok {
			return t, true
		}
	}
	return Target{}, false
}

func (p *Plan) enclosing() *Plan {
	if p.Outer == nil {
		return nil
	}
	return p.Outer.Plan
}

// Walk visits every step of the plan, of its bodies and of its children, each once.
func (p *Plan) Walk(visit func(*Node)) { p.walk(visit, map[*Plan]bool{}) }

func (p *Plan) walk(visit func(*Node), seen map[*Plan]bool) {
	for _, n := range p.Nodes {
		if n.Repeats != nil {
			continue
		}
		visit(n)
		for _, body := range n.Bodies {
			body.walk(visit, seen)
		}
		if n.Child != nil && !seen[n.Child] {
			seen[n.Child] = true
			n.Child.walk(visit, seen)
		}
	}
}

// Read returns the step's read of a variable, if it names it.
func (n *Node) Read(name string) (Read, bool) {
	if i := n.readAt(name); i >= 0 {
		return n.Reads[i], true
	}
	return Read{}, false
}

// readAt returns the index of a variable in Reads, or -1.
func (n *Node) readAt(name string) int {
	if n.readIndex == nil {
		return slices.IndexFunc(n.Reads, func(r Read) bool { return r.Name == name })
	}
	if i, ok := n.readIndex[name]; ok {
		return i
	}
	return -1
}

// OnPath reports whether an edge into the node is part of its path: its depends_on or, with none,
// the steps whose output it reads.
func (n *Node) OnPath(e Edge) bool {
	if len(n.Step.DependsOn) > 0 {
		return e.Kind&Depends != 0
	}
	return e.Kind&ReadsOutput != 0
}
