package executor

import (
	"slices"
	"strconv"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// itemKeys keys the items of a step's list by what each one reads, and not by the whole list, so
// that a resume after an edit of the list redoes only the items that are new.
type itemKeys struct {
	key // with no inputs
	// afterList is key.after without the steps that only give the list. It is all that counts for an
	// item that saw nothing but its values; any other may have read what those steps left behind.
	afterList string
	variables []string
	loops     []*plan.Node // this step and those around it, if an item reads an earlier round of theirs
	value     string       // the local that holds the item
	placed    bool         // an item's position matters, so it is not looked for elsewhere
	seen      map[string]int
}

// listKeys returns nil if the items stand and fall with the whole list.
func (s *Scope) listKeys(items Items) *itemKeys {
	n := s.Node
	// In a shared session, each item sees those before it.
	if s.parent != nil || len(n.Uses.Sessions) > 0 {
		return nil
	}
	k := &itemKeys{key: s.frame.x.defineAs(n, true, s.frame.path != ""), variables: n.Item.Variables, value: items.Value, seen: map[string]int{}}
	k.after = s.key.after
	// Workspaces are named by position.
	k.placed = s.Workflow().Isolated() || n.Child != nil && n.Child.Workflow.Isolated()
	sources := slices.Clone(n.Item.Sources)
	for _, body := range n.Bodies {
		body.Walk(func(inner *plan.Node) {
			sources, k.placed = append(sources, inner.Sources...), k.placed || inner.Plan.Workflow.Isolated()
		})
	}
	for _, source := range sources {
		if n.Inside(source) && !slices.Contains(k.loops, source) {
			k.loops = append(k.loops, source)
		}
	}
	k.placed = k.placed || items.Index != "" && slices.ContainsFunc(k.variables, func(name string) bool { return spells(name, items.Index) })
	k.afterList = s.afterAllBut(func(from *plan.Node) bool { return n.Lists(from) && !slices.Contains(sources, from) })
	return k
}

// name returns what tells the next item from the others wherever it stands: its value, and how many
// equal ones came before it.
func (k *itemKeys) name(x *Executor, locals map[string]string) string {
	value := digest(x.keyed(locals[k.value]))
	if k.placed {
		return value
	}
	k.seen[value]++
	return value + "-" + strconv.Itoa(k.seen[value])
}

// apply gives an item its key, once the items that it follows have ended.
func (k *itemKeys) apply(item *Scope, name string) {
	inputs := []string{name}
	for _, variable := range k.variables {
		inputs = item.appendVariable(inputs, variable)
	}
	for _, loop := range k.loops {
		earlierRound, _ := item.Output(plan.Target{Node: loop})
		inputs = append(inputs, item.frame.x.keyed(earlierRound))
	}
	item.key, item.afterList = k.key, &k.afterList
	item.key.inputs = digest(inputs...)
	// A nested step that does not name the item was still run for it.
	if item.upstream = digest(item.upstream, name); !k.placed {
		item.item = name
	}
}

// Observe notes that the step's result may depend on more than the values that it names: on files,
// or on what a server holds.
func (s *Scope) Observe() {
	for s != nil && !s.observed.Swap(true) {
		switch {
		case s.parent != nil:
			s = s.parent
		case s.frame.outer != nil:
			s = s.frame.outer
		default:
			s = s.frame.caller
		}
	}
}

// sealedKey is the scope's key if it has observed nothing.
func (s *Scope) sealedKey() key {
	k := s.key
	if s.afterList != nil {
		k.after = *s.afterList
	}
	return k
}

// withoutList returns a step's definition as one of its items has it.
func withoutList(step workflow.Step) *workflow.Step {
	switch {
	case step.Iterate != nil:
		it := *step.Iterate
		it.Source, it.MaxItems, it.MaxParallel, step.Iterate = workflow.Template{}, 0, 0, &it
	case step.Parallel != nil:
		p := *step.Parallel
		p.Tasks, p.MaxParallel, step.Parallel = nil, 0, &p
	case step.Loop != nil:
		loop := *step.Loop
		loop.Over, loop.Count, loop.MaxIterations, loop.MaxParallel = workflow.Data{}, workflow.Number{}, 0, min(loop.MaxParallel, 2)
		step.Loop = &loop
	}
	return &step
}
