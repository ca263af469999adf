package graph

import (
	"fmt"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
)

// Dot draws a plan for Graphviz. Implied edges are dashed. run may be nil.
func Dot(p *plan.Plan, run *event.State) string {
	g := newGraph(p, run)
	var b strings.Builder
	fmt.Fprintf(&b, "digraph %s {\n  node [shape=box];\n", dotLabel(p.Workflow.Name))
	dotBoxes(&b, g.boxes, "  ")
	for _, a := range g.arrows {
		var attributes []string
		if a.label != "" {
			attributes = append(attributes, "label="+dotLabel(a.label))
		}
		if a.implied {
			attributes = append(attributes, "style=dashed")
		}
		if a.taken {
			attributes = append(attributes, `color="`+takenColour+`"`, "penwidth=2")
		}
		dotStatement(&b, "  "+a.from+" -> "+a.to, attributes)
	}
	if run != nil {
		dotStatement(&b, "  legend", []string{"label=" + dotLabel(legend), "shape=plaintext"})
	}
	b.WriteString("}\n")
	return b.String()
}

func dotBoxes(b *strings.Builder, boxes []*box, indent string) {
	for _, box := range boxes {
		attributes := []string{"label=" + dotLabel(box.lines...)}
		if box.chooses {
			attributes = append(attributes, "shape=diamond")
		}
		if fill, line := colours(box.status); box.status != "" {
			attributes = append(attributes, "style=filled", `fillcolor="`+fill+`"`, `color="`+line+`"`)
		}
		dotStatement(b, indent+box.id, attributes)
		if box.body != nil {
			fmt.Fprintf(b, "%ssubgraph cluster_%s {\n%[1]s  label=%[3]s;\n", indent, box.id, dotLabel(box.lines[0]))
			dotBoxes(b, box.body, indent+"  ")
			b.WriteString(indent + "}\n")
		}
	}
}

func dotStatement(b *strings.Builder, subject string, attributes []string) {
	b.WriteString(subject)
	if len(attributes) > 0 {
		b.WriteString(" [" + strings.Join(attributes, ", ") + "]")
	}
	b.WriteString(";\n")
}

func dotLabel(lines ...string) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteString(`\n`)
		}
		line = oneLine(line)
		for at, c := range line {
			switch {
			case c == '"' || c == '\\':
				b.WriteByte('\\')
			case c == '&' && at+1 < len(line) && line[at+1] != '&' && line[at+1] != ' ':
				b.WriteString("&amp") // Graphviz decodes entities in any label
				c = ';'
			}
			b.WriteRune(c)
		}
	}
	return `"` + b.String() + `"`
}
