package keys

import (
	"slices"
	"strconv"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/template"
)

// List keys each item of a step's list by what that item reads, and not by the whole list. So after
// an edit of the list, a resume runs only the items that are new.
type List struct {
	step *Work
	key  Key // with no inputs
	// afterList is key.after without the steps that only give the list. An item that used nothing but
	// its values is keyed by it. Any other may have read files that those steps wrote, and is not.
	afterList  string
	variables  []string
	loops      []*plan.Node // this step and those around it, if an item reads an earlier round of theirs
	positional bool         // an item's position matters, so it is not looked for elsewhere
	seen       map[string]int
}

// List returns the list of w, the work of the step n. index names the local that holds an item's
// position, if one does. The result is nil if the items can only be reused with the whole list.
func (w *Work) List(n *plan.Node, site *Site, index string) *List {
	// In a shared session, each item sees those before it.
	if len(n.Uses.Sessions) > 0 {
		return nil
	}
	l := &List{step: w, key: w.maker.define(definitionOf{n, true}, site.Repeated), variables: n.Item.Variables, seen: map[string]int{}}
	l.key.after, l.key.given = w.key.after, w.key.given
	// Under directory_isolation, an item's folder is named by its position.
	l.positional = n.Plan.Workflow.Isolated() || n.Child != nil && n.Child.Workflow.Isolated()
	sources := slices.Clone(n.Item.Sources)
	for _, body := range n.Bodies {
		body.Walk(func(inner *plan.Node) {
			sources = append(sources, inner.Sources...)
			l.positional = l.positional || inner.Plan.Workflow.Isolated()
		})
	}
	for _, source := range sources {
		if n.Inside(source) && !slices.Contains(l.loops, source) {
			l.loops = append(l.loops, source)
		}
	}
	readsIndex := slices.Contains(l.variables, index) || slices.Contains(l.variables, template.VariablePrefix+template.Mangle(index))
	l.positional = l.positional || index != "" && readsIndex
	l.afterList = site.afterExcept(n, func(from *plan.Node) bool { return n.Lists(from) && !slices.Contains(sources, from) })
	return l
}

// Name returns what tells the next item from the others wherever it stands: its value, and how many
// equal ones came before it. Call it in the list's order.
func (l *List) Name(value string) string {
	name := Digest(l.step.maker.condensed(value))
	if l.positional {
		return name
	}
	l.seen[name]++
	return name + "-" + strconv.Itoa(l.seen[name])
}

// Item returns the work of the item with that name. Call it once the items that it follows have ended.
func (l *List) Item(name string, values Values) *Work {
	m := l.step.maker
	inputs := []string{name}
	for _, variable := range l.variables {
		inputs = m.appendVariable(inputs, values, variable)
	}
	for _, loop := range l.loops {
		earlierRound, _ := values.Output(plan.Target{Node: loop})
		inputs = append(inputs, m.condensed(earlierRound))
	}
	// The name goes upstream too: a nested step that never reads the item still runs once for each.
	item := &Work{maker: m, around: l.step, key: l.key, afterList: &l.afterList, upstream: Digest(l.step.upstream, name)}
	item.key.inputs = Digest(inputs...)
	if !l.positional {
		item.name = name
	}
	return item
}
