package format

import (
	"fmt"
	"slices"
	"strings"
)

// The styles of scalars, by their names in a layout.
const (
	plain        = "plain"
	single       = "single"
	double       = "double"
	literalBlock = "literal"
	foldedBlock  = "folded"
)

func styleOf(typed string) string {
	switch typed[:min(1, len(typed))] {
	case "'":
		return single
	case `"`:
		return double
	case "|":
		return literalBlock
	case ">":
		return foldedBlock
	}
	return plain
}

func isBlock(typed string) bool { return typed != "" && (typed[0] == '|' || typed[0] == '>') }

// spell writes a value in a style, if the style can hold it.
func spell(value, style string) (typed string, ok bool) {
	switch style {
	case plain:
		return value, canBePlain(value)
	case single:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'", fitsLine(value)
	case double:
		return doubleQuoted(value), true
	case literalBlock:
		return blockScalar("|", value, value), fitsBlock(value)
	case foldedBlock:
		return blockScalar(">", value, unfold(value)), fitsBlock(value)
	}
	return "", false
}

// spellText writes a string that has no style of its own.
func spellText(value string) string {
	if strings.Contains(value, "\n") && fitsBlock(value) {
		return blockScalar("|", value, value)
	}
	return spellLine(value)
}

func spellLine(value string) string {
	if canBePlain(value) && !looksTyped(value) {
		return value
	}
	return doubleQuoted(value)
}

// needsEscape reports the characters that YAML forbids, or reads as line ends, and LF itself.
func needsEscape(c rune) bool {
	return c < ' ' && c != '\t' || c >= 0x7f && c < 0xa0 || c == 0x2028 || c == 0x2029 || c == 0xfeff || c == 0xfffe || c == 0xffff
}

func fitsLine(value string) bool { return !strings.ContainsFunc(value, needsEscape) }

func fitsBlock(value string) bool {
	return strings.Trim(value, " \t\n") != "" && !strings.ContainsFunc(value, func(c rune) bool { return c != '\n' && needsEscape(c) })
}

func canBePlain(value string) bool {
	if value == "" || isSpace(value[0]) || isSpace(value[len(value)-1]) || strings.HasSuffix(value, ":") {
		return false
	}
	first, _, _ := strings.Cut(value, " ")
	return strings.IndexByte(",[]{}#&*!|>'\"%@`", value[0]) < 0 && !slices.Contains([]string{"-", "?", "---", "..."}, first) &&
		!strings.Contains(value, ": ") && !strings.Contains(value, " #") && !strings.Contains(value, "\t") && fitsLine(value)
}

// looksTyped reports a bare word that some YAML reader takes for something other than a string.
func looksTyped(value string) bool {
	if len(value) <= 5 && slices.Contains([]string{"~", "null", "true", "false", "yes", "no", "on", "off", "<<", "=", ".inf", "-.inf", "+.inf", ".nan"},
		strings.ToLower(value)) {
		return true
	}
	digits := strings.TrimLeft(value, "+-.")
	if digits == "" || !isDigit(digits[0]) {
		return false
	}
	isDate := len(value) >= 8 && strings.Trim(value[:4], "0123456789") == "" && value[4] == '-' && isDigit(value[5])
	isBased := len(digits) > 2 && digits[0] == '0' && strings.IndexByte("xXoObB", digits[1]) >= 0
	return isDate || isBased || strings.Trim(digits, "0123456789_.:eE+-") == "" && strings.Count(value, ".") <= 1
}

// plainKind says what a bare word reads as.
func plainKind(value string) kind {
	switch {
	case slices.Contains([]string{"", "~", "null", "Null", "NULL"}, value):
		return null
	case isLiteral(value):
		return literal
	}
	return str
}

func doubleQuoted(value string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, c := range value {
		switch i := strings.IndexRune("\"\\\n\t\r", c); {
		case i >= 0:
			b.WriteByte('\\')
			b.WriteByte(`"\ntr`[i])
		case needsEscape(c):
			fmt.Fprintf(&b, `\u%04X`, c)
		default:
			b.WriteRune(c)
		}
	}
	b.WriteByte('"')
	return b.String()
}

// blockScalar joins a header and a body, which is value as it is written. The header's indicators
// stay where they are still true.
func blockScalar(header, value, body string) string {
	indicator, chomp := "", ""
	if first := strings.TrimLeft(value, "\n"); strings.ContainsAny(header, "123456789") || first != "" && isSpace(first[0]) {
		indicator = "2"
	}
	switch {
	case value == "":
		chomp = strings.Trim(header[1:], "123456789")
	case !strings.HasSuffix(value, "\n"):
		chomp = "-"
	case strings.Contains(header, "+") || value == "\n" || strings.HasSuffix(value, "\n\n"):
		chomp = "+"
	}
	header = header[:1] + indicator + chomp
	if value == "" {
		return header
	}
	return header + "\n" + strings.TrimSuffix(body, "\n")
}

// keepsBlanks reports a block whose value would take in a blank line after it.
func keepsBlanks(typed string) bool {
	header, _, _ := strings.Cut(typed, "\n")
	return isBlock(header) && strings.HasSuffix(header, "+")
}

// unfold doubles each line end that a folded block would turn into a space.
func unfold(value string) string {
	var b strings.Builder
	folds := false
	for line := range strings.Lines(value) {
		if line != "\n" {
			if folds && !isSpace(line[0]) {
				b.WriteByte('\n')
			}
			folds = !isSpace(line[0])
		}
		b.WriteString(line)
	}
	return b.String()
}
