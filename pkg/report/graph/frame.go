package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// frame turns positions across and along the layers into X and Y.
type frame struct {
	sideways bool
	gap      int   // between layers
	starts   []int // of each layer, and of the one that would follow the last
}

func newFrame(layers [][]*Node, labelled bool) frame {
	widest := 0
	for _, layer := range layers {
		widest = max(widest, len(layer))
	}
	// A wide, shallow graph is drawn left to right, so that it scrolls the way that a page does.
	f := frame{sideways: widest*(nodeWidth+nodeGap) > pageWidth && len(layers) <= max(widest, pageWidth/(nodeWidth+layerGap)),
		gap: layerGap, starts: []int{margin}}
	if labelled {
		_, room := f.turn(labelWidth, labelHeight)
		f.gap += room
	}
	for i, layer := range layers {
		longest := 0
		for _, n := range layer {
			_, length := f.turn(n.Width, n.Height)
			longest = max(longest, length)
		}
		f.starts = append(f.starts, f.starts[i]+longest+f.gap)
	}
	return f
}

func (f frame) turn(a, b int) (int, int) {
	if f.sideways {
		return b, a
	}
	return a, b
}

func (f frame) place(layers [][]*Node) (width, height int) {
	size := func(n *Node) int {
		breadth, _ := f.turn(n.Width, n.Height)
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
			n.X, n.Y = f.turn(at, f.starts[i])
			at += size(n) + nodeGap
		}
	}
	return f.turn(most-nodeGap+2*margin, f.starts[len(layers)]-f.gap+margin)
}

// curve returns the SVG path from the end of one node to the start of another.
func (f frame) curve(from, to *Node) string {
	var b strings.Builder
	point := func(command string, across, along int) {
		x, y := f.turn(across, along)
		fmt.Fprintf(&b, "%s%d %d", command, x, y)
	}
	_, length := f.turn(from.Width, from.Height)
	leave, arrive := f.starts[from.layer+1]-f.gap, f.starts[to.layer]
	point("M", from.across, f.starts[from.layer]+length)
	point("L", from.across, leave)
	point("C", from.across, leave+f.gap/2)
	point(" ", to.across, arrive-f.gap*2/3)
	if to.isLane {
		point(" ", to.across, arrive)
		point("L", to.across, arrive+laneSize)
	} else {
		point(" ", to.across, arrive-6)
		point("L", to.across, arrive-1)
	}
	return b.String()
}

// Label says when a step is chosen. It is centred on X.
type Label struct {
	X, Y  int
	Text  string
	Taken bool
}

// labels returns the words before a step that others choose. There is room for two, and the choices
// that were made come first.
func (f frame) labels(n *Node) (labels []Label) {
	for _, taken := range []bool{true, false} {
		for i, a := range n.arrows {
			if !a.choice || a.taken != taken || len(labels) == 2 || len(labels) == 1 && labels[0].Text == a.label {
				continue
			}
			l := Label{X: n.across, Y: n.Y - labelHeight, Text: a.label, Taken: taken}
			if f.sideways {
				l.X, l.Y = n.X-labelWidth/2-8, n.across-4
			}
			if len(labels) > 0 { // further back along its own edge
				middle := (n.across + n.above[i].across) / 2
				if f.sideways {
					l.Y = min(middle, l.Y-labelHeight)
				} else {
					l.X, l.Y = middle, l.Y-labelHeight
				}
			}
			labels = append(labels, l)
		}
	}
	return labels
}
