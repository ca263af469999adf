package document

import (
	"cmp"
	"strconv"
	"strings"
)

const listDepths = 9

// numbering counts the items of a DOCX's lists. The file holds only rules, while its text may say "see 4.2(a)".
type numbering struct {
	lists map[string]*list // by numId
}

type list struct {
	levels [listDepths]*element
	// restarts holds the numbers that this list sets when it first reaches a depth.
	restarts map[int]int
	// counts holds the last number at each depth. Lists with the same rules share it.
	counts map[int]int
}

func newNumbering(root *element) *numbering {
	rules, byStyle, counts := map[string]*element{}, map[string]*element{}, map[*element]map[int]int{}
	for _, e := range root.all("abstractNum") {
		rules[e.attr("abstractNumId")], byStyle[e.val("styleLink")], counts[e] = e, e, map[int]int{}
	}
	n := &numbering{map[string]*list{}}
	for _, e := range root.all("num") {
		rule := rules[e.val("abstractNumId")]
		if style := rule.val("numStyleLink"); style != "" {
			rule = byStyle[style]
		}
		if rule == nil {
			continue
		}
		l := &list{restarts: map[int]int{}, counts: counts[rule]}
		for _, level := range append(rule.all("lvl"), e.all("lvl")...) {
			if depth := number(level.attr("ilvl"), 0); depth >= 0 && depth < listDepths {
				l.levels[depth] = level
			}
		}
		for _, override := range e.all("lvlOverride") {
			if override.at("startOverride") != nil {
				l.restarts[number(override.attr("ilvl"), 0)] = number(override.val("startOverride"), 1)
			}
		}
		n.lists[e.attr("numId")] = l
	}
	return n
}

// next returns the marker of a list's next item, or "" for a paragraph that has none.
func (n *numbering) next(id string, depth int) string {
	const longestPattern = 100
	l := n.lists[id]
	if l == nil || depth < 0 || depth >= listDepths {
		return ""
	}
	l.count(depth)
	marker := l.levels[depth].val("lvlText")
	if l.levels[depth].val("numFmt") == "bullet" || len(marker) > longestPattern {
		return "-"
	}
	for d, level := range l.levels[:depth+1] {
		style := cmp.Or(level.val("numFmt"), "decimal")
		if l.levels[depth].on("isLgl") {
			style = "decimal"
		}
		marker = strings.ReplaceAll(marker, "%"+strconv.Itoa(d+1), numeral(l.counts[d], style))
	}
	return strings.TrimSpace(marker)
}

func (l *list) count(depth int) {
	for d, level := range l.levels {
		_, begun := l.counts[d]
		switch {
		case d > depth:
			delete(l.counts, d)
		case !begun:
			l.counts[d] = number(level.val("start"), 0)
		case d == depth:
			l.counts[d]++
		}
	}
	if start, ok := l.restarts[depth]; ok {
		l.counts[depth] = start
		delete(l.restarts, depth)
	}
}

// numeral writes a number in one of Word's styles, and in digits for those of other scripts.
func numeral(n int, style string) string {
	switch {
	case style == "none":
		return ""
	case n < 1 || n > 3999:
	case style == "decimalZero" && n < 10:
		return "0" + strconv.Itoa(n)
	case style == "lowerLetter":
		return strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case style == "upperLetter":
		return strings.ToUpper(numeral(n, "lowerLetter"))
	case style == "lowerRoman":
		return strings.ToLower(numeral(n, "upperRoman"))
	case style == "upperRoman":
		digit := func(n int, forms string) string { return strings.Split(forms, ",")[n%10] }
		return strings.Repeat("M", n/1000) + digit(n/100, ",C,CC,CCC,CD,D,DC,DCC,DCCC,CM") +
			digit(n/10, ",X,XX,XXX,XL,L,LX,LXX,LXXX,XC") + digit(n, ",I,II,III,IV,V,VI,VII,VIII,IX")
	}
	return strconv.Itoa(n)
}
