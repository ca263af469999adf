package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// wordFile reads a DOCX as it would print with all tracked changes accepted. The file does not
// say where its pages end, so it is one part.
type wordFile struct {
	part   xmlPart // the one being read
	styles map[string]*element
	lists  *numbering
	// cited holds the number of each footnote, endnote and comment that the text has referred to.
	cited map[note]int
}

type note struct{ kind, id string }

func readWord(main xmlPart) []Part {
	w := &wordFile{styles: map[string]*element{}, lists: newNumbering(main.related("numbering").root), cited: map[note]int{}}
	for _, style := range main.related("styles").root.all("style") {
		w.styles[style.attr("styleId")] = style
	}
	var text blocks
	w.margins(&text, main, "header")
	w.part = main
	w.blocks(&text, main.root)
	w.margins(&text, main, "footer")
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		w.part = main.related(kind + "s")
		for _, e := range w.part.root.all(kind) {
			n, cited := w.cited[note{kind, e.attr("id")}]
			switch {
			case cited && kind == "comment":
				text.add(fmt.Sprintf("[^%d]: Comment by %s: %s", n, cmp.Or(e.attr("author"), "an unknown author"), w.textOf(e)))
			case cited:
				text.add(fmt.Sprintf("[^%d]: %s", n, w.textOf(e)))
			}
		}
	}
	return []Part{{Text: text.String()}}
}

// margins adds the headers or the footers, each text once.
func (w *wordFile) margins(to *blocks, main xmlPart, kind string) {
	seen := map[string]bool{}
	for _, reference := range main.root.all(kind + "Reference") {
		w.part = main.follow(reference.ref())
		text := w.textOf(w.part.root)
		if !seen[text] {
			to.add(text)
		}
		seen[text] = true
	}
}

func (w *wordFile) textOf(e *element) string {
	var text blocks
	w.blocks(&text, e)
	return text.String()
}

func (w *wordFile) blocks(to *blocks, parent *element) {
	for _, e := range parent.children {
		switch e.name {
		case "p":
			w.paragraph(to, e)
		case "tbl":
			to.add(w.table(e))
		case "del", "moveFrom":
		default:
			w.blocks(to, e)
		}
	}
}

// setting looks a path up in a paragraph's own settings, then in its style and those that it is based on.
func (w *wordFile) setting(p *element, path ...string) string {
	const mostStyles = 20 // they may form a ring
	value, style := p.at("pPr").val(path...), w.styles[p.val("pPr", "pStyle")]
	for i := 0; value == "" && style != nil && i < mostStyles; i++ {
		value, style = style.at("pPr").val(path...), w.styles[style.val("basedOn")]
	}
	return value
}

// headingLevel is 0 for a paragraph that is no heading. Built-in styles have English names in every language.
func (w *wordFile) headingLevel(p *element) int {
	const bodyText = 9
	name := strings.ToLower(w.styles[p.val("pPr", "pStyle")].val("name"))
	if name == "title" {
		return 1
	}
	if level, ok := strings.CutPrefix(name, "heading "); ok && number(level, 0) > 0 {
		return number(level, 0)
	}
	if level := number(w.setting(p, "outlineLvl"), bodyText); level >= 0 && level < bodyText {
		return level + 1
	}
	return 0
}

func (w *wordFile) paragraph(to *blocks, p *element) {
	var floating blocks
	text := w.inline(p, &floating)
	if text == "" && (p.at("pPr", "rPr", "del") != nil || p.at("pPr", "rPr", "moveFrom") != nil) {
		return // it is gone, and takes no number
	}
	depth := number(w.setting(p, "numPr", "ilvl"), 0)
	marker := w.lists.next(w.setting(p, "numPr", "numId"), depth)
	switch level := w.headingLevel(p); {
	case level > 0:
		to.add(heading(level, marker+" "+text))
	case marker != "":
		to.item(depth, marker, text)
	default:
		to.add(text)
	}
	to.add(floating.String())
}

// inline returns the text within a paragraph. Text boxes and charts that are tied to it go to floating.
func (w *wordFile) inline(parent *element, floating *blocks) string {
	var text bytes.Buffer
	for _, e := range parent.children {
		switch e.name {
		case "t":
			text.WriteString(e.text)
		case "tab", "ptab":
			text.WriteByte('\t')
		case "br", "cr":
			text.WriteByte('\n')
		case "noBreakHyphen":
			text.WriteByte('-')
		case "pPr", "rPr", "del", "moveFrom", "rt": // rt spells out how a word sounds
		case "r":
			if !e.on("rPr", "vanish") {
				run := raised(w.inline(e, floating), e.val("rPr", "vertAlign") == "superscript")
				addRun(&text, struck(run, e.on("rPr", "strike") || e.on("rPr", "dstrike")))
			}
		case "hyperlink":
			text.WriteString(link(w.inline(e, floating), w.part.targets[e.ref()]))
		case "footnoteReference", "endnoteReference", "commentReference":
			n := note{strings.TrimSuffix(e.name, "Reference"), e.attr("id")}
			w.cited[n] = cmp.Or(w.cited[n], len(w.cited)+1)
			fmt.Fprintf(&text, "[^%d]", w.cited[n])
		case "checkBox":
			text.WriteString(checkBox(e.on("checked") || e.at("checked") == nil && e.on("default")))
		case "oMath":
			text.WriteString(formula(e))
		case "docPr":
			floating.add(picture(e.attr("descr")))
		case "txbxContent":
			w.blocks(floating, e)
		case "chart", "relIds":
			floating.add(graphic(w.part, e))
		default:
			text.WriteString(w.inline(e, floating))
		}
	}
	return text.String()
}

func checkBox(checked bool) string {
	if checked {
		return "☒"
	}
	return "☐"
}

func (w *wordFile) table(e *element) string {
	var rows [][]string
	var above []string
	for _, tr := range e.all("tr") {
		if tr.at("trPr", "del") != nil {
			continue
		}
		row := make([]string, min(max(number(tr.val("trPr", "gridBefore"), 0), 0), maxSpan))
		for _, tc := range tr.all("tc") {
			text := w.textOf(tc)
			if tc.at("tcPr", "vMerge") != nil && tc.val("tcPr", "vMerge") != "restart" && len(row) < len(above) {
				text = repeated(above[len(row)])
			}
			span := min(max(number(tc.val("tcPr", "gridSpan"), 1), 1), maxSpan)
			row = append(append(row, text), slices.Repeat([]string{""}, span-1)...)
		}
		rows, above = append(rows, row), row
	}
	return table(rows)
}
