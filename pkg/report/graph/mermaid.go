package graph

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// Mermaid draws a plan as a flowchart. Implied edges are dotted. run may be nil.
func Mermaid(p *plan.Plan, run *event.State) string {
	g := newGraph(p, run)
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	mermaidBoxes(&b, g.boxes, "  ")
	var taken []string
	for i, a := range g.arrows {
		link := "-->"
		if a.implied {
			link = "-.->"
		}
		if a.label != "" {
			link += "|" + mermaidLabel(a.label) + "|"
		}
		fmt.Fprintf(&b, "  %s %s %s\n", a.from, link, a.to)
		if a.taken {
			taken = append(taken, strconv.Itoa(i))
		}
	}
	walk(g.boxes, func(box *box) {
		if fill, line := colours(box.status); box.status != "" {
			fmt.Fprintf(&b, "  style %s fill:%s,stroke:%s,color:#1f2328\n", box.id, fill, line)
		}
	})
	if run != nil {
		fmt.Fprintf(&b, "  legend[%s]\n  style legend fill:none,stroke:none\n", mermaidLabel(legend))
	}
	if len(taken) > 0 {
		fmt.Fprintf(&b, "  linkStyle %s stroke:%s,stroke-width:3px\n", strings.Join(taken, ","), takenColour)
	}
	return b.String()
}

func mermaidBoxes(b *strings.Builder, boxes []*box, indent string) {
	for _, box := range boxes {
		shape := "%s%s[%s]\n"
		if box.chooses {
			shape = "%s%s{%s}\n"
		}
		fmt.Fprintf(b, shape, indent, box.id, mermaidLabel(box.lines...))
		if box.body != nil {
			fmt.Fprintf(b, "%ssubgraph %s_body [%s]\n", indent, box.id, mermaidLabel(box.lines[0]))
			mermaidBoxes(b, box.body, indent+"  ")
			b.WriteString(indent + "end\n")
		}
	}
}

// mermaidLabel writes as a character code all that Mermaid could take for markup, maths or a directive.
func mermaidLabel(lines ...string) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteString("<br/>")
		}
		for _, c := range oneLine(line) {
			if i := strings.IndexRune(`"&<>`, c); i >= 0 {
				b.WriteString([]string{"#quot;", "#amp;", "#lt;", "#gt;"}[i])
			} else if strings.ContainsRune("#`|\\*$%:", c) {
				fmt.Fprintf(&b, "#%d;", c)
			} else {
				b.WriteRune(c)
			}
		}
	}
	return `"` + b.String() + `"`
}

// oneLine turns each run of white space and control characters into one space.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }), " ")
}
