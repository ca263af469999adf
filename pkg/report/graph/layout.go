package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/event"
)

// Sizes in pixels.
const (
	nodeWidth, nodeHeight = 164, 46
	laneSize              = 4 // of an edge that passes through a layer
	nodeGap, layerGap     = 16, 40
	margin                = 12
	pageWidth             = 1000
)

// laneLimit bounds the detours of long edges, which can grow with the square of the steps. Past
// it, the remaining ones go straight, behind the steps in their way.
const laneLimit = 20_000

// Drawing is a graph, laid out.
type Drawing struct {
	Width, Height int
	Nodes         []*Node
	Edges         []Edge
}

// Node is a step, or a lane: the place where one step's long edges cross a layer.
type Node struct {
	X, Y int

	isLane bool
	ran    bool
	layer  int
	across int // the position of its middle within the layer
	above  []*Node
	lanes  []*Node // one for each layer below, as far as its edges go
	taken  bool    // of a lane: an edge on the path taken goes through it
	weight float64
}

// Edge is an SVG path between two nodes.
type Edge struct {
	Path         string
	Taken, Arrow bool
}

// LayOut puts each step one layer below the last that it waits for, and orders each layer by where
// its steps' edges come from. The Drawing's Nodes are in the order of steps.
func LayOut(steps []event.Declared, status Statuses) *Drawing {
	d := &Drawing{}
	byName := map[string]*Node{}
	for i, step := range steps {
		d.Nodes = append(d.Nodes, &Node{ran: Ran(status(step.Name)), layer: -1})
		byName[step.Name] = d.Nodes[i]
	}
	for i, step := range steps {
		for _, name := range step.After {
			if before := byName[name]; before != nil {
				d.Nodes[i].above = append(d.Nodes[i].above, before)
			}
		}
	}
	layers := inLayers(d.Nodes)
	type link struct {
		from, to *Node
		taken    bool
	}
	var links []link
	lanes := 0
	for _, n := range d.Nodes {
		for i, source := range n.above {
			taken, from := source.ran && n.ran, source
			span := n.layer - source.layer - 1
			if span > 0 && lanes+span <= laneLimit {
				lanes += span
				from = source.detour(span, layers, taken)
			}
			n.above[i] = from
			links = append(links, link{from, n, taken})
		}
	}
	// A wide, shallow graph is drawn left to right, so that it scrolls the way that a page does.
	widest := 0
	for _, layer := range layers {
		widest = max(widest, len(layer))
	}
	f := frame{sideways: widest*(nodeWidth+nodeGap) > pageWidth && len(layers) <= max(widest, pageWidth/(nodeWidth+layerGap))}
	d.Width, d.Height = f.place(layers)
	for _, n := range d.Nodes {
		for _, lane := range n.lanes {
			d.Edges = append(d.Edges, Edge{Path: f.curve(lane.above[0], lane), Taken: lane.taken})
		}
	}
	for _, l := range links {
		d.Edges = append(d.Edges, Edge{Path: f.curve(l.from, l.to), Taken: l.taken, Arrow: true})
	}
	return d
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
			lane := &Node{isLane: true, layer: last.layer + 1, above: []*Node{last}}
			n.lanes = append(n.lanes, lane)
			layers[lane.layer] = append(layers[lane.layer], lane)
		}
		last = n.lanes[i]
		last.taken = last.taken || taken
	}
	return last
}

// frame turns positions across and along the layers into X and Y.
type frame struct{ sideways bool }

func (f frame) turn(a, b int) (int, int) {
	if f.sideways {
		return b, a
	}
	return a, b
}

func (f frame) start(layer int) int {
	_, length := f.turn(nodeWidth, nodeHeight)
	return margin + layer*(length+layerGap)
}

func (f frame) place(layers [][]*Node) (width, height int) {
	breadth, _ := f.turn(nodeWidth, nodeHeight)
	size := func(n *Node) int {
		if n.isLane {
			return laneSize
		}
		return breadth
	}
	totals := make([]int, len(layers))
	for i, layer := range layers {
		for _, n := range layer {
			totals[i] += size(n) + nodeGap
		}
	}
	most := slices.Max(totals)
	for i, layer := range layers {
		for _, n := range layer {
			for _, before := range n.above {
				n.weight += float64(before.across) / float64(len(n.above))
			}
		}
		slices.SortStableFunc(layer, func(a, b *Node) int { return cmp.Compare(a.weight, b.weight) })
		// Centred within what a screen shows, or the first steps of a large graph would be out of sight.
		at := margin + max(0, min(most, pageWidth*3/4)-totals[i])/2
		if most <= pageWidth {
			at = margin + (most-totals[i])/2
		}
		for _, n := range layer {
			n.across = at + size(n)/2
			n.X, n.Y = f.turn(at, f.start(i))
			at += size(n) + nodeGap
		}
	}
	return f.turn(most-nodeGap+2*margin, f.start(len(layers))-layerGap+margin)
}

// curve returns the SVG path from the end of one node to the start of another, or through it if it is a lane.
func (f frame) curve(from, to *Node) string {
	var b strings.Builder
	point := func(command string, across, along int) {
		x, y := f.turn(across, along)
		fmt.Fprintf(&b, "%s%d %d", command, x, y)
	}
	leave, arrive := f.start(from.layer+1)-layerGap, f.start(to.layer)
	point("M", from.across, leave)
	point("C", from.across, leave+layerGap/2)
	point(" ", to.across, arrive-layerGap*2/3)
	if to.isLane {
		point(" ", to.across, arrive)
		point("L", to.across, f.start(to.layer+1)-layerGap)
	} else {
		point(" ", to.across, arrive-6)
		point("L", to.across, arrive-1)
	}
	return b.String()
}
