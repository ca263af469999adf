package plan

import (
	"cmp"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checks each look at a whole workflow once its graph is built. Each has a file of its own.
func checks() []func(*builder) {
	return []func(*builder){
		checkNames,
		checkAgents,
		checkConditions,
		checkContracts,
		checkTriggers,
		checkScripts,
		checkFunctions,
		checkDepth,
	}
}

// Build checks a workflow, and the children that it calls, and returns its plan. The plan can be
// run only if neither these faults nor the parser's are fatal.
func Build(w *workflow.Workflow) (*Plan, diag.List) {
	var faults diag.List
	return build(w, &faults, map[*workflow.Workflow]*Plan{}), faults
}

// builder plans one workflow file.
type builder struct {
	w       *workflow.Workflow
	r       diag.Reporter
	names   *Names
	top     *Plan
	isTop   bool    // no other workflow calls it here
	nodes   []*Node // of every plan in the file
	built   map[*workflow.Workflow]*Plan
	mangled map[*Plan]map[string][]Target // outputs by their name in the environment
	// suggestions counts the near misses looked for, each of which scans every name.
	suggestions int
}

func build(w *workflow.Workflow, faults *diag.List, built map[*workflow.Workflow]*Plan) *Plan {
	if p := built[w]; p != nil {
		return p
	}
	b := &builder{w: w, r: diag.Reporter{Source: w.Source, List: faults}, names: newNames(w), built: built,
		mangled: map[*Plan]map[string][]Target{}}
	b.isTop = len(built) == 0
	built[w] = nil
	b.top = b.describe(w.Steps, nil)
	built[w] = b.top
	b.link(b.top)
	b.linkOutside()
	for _, check := range checks() {
		check(b)
	}
	return b.top
}

// describe makes the nodes of a list of steps, and of all that nests in them.
func (b *builder) describe(steps []*workflow.Step, outer *Node) *Plan {
	p := &Plan{Workflow: b.w, Names: b.names, Outer: outer, Nodes: make([]*Node, len(steps)),
		byName: make(map[string]*Node, len(steps)), outputs: map[string]Target{}}
	nodes := make([]Node, len(steps))
	for i, step := range steps {
		n := &nodes[i]
		*n = Node{Step: step, Name: step.Name.Text, Plan: p, Index: i, RunWhen: cmp.Or(step.RunWhen, b.w.RunWhen),
			Uses: workflow.Uses{Workflow: b.w, Step: step.Name.Text}}
		step.Describe(&n.Uses)
		for j, text := range n.Uses.Texts {
			if text.Language != "" {
				n.Uses.Texts[j].Template.Template = binding.Uncommented(text.Language, text.Template.Template)
			}
		}
		p.Nodes[i] = n
		b.register(n)
	}
	b.nodes = append(b.nodes, p.Nodes...)
	for _, n := range p.Nodes {
		for _, steps := range n.Uses.Bodies {
			body := b.describe(steps, n)
			n.Bodies = append(n.Bodies, body)
			n.Uses.Open = n.Uses.Open || body.Open && !n.Uses.Isolated
		}
		if n.Uses.Child != nil {
			n.Child = build(n.Uses.Child, b.r.List, b.built)
		}
		for _, name := range n.Uses.Writes {
			b.names.add(name, written)
		}
		p.Open = p.Open || n.Uses.Open
	}
	return p
}

func (b *builder) register(n *Node) {
	if n.Step.Unnamed || n.Name == "" {
		return
	}
	if other, ok := n.Plan.Output(n.Name); ok && other.Suffix == "" {
		b.r.Errorf(n.Step.Name.Pos, diag.DuplicateName, "the step name %q is already used on line %d", n.Name, other.Node.Step.Name.Pos.Line).
			Fix("rename one of them")
		return
	}
	n.Plan.byName[n.Name] = n
	for _, suffix := range n.Uses.Outputs {
		n.Plan.outputs[n.Name+suffix] = Target{n, suffix}
	}
}

// link adds a plan's edges and puts it in order. Bodies go first: what they read, their step reads.
func (b *builder) link(p *Plan) {
	for _, n := range p.Nodes {
		for _, body := range n.Bodies {
			b.link(body)
			b.absorb(n, body)
		}
		b.linkDependencies(n)
		b.linkReads(n)
	}
	b.linkChoices(p)
	b.order(p)
	b.linkVariables(p)
	linkSessions(p)
	linkAfterRollbacks(p)
}

// absorb makes what a body reads, writes and shares its step's own.
func (b *builder) absorb(n *Node, body *Plan) {
	for _, inner := range body.Nodes {
		for _, read := range inner.Reads {
			if n.Step.HasItems() {
				n.Item.Variables = append(n.Item.Variables, read.Name)
			}
			if !n.isLocal(read.Name) {
				n.addRead(read)
			}
		}
		if !n.Uses.Isolated {
			n.Uses.Write(inner.Uses.Writes...)
		}
		n.Uses.Sessions = append(n.Uses.Sessions, inner.Uses.Sessions...)
	}
}

// maxSuggestions keeps a file with thousands of wrong names quick to check.
const maxSuggestions = 100

func (b *builder) suggest(d *diag.Diagnostic, word string, known func() []string) {
	b.suggestions++
	if b.suggestions <= maxSuggestions {
		d.Suggest(word, known())
	}
}
