package plan

import (
	"slices"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// indexFrom is the size at which a scan for repeats gives way to a map.
const indexFrom = 16

// connect adds an edge, or a further reason to the edge that is there.
func connect(from, to *Node, kind EdgeKind, why string, pos diag.Pos) {
	i, ok := to.edgeIndex[from]
	if to.edgeIndex == nil {
		i = slices.IndexFunc(to.In, func(e Edge) bool { return e.From == from })
		ok = i >= 0
	}
	if ok {
		to.In[i].Kind |= kind
		if to.In[i].Why == "" || kind == ReadsVariable {
			to.In[i].Why = why
		}
		return
	}
	to.In, from.Out = append(to.In, Edge{from, kind, why, pos}), append(from.Out, to)
	if len(to.In) == indexFrom {
		to.edgeIndex = map[*Node]int{}
		for i, e := range to.In {
			to.edgeIndex[e.From] = i
		}
	} else if to.edgeIndex != nil {
		to.edgeIndex[from] = len(to.In) - 1
	}
}

func (p *Plan) stepNames() []string {
	var names []string
	for ; p != nil; p = p.enclosing() {
		for _, n := range p.Nodes {
			names = append(names, n.Name)
			for _, suffix := range n.Uses.Outputs {
				names = append(names, n.Name+suffix)
			}
		}
	}
	return names
}

// sibling returns the step of p that a name refers to, or reports that there is none.
func (b *builder) sibling(p *Plan, name workflow.Name) *Node {
	n := p.byName[name.Text]
	// A name with no position is a required key that is absent, which the parser has reported.
	if n == nil && name.Pos.Line > 0 {
		b.unknownStep(b.r, p, name)
	}
	return n
}

func (b *builder) unknownStep(r diag.Reporter, p *Plan, name workflow.Name) {
	fault := r.Errorf(name.Pos, diag.UnknownStep, "no step is named %q", name.Text)
	b.suggest(fault, name.Text, p.stepNames)
	if b.suggestions > maxSuggestions {
		return
	}
	if i := slices.IndexFunc(b.nodes, func(n *Node) bool { return n.Name == name.Text }); i >= 0 {
		fault.Message = "the step \"" + name.Text + "\" is in another list of steps"
		if outer := b.nodes[i].Plan.Outer; outer != nil {
			fault.Fix("from outside %q, use that step and its output", outer.Name)
		} else {
			fault.Fix("a nested step may read it, but only its enclosing step may depend on it or choose it")
		}
	}
}

func (b *builder) linkDependencies(n *Node) {
	for _, name := range n.Step.DependsOn {
		if from := b.sibling(n.Plan, name); from != nil {
			connect(from, n, Depends, "", name.Pos)
		}
	}
}

// reach returns the nodes that starts lead to, themselves included.
func reach(starts []*Node, next func(*Node) []*Node) map[*Node]bool {
	seen := map[*Node]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			queue = append(queue, next(n)...)
		}
	}
	return seen
}

func successors(n *Node) []*Node { return n.Out }
