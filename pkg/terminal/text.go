// Package terminal shows diagnostics and runs to people and to CI systems. Start at View for a
// run and at Diagnostics for a file's faults.
//
// Users' text reaches the screen only through Clean or CleanLines.
package terminal

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Clean makes users' text safe for one line of a terminal or a CI log: escape sequences and
// control characters go, line breaks and tabs become spaces, and CI commands are broken up.
func Clean(text string) string { return defuse(strip(text, false)) }

// CleanLines is Clean for text that keeps its line breaks and tabs.
func CleanLines(text string) string {
	lines := strings.Split(strip(text, true), "\n")
	for i, line := range lines {
		lines[i] = defuse(line)
	}
	return strings.Join(lines, "\n")
}

func strip(text string, keepLayout bool) string {
	i := 0
	for i < len(text) && text[i] >= ' ' && text[i] < 0x7f {
		i++
	}
	if i == len(text) {
		return text
	}
	out := append(make([]byte, 0, len(text)), text[:i]...)
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\x1b':
			size = escapeLength(text[i:])
		case keepLayout && (r == '\n' || r == '\t'):
			out = append(out, byte(r))
		case r == '\t':
			out = append(out, "    "...)
		case r == '\r' && (i+1 == len(text) || text[i+1] == '\n'):
		case r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			out = append(out, ' ')
		case !unicode.IsControl(r) && !reorders(r):
			out = utf8.AppendRune(out, r)
		}
		i += size
	}
	return string(out)
}

// reorders reports the bidirectional controls, which can make a line read as something else.
func reorders(r rune) bool { return r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069' }

// escapeLength returns the bytes that the sequence at the start of text takes. Of one that never
// ends only the opening counts, so that it cannot hide the text after it.
func escapeLength(text string) int {
	if len(text) < 2 {
		return 1
	}
	end, lastParameter := 1, byte('/')
	switch text[1] {
	case ']', 'P', 'X', '^', '_':
		stop := 2 + strings.IndexAny(text[2:], "\a\x1b\n")
		if stop >= 2 && text[stop] != '\n' {
			return stop // the terminator is a control or a sequence of its own
		}
		return 2
	case '[':
		end, lastParameter = 2, '?'
	}
	for end < len(text) && text[end] >= ' ' && text[end] <= lastParameter {
		end++
	}
	if end < len(text) && text[end] > lastParameter && text[end] < 0x7f {
		end++
	}
	return end
}

// defuse puts a space into whatever a CI runner would obey: "::name::" at the start of a line,
// and "##[name]" or Azure's "##vso[name]" anywhere in it.
func defuse(line string) string {
	if rest, ok := strings.CutPrefix(strings.TrimLeftFunc(line, unicode.IsSpace), "::"); ok && strings.Contains(rest, "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	return strings.ReplaceAll(strings.ReplaceAll(line, "##[", "## ["), "##vso[", "##vso [")
}

// head returns the start of text, at most limit bytes of whole characters, marked if cut. It is a
// copy, so that keeping it does not keep a huge line alive.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

func width(text string) int { return uniseg.StringWidth(text) }

// Fit cuts clean text to a number of columns, marked if cut.
func Fit(text string, columns int) string {
	if columns <= 0 {
		return ""
	}
	used, keep, state := 0, 0, -1
	for rest := text; rest != ""; {
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		used += cells
		if used > columns {
			return text[:keep] + "…"
		} else if used < columns {
			keep = len(text) - len(rest)
		}
	}
	return text
}

// pad fits clean text to exactly a number of columns.
func pad(text string, columns int) string {
	text = Fit(text, columns)
	return text + strings.Repeat(" ", max(0, columns-width(text)))
}

// fitEnd is fit that keeps the end of the text.
func fitEnd(text string, columns int) string {
	over := width(text) - columns
	if over <= 0 {
		return text
	}
	for state := -1; over >= 0 && text != ""; {
		var cells int
		_, text, cells, state = uniseg.FirstGraphemeClusterInString(text, state)
		over -= cells
	}
	return "…" + text
}
