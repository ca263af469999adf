package graph

import (
	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// Sizes in pixels.
const (
	nodeWidth, nodeHeight   = 164, 46
	laneSize                = 4 // of an edge that passes through a layer
	nodeGap, layerGap       = 16, 36
	labelWidth, labelHeight = 150, 14
	margin                  = 12
	pageWidth               = 1000
)

// laneLimit bounds the detours of long edges, which can grow with the square of the steps. Past
// it, the remaining ones go straight, behind the steps in their way.
const laneLimit = 20_000

// Drawing is a graph, or the body of a loop, laid out.
type Drawing struct {
	Width, Height int
	Nodes         []*Node
	Edges         []Edge
	Labels        []Label
}

// Node is a step, or a lane: the place where one step's long edges cross a layer.
type Node struct {
	X, Y, Width, Height int
	Name, Words         string
	Status              event.Status
	Path                string   // of the step in the run; in a loop, of the round that most needs a look
	Body                *Drawing // of a loop, which holds it below its name

	isLane bool
	layer  int
	across int // the position of its middle within the layer
	above  []*Node
	arrows []arrow // one for each of above
	lanes  []*Node // one for each layer below, as far as its edges go
	taken  bool    // of a lane: an edge on the path taken goes through it
	weight float64
}

// Edge is an SVG path between two nodes.
type Edge struct {
	Path         string
	Taken, Arrow bool
}

// LayOut draws a run. p is its plan, or nil if that cannot be read. It returns nil if there is no step.
func LayOut(p *plan.Plan, run *event.State) *Drawing {
	g := declaredGraph(run)
	if p != nil {
		g = newGraph(p, run)
	}
	into := map[string][]arrow{}
	for _, a := range g.arrows {
		if !a.order || a.taken {
			into[a.to] = append(into[a.to], a)
		}
	}
	return layOut(g.boxes, into)
}

// layOut puts each step one layer below the last that it waits for, and orders each layer by where
// its steps' edges come from.
func layOut(boxes []*box, into map[string][]arrow) *Drawing {
	if len(boxes) == 0 {
		return nil
	}
	d := &Drawing{Nodes: nodesOf(boxes, into)}
	layers := inLayers(d.Nodes)
	lanes, labelled := 0, false
	for _, n := range d.Nodes {
		for i, source := range n.above {
			labelled = labelled || n.arrows[i].choice
			if span := n.layer - source.layer - 1; span > 0 && lanes+span <= laneLimit {
				lanes += span
				n.above[i] = source.detour(span, layers, n.arrows[i].taken)
			}
		}
	}
	f := newFrame(layers, labelled)
	d.Width, d.Height = f.place(layers)
	for _, n := range d.Nodes {
		for _, lane := range n.lanes {
			d.Edges = append(d.Edges, Edge{Path: f.curve(lane.above[0], lane), Taken: lane.taken})
		}
		for i, from := range n.above {
			d.Edges = append(d.Edges, Edge{Path: f.curve(from, n), Taken: n.arrows[i].taken, Arrow: true})
		}
		d.Labels = append(d.Labels, f.labels(n)...)
	}
	return d
}

func nodesOf(boxes []*box, into map[string][]arrow) (nodes []*Node) {
	byID := map[string]*Node{}
	for _, b := range boxes {
		n := &Node{Width: nodeWidth, Height: nodeHeight, Name: b.lines[0], Words: b.words, Status: b.status, Path: b.path,
			Body: layOut(b.body, into), layer: -1}
		if n.Body != nil {
			n.Width, n.Height = n.Body.Width, nodeHeight+n.Body.Height
		}
		nodes, byID[b.id] = append(nodes, n), n
	}
	for i, b := range boxes {
		for _, a := range into[b.id] {
			if before := byID[a.from]; before != nil {
				nodes[i].above, nodes[i].arrows = append(nodes[i].above, before), append(nodes[i].arrows, a)
			}
		}
	}
	return nodes
}

func inLayers(nodes []*Node) (layers [][]*Node) {
	var depth func(n *Node) int
	depth = func(n *Node) int {
		if n.layer < 0 {
			n.layer = 0 // ends a cycle, which only a damaged record has
			for _, before := range n.above {
				n.layer = max(n.layer, depth(before)+1)
			}
		}
		return n.layer
	}
	for _, n := range nodes {
		for depth(n) >= len(layers) {
			layers = append(layers, nil)
		}
		layers[n.layer] = append(layers[n.layer], n)
	}
	return layers
}

// detour returns n's lane span layers below it, making those that are missing.
func (n *Node) detour(span int, layers [][]*Node, taken bool) *Node {
	last := n
	for i := range span {
		if i == len(n.lanes) {
			lane := &Node{isLane: true, Width: laneSize, Height: laneSize, layer: last.layer + 1, above: []*Node{last}}
			n.lanes = append(n.lanes, lane)
			layers[lane.layer] = append(layers[lane.layer], lane)
		}
		last = n.lanes[i]
		last.taken = last.taken || taken
	}
	return last
}
