// Package graph draws a workflow's steps: as Mermaid or Graphviz text, or laid out for a page's SVG.
package graph

import (
	"fmt"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// graph is a plan as every form draws it. Its ids are made up, so no name can clash with Mermaid or Dot.
type graph struct {
	boxes  []*box
	arrows []arrow
	ids    map[*plan.Node]string
}

type box struct {
	id      string
	lines   []string
	chooses bool // its kind picks a route
	fate
	body []*box // the steps of a loop
}

type arrow struct {
	from, to string
	label    string
	implied  bool
	choice   bool // its first step may or may not choose the second
	order    bool // it only keeps two steps in order
	taken    bool
}

// newGraph marks what a run did, unless that is nil.
func newGraph(p *plan.Plan, run *event.State) *graph {
	g := &graph{ids: map[*plan.Node]string{}}
	g.boxes = g.add(p, trace{run, []string{""}})
	return g
}

func (g *graph) id(n *plan.Node) string {
	if g.ids[n] == "" {
		g.ids[n] = fmt.Sprintf("s%d", len(g.ids)+1)
	}
	return g.ids[n]
}

func (g *graph) add(p *plan.Plan, t trace) []*box {
	var boxes []*box
	for _, n := range p.Nodes {
		b := &box{id: g.id(n), lines: []string{n.Name, n.Step.KindName}, chooses: len(n.Uses.Routes) > 0, fate: t.fate(n.Name)}
		if n.Step.Gated() {
			b.lines[1] += ", after approval"
		}
		if c := n.Step.Condition; c != nil {
			b.lines = append(b.lines, "if "+c.Text)
		}
		if n.OnError {
			b.lines = append(b.lines, "on error")
		}
		if b.status != "" {
			b.lines = append(b.lines, b.words)
		}
		boxes = append(boxes, b)
	}
	rows := switchRows(p)
	for i, n := range p.Nodes {
		for _, e := range n.In {
			taken, route := t.took(e, n), "chosen"
			if conditions := rows[[2]*plan.Node{e.From, n}]; len(conditions) > 0 {
				route = strings.Join(conditions, " || ")
			} else if t.run != nil && !taken {
				route = "if chosen"
			}
			g.arrows = append(g.arrows, arrow{from: g.id(e.From), to: g.id(n), label: reasons(e, route),
				implied: e.Kind&^plan.Implied == 0, choice: e.Kind&plan.Chooses != 0, order: !e.Blocks(), taken: taken})
		}
		if n.Step.Loop != nil && n.Repeats == nil {
			rounds := t.inside(n.Name)
			boxes[i].body = g.add(n.Bodies[0], rounds)
			for _, first := range n.Bodies[0].Nodes {
				if len(first.In) == 0 {
					g.arrows = append(g.arrows, arrow{from: g.id(n), to: g.id(first), label: "each round", taken: Ran(rounds.fate(first.Name).status)})
				}
			}
		}
	}
	return boxes
}

// declaredGraph draws a run whose workflow cannot be read back, from the steps that its record lists.
func declaredGraph(run *event.State) *graph {
	g, t := &graph{}, trace{run, []string{""}}
	for _, step := range run.Run.Steps {
		g.boxes = append(g.boxes, &box{id: step.Name, lines: []string{step.Name}, fate: t.fate(step.Name)})
		for _, before := range step.After {
			g.arrows = append(g.arrows, arrow{from: before, to: step.Name}) // which were choices is not known, so none is marked
		}
	}
	return g
}

// walk visits boxes, and those inside them.
func walk(boxes []*box, visit func(*box)) {
	for _, b := range boxes {
		visit(b)
		walk(b.body, visit)
	}
}

// legend explains the marks on the graph of a run.
const legend = "Thick green arrows are the path taken. Thin ones were not taken."

// switchRows returns the conditions under which each switch chooses each step.
func switchRows(p *plan.Plan) map[[2]*plan.Node][]string {
	rows := map[[2]*plan.Node][]string{}
	for _, n := range p.Nodes {
		if n.Step.Switch == nil {
			continue
		}
		for _, row := range n.Step.Switch.Rows {
			edge, when := [2]*plan.Node{n, p.Node(row.Next.Text)}, "else"
			if row.Condition != nil {
				when = row.Condition.Text
			}
			rows[edge] = append(rows[edge], when)
		}
	}
	return rows
}

// reasons labels an edge. A plain dependency needs no words, and route is those for a kind's own choice.
func reasons(e plan.Edge, route string) string {
	kind := e.Kind
	if kind&^plan.Implied != 0 {
		kind &^= plan.Implied
	}
	if kind != plan.After {
		kind &^= plan.After
	}
	var words []string
	for _, reason := range []struct {
		kind plan.EdgeKind
		text string
	}{
		{plan.OnSuccess, "on success"}, {plan.OnFailure, "on failure"}, {plan.Route, route}, {plan.Rollback, "rollback"},
		{plan.ReadsOutput, "output"}, {plan.ReadsStatus, "status"}, {plan.ReadsVariable, e.Why}, {plan.After, "order (" + e.Why + ")"},
	} {
		if kind&reason.kind != 0 {
			words = append(words, reason.text)
		}
	}
	return strings.Join(words, ", ")
}

// colours returns the fill and the outline of a step that ended so.
func colours(s event.Status) (fill, line string) {
	switch {
	case s == event.Succeeded:
		return "#dafbe1", takenColour
	case s == event.Failed:
		return "#ffebe9", "#cf222e"
	case Ran(s):
		return "#fff8c5", "#9a6700"
	}
	return "#f6f8fa", "#afb8c1"
}

const takenColour = "#1a7f37"
