// Package graph draws a workflow's steps: as Mermaid or Graphviz text, or laid out for a page's SVG.
package graph

import (
	"fmt"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// Statuses tells how each top-level step of a run ended, so that a graph can mark the path taken.
// It may be nil.
type Statuses func(step string) event.Status

// graph is a plan as both Mermaid and Dot draw it. Its ids are made up, so no name can clash with
// either language.
type graph struct {
	boxes  []*box
	arrows []arrow
	ids    map[*plan.Node]string
	status Statuses
}

type box struct {
	id      string
	lines   []string
	chooses bool // its kind picks a route
	status  event.Status
	body    []*box // the steps of a loop
}

type arrow struct {
	from, to string
	label    string
	implied  bool
	taken    bool
}

func newGraph(p *plan.Plan, status Statuses) *graph {
	g := &graph{ids: map[*plan.Node]string{}, status: status}
	g.boxes = g.add(p)
	return g
}

func (g *graph) id(n *plan.Node) string {
	if g.ids[n] == "" {
		g.ids[n] = fmt.Sprintf("s%d", len(g.ids)+1)
	}
	return g.ids[n]
}

func (g *graph) statusOf(n *plan.Node) event.Status {
	if g.status == nil || n.Plan.Outer != nil {
		return ""
	}
	return g.status(n.Name)
}

// Ran reports whether a step with this status has started.
func Ran(s event.Status) bool {
	return s != "" && s != event.Pending && s != event.Skipped && s != event.Blocked
}

func (g *graph) add(p *plan.Plan) []*box {
	var boxes []*box
	for _, n := range p.Nodes {
		b := &box{id: g.id(n), lines: []string{n.Name, n.Step.KindName}, chooses: len(n.Uses.Routes) > 0, status: g.statusOf(n)}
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
			b.lines = append(b.lines, string(b.status))
		}
		boxes = append(boxes, b)
	}
	rows := switchRows(p)
	for i, n := range p.Nodes {
		for _, e := range n.In {
			g.arrows = append(g.arrows, arrow{from: g.id(e.From), to: g.id(n), label: reasons(e, rows[[2]*plan.Node{e.From, n}]),
				implied: e.Kind&^plan.Implied == 0, taken: Ran(g.statusOf(e.From)) && Ran(g.statusOf(n))})
		}
		if n.Step.Loop != nil && n.Repeats == nil {
			boxes[i].body = g.add(n.Bodies[0])
			for _, first := range n.Bodies[0].Nodes {
				if len(first.In) == 0 {
					g.arrows = append(g.arrows, arrow{from: g.id(n), to: g.id(first), label: "each round"})
				}
			}
		}
	}
	return boxes
}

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

// reasons labels an edge. A plain dependency needs no words.
func reasons(e plan.Edge, rows []string) string {
	kind := e.Kind
	if kind&^plan.Implied != 0 {
		kind &^= plan.Implied
	}
	route := "chosen"
	if len(rows) > 0 {
		route = strings.Join(rows, " || ")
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
