package document

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// readSlides reads a PPTX in the order of its show, which need not be that of its files.
func readSlides(main xmlPart) (parts []Part) {
	for i, listed := range main.root.at("sldIdLst").all("sldId") {
		slide := main.follow(listed.ref())
		var text blocks
		shapes := slide.root.at("cSld", "spTree")
		for _, shape := range shapes.all("sp") {
			if isTitle(shape) {
				text.add(heading(1, drawnText(slide, shape)))
			}
		}
		addShapes(&text, slide, shapes)
		notes := slide.related("notesSlide")
		for _, shape := range notes.root.all("sp") {
			if said := drawnText(notes, shape); said != "" && (role(shape) == "body" || role(shape) == "") {
				text.add("Notes: " + said)
			}
		}
		whole := text.String()
		if whole != "" && isOff(slide.root.attr("show")) {
			whole = "(This slide is hidden.)\n\n" + whole
		}
		parts = append(parts, Part{Place: Place{Slide: i + 1}, Text: whole})
	}
	return parts
}

// role returns what a shape stands for in the slide's layout, if anything.
func role(shape *element) string { return shape.at("nvSpPr", "nvPr", "ph").attr("type") }

func isTitle(shape *element) bool { return role(shape) == "title" || role(shape) == "ctrTitle" }

func addShapes(to *blocks, slide xmlPart, parent *element) {
	if parent == nil {
		return
	}
	for _, e := range parent.children {
		switch e.name {
		case "sp":
			if !isTitle(e) && role(e) != "sldNum" {
				to.add(drawnText(slide, e))
			}
		case "pic":
			to.add(picture(e.at("nvPicPr", "cNvPr").attr("descr")))
		case "tbl":
			to.add(drawnTable(slide, e))
		case "chart", "relIds":
			to.add(graphic(slide, e))
		default:
			addShapes(to, slide, e)
		}
	}
}

// drawnText returns the paragraphs of a shape, a cell or a label, a line each.
func drawnText(in xmlPart, e *element) string {
	var lines []string
	counts := map[int]int{} // of numbered paragraphs, by depth
	for _, p := range e.all("p") {
		text := drawnLine(in, p)
		if text == "" {
			continue
		}
		settings := p.at("pPr")
		depth := min(max(number(settings.attr("lvl"), 0), 0), listDepths)
		for deeper := depth + 1; deeper <= listDepths; deeper++ {
			counts[deeper] = 0
		}
		count := counts[depth]
		counts[depth] = 0
		switch numbered := settings.at("buAutoNum"); {
		case numbered != nil:
			counts[depth] = cmp.Or(count, number(numbered.attr("startAt"), 1)-1) + 1
			text = strconv.Itoa(counts[depth]) + ". " + text
		case settings.at("buChar") != nil || depth > 0:
			text = "- " + text
		}
		lines = append(lines, strings.Repeat("  ", depth)+text)
	}
	return strings.Join(lines, "\n")
}

func drawnLine(in xmlPart, p *element) string {
	var text bytes.Buffer
	for _, e := range p.children {
		switch t := e.at("t"); {
		case e.name == "br":
			text.WriteByte('\n')
		case t != nil:
			run := raised(t.text, number(e.at("rPr").attr("baseline"), 0) > 0)
			if target := e.at("rPr", "hlinkClick"); target.attr("action") == "" {
				run = link(run, in.targets[target.ref()])
			}
			addRun(&text, struck(run, slices.Contains([]string{"sngStrike", "dblStrike"}, e.at("rPr").attr("strike"))))
		default:
			text.WriteString(formula(e))
		}
	}
	return strings.TrimSpace(text.String())
}

func drawnTable(in xmlPart, e *element) string {
	var rows [][]string
	var above []string
	for _, tr := range e.all("tr") {
		var row []string
		for i, tc := range tr.all("tc") {
			text := drawnText(in, tc)
			if !isOff(cmp.Or(tc.attr("vMerge"), "0")) && i < len(above) {
				text = repeated(above[i])
			}
			row = append(row, text)
		}
		rows, above = append(rows, row), row
	}
	return table(rows)
}
