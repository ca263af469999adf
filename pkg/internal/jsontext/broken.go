package jsontext

import "strings"

// These tell where broken JSON starts and ends, so that a well-formed piece of it is not taken for the whole.

const space = " \t\r\n"

// Opens reports whether text starts as an object or an array is written, by strict rules or loose
// ones. Brackets of prose, such as [INFO] and {name}, do not count.
func Opens(text string) bool {
	if text == "" || text[0] != '{' && text[0] != '[' {
		return false
	}
	rest := strings.TrimLeft(text[1:], space)
	if rest == "" || strings.ContainsAny(rest[:1], `"'{[\`) || strings.HasPrefix(rest, "“") || strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") {
		return true
	}
	// An unquoted word is a key if a colon follows it, and an item if a comma does.
	end := strings.IndexAny(rest, space+`:,"{}[]`)
	return end > 0 && (text[0] == '{' && rest[end] == ':' || text[0] == '[' && rest[end] == ',')
}

// extent returns the size of the bracketed text that text starts with, or that of all the text if the
// bracket is never closed. With quoted, brackets between quotes do not count; but the quotes may be
// what is broken.
func extent(text string, quoted bool) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"' && quoted:
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// isMember reports whether the text around a value shows it to be part of a larger one, whose start
// is lost or which a stray bracket has closed early.
func isMember(before, after string) bool {
	before, after = strings.TrimRight(before, space), strings.TrimLeft(after, space)
	rest, goesOn := strings.CutPrefix(after, ",")
	if key, ok := strings.CutPrefix(strings.TrimLeft(rest, space), `"`); goesOn && ok {
		_, rest, _ = strings.Cut(key, `"`)
		return strings.HasPrefix(rest, ":")
	}
	closes := strings.HasPrefix(after, "}") || strings.HasPrefix(after, "]")
	return strings.HasSuffix(before, `":`) && (goesOn || closes) || strings.HasSuffix(before, ",") && closes
}
