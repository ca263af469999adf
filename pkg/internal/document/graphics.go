package document

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// graphic returns the text of the chart or the SmartArt diagram that an element of a DOCX or PPTX names.
func graphic(in xmlPart, e *element) string {
	if e.name == "relIds" {
		diagram := in.follow(e.attr("dm"))
		return drawnText(diagram, diagram.root)
	}
	chart := in.follow(e.ref())
	var text blocks
	text.add("[Chart] " + oneLine(drawnText(chart, chart.root.at("chart", "title"))))
	for _, series := range chart.root.all("ser") {
		labels := points(cmp.Or(series.at("cat"), series.at("xVal")))
		values := points(cmp.Or(series.at("val"), series.at("yVal")))
		rows := [][]string{{"", joined(series.at("tx").all("v"))}}
		for _, i := range slices.Sorted(maps.Keys(values)) {
			rows = append(rows, []string{labels[i], values[i]})
		}
		text.add(table(rows))
	}
	return text.String()
}

// points returns a chart's labels or values by their place. A label may have several levels.
func points(e *element) map[int]string {
	found := map[int]string{}
	for _, point := range e.all("pt") {
		i := number(point.attr("idx"), 0)
		found[i] = strings.TrimSpace(joined(point.all("v")) + " " + repeated(found[i]))
	}
	return found
}

func joined(elements []*element) string {
	var texts []string
	for _, e := range elements {
		texts = append(texts, e.text)
	}
	return strings.Join(texts, " ")
}

// formula writes an equation on one line. Without the signs, a half would read as 12.
func formula(parent *element) string {
	var text strings.Builder
	for _, e := range parent.children {
		inner := formula(e)
		switch {
		case e.name == "t":
			inner = e.text
		case e.name == "naryPr":
			inner = cmp.Or(e.val("chr"), "∫")
		case e.name == "del" || inner == "":
			inner = ""
		case e.name == "d" || e.name == "num" || e.name == "deg":
			inner = "(" + inner + ")"
		case e.name == "den":
			inner = "/(" + inner + ")"
		case e.name == "sup":
			inner = "^(" + inner + ")"
		case e.name == "sub":
			inner = "_(" + inner + ")"
		case e.name == "rad":
			inner = "√(" + inner + ")"
		}
		text.WriteString(inner)
	}
	return text.String()
}
