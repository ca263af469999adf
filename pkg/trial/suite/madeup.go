package suite

import (
	"cmp"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// madeUp follows the replies that a case left to the mock through the steps that read them. Such text
// may be passed along, but must decide nothing. Where the plan cannot tell, it is taken to reach.
type madeUp struct {
	trace *trace
	calls []llm.MadeUp
	// steps and variables have, for each value that rests on a made-up reply, the name of that call.
	steps     map[*plan.Node]string
	variables map[variable]string
	fed       map[*plan.Names]string // the sub-workflows whose inputs do
	blanker   *strings.Replacer
}

type variable struct {
	of   *plan.Names
	name string
}

func traceMadeUp(t *trace, calls []llm.MadeUp) *madeUp {
	m := &madeUp{trace: t, calls: calls, steps: map[*plan.Node]string{}, variables: map[variable]string{}, fed: map[*plan.Names]string{}}
	var blanks []string
	for _, call := range calls {
		n := t.steps.around(call.Path)
		m.mark(n, n.Name+call.Suffix)
		blanks = append(blanks, call.Text, "\x00")
	}
	m.blanker = strings.NewReplacer(blanks...)
	if len(calls) > 0 {
		m.spread()
	}
	return m
}

// blank returns a text with a NUL in place of each made-up reply.
func (m *madeUp) blank(text string) string { return m.blanker.Replace(text) }

func (m *madeUp) mark(n *plan.Node, call string) {
	m.steps[n] = call
	for _, name := range n.Uses.Writes {
		m.variables[variable{n.Plan.Names, name}] = call
	}
}

// spread goes on until nothing changes, as a loop carries values back to earlier steps.
func (m *madeUp) spread() {
	passes := map[*plan.Node]bool{} // a stub and a scripted reply are the same whatever they are given
	for path, e := range m.trace.finished {
		if n := m.trace.steps.around(path); m.trace.ran(e) && !stoodIn(n, e) && len(n.Uses.Agents)+len(n.Uses.Inline) == 0 {
			passes[n] = true
		}
	}
	for before := -1; before != len(m.steps)+len(m.fed); {
		before = len(m.steps) + len(m.fed)
		for _, s := range m.trace.steps.all {
			n := s.node
			if around := m.trace.steps.byOutline[event.Parent(s.outline)]; around != nil && m.steps[n] != "" && m.steps[around] == "" {
				m.mark(around, m.steps[n])
			}
			call := m.readBy(n, n.Sources, readNames(n))
			if call == "" || !passes[n] {
				continue
			}
			m.mark(n, call)
			if n.Child != nil {
				m.fed[n.Child.Names] = call
			}
		}
	}
}

func readNames(n *plan.Node) (names []string) {
	for _, read := range n.Reads {
		names = append(names, read.Name)
	}
	return append(names, n.EnvReads...)
}

// readBy returns the call that any of the outputs and variables rests on, or "".
func (m *madeUp) readBy(n *plan.Node, sources []*plan.Node, variables []string) (call string) {
	for _, source := range sources {
		call = cmp.Or(call, m.steps[source])
	}
	for _, name := range variables {
		call = cmp.Or(call, m.variables[variable{n.Plan.Names, name}], m.fed[n.Plan.Names])
	}
	return call
}

// decision is something that a made-up reply has decided.
type decision struct{ call, what string }

// decisions returns the first decision of each call.
func (m *madeUp) decisions() (all []decision) {
	add := func(call, what string) {
		if call != "" && !slices.ContainsFunc(all, func(d decision) bool { return d.call == call }) {
			all = append(all, decision{call, what})
		}
	}
	for _, call := range m.calls {
		n := m.trace.steps.around(call.Path)
		onlyTalks := n.Step.GroupChat != nil && n.Step.Structured == nil
		if call.Suffix == workflow.VerdictSuffix || call.Shaped && !onlyTalks {
			add(n.Name+call.Suffix, "its answer")
		}
	}
	weighed := map[*plan.Node]bool{}
	for path, e := range m.trace.finished {
		if e.Status != event.Pending && e.Status != event.Blocked {
			weighed[m.trace.steps.around(path)] = true
		}
	}
	for _, e := range m.trace.failures() {
		if n := m.trace.steps.around(e.Path); (n.Step.Code != nil || n.Step.Function != nil) && !stoodIn(n, e) {
			add(m.steps[n], "whether "+n.Name+" fails")
		}
	}
	for _, s := range m.trace.steps.all {
		n := s.node
		if !weighed[n] {
			continue
		}
		for _, c := range n.Uses.Conditions {
			for _, side := range sidesOf(c) {
				add(m.inSide(n, side), "whether "+strings.TrimSpace(c.Text))
			}
		}
		add(m.readBy(n, n.List.Sources, n.List.Variables), "the items of "+n.Name)
	}
	return all
}

func (m *madeUp) inSide(n *plan.Node, side string) string {
	if ref := template.Angled(side); ref != nil {
		side = ref.Name
	}
	name, _, _ := jsontext.Split(side, func(name string) bool {
		_, isOutput := n.Plan.Output(name)
		return isOutput || n.Plan.Names.Known(name)
	})
	if target, isOutput := n.Plan.Output(name); isOutput {
		return cmp.Or(m.steps[target.Node], m.variables[variable{n.Plan.Names, name}])
	}
	return m.readBy(n, nil, []string{name})
}

// inResult returns the call that the run's result rests on, or "". The result is made of whole outputs
// of top-level steps.
func (m *madeUp) inResult() string {
	for _, s := range m.trace.steps.all {
		e := m.trace.finished[s.outline]
		if e == nil || m.steps[s.node] == "" || event.Parent(s.outline) != "" || e.Status != event.Succeeded {
			continue
		}
		if strings.Contains("\n"+m.trace.end.Output+"\n", "\n"+e.Output+"\n") {
			return m.steps[s.node]
		}
	}
	return ""
}
