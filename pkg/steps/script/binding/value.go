package binding

import (
	"fmt"
	"strings"
	"unicode"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/template"
)

// Form says how a value must be prepared for the place where the script reads it.
type Form int

// The forms.
const (
	Text    Form = iota // as it is
	Parsed              // the parsed value if it is JSON, else a string
	Pattern             // in a regular expression, where it matches itself
	Percent             // in a format string that gives % a meaning
	Braces              // in one that gives { and } a meaning
	Escapes             // in an argument whose backslashes the command interprets
	Printf              // in the format of the shell's printf
	Integer             // in the shell's arithmetic
	Operand             // where the shell may evaluate it as a name or a sum
)

// Value is one value that a program reads.
type Value struct {
	Ref   *template.Ref
	Form  Form
	Guard Guard // zero unless the value becomes part of another program
}

// Guard restricts a value that becomes part of the code of another interpreter, which no quoting of
// the script's own can keep as data.
type Guard struct {
	Runner  string // the interpreter, as a message names it
	Rewrite string // the safe way, where REF is the reference
	Number  bool   // there, even a word would be a command
}

func (g Guard) demand() string {
	if g.Number {
		return "is in the code that " + g.Runner + " runs, so its value must be a whole number"
	}
	return "is in the code that " + g.Runner + " runs, so its value must be a plain word or number"
}

// admits reports whether a value is letters, digits and underscores, with single dots or hyphens
// between them, or a number. No language ends a quotation or starts a command with those.
func (g Guard) admits(text string) bool {
	if _, whole := decimal(text); g.Number {
		return whole && text == strings.TrimSpace(text)
	}
	if len(text) > 1 && text[0] == '-' && isDigit(text[1]) {
		text = text[1:]
	}
	for word := range strings.SplitSeq(strings.ReplaceAll(text, "-", "."), ".") {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
			return false
		}
	}
	return true
}

// Prepare returns what the program must find for a reference whose value is text: a string, or
// with isJSON a document to parse. It fails for a value that the place cannot take as data.
func (v Value) Prepare(text string) (prepared string, isJSON bool, err error) {
	if g := v.Guard; g != (Guard{}) && !g.admits(text) {
		return "", false, fmt.Errorf("%s %s, and it is not; %s", v.Ref.Text, g.demand(), strings.ReplaceAll(g.Rewrite, "REF", v.Ref.Text))
	}
	switch v.Form {
	case Parsed:
		return text, jsontext.Valid(text), nil
	case Pattern:
		text = quotePattern(text)
	case Percent:
		text = strings.ReplaceAll(text, "%", "%%")
	case Braces:
		text = strings.ReplaceAll(strings.ReplaceAll(text, "{", "{{"), "}", "}}")
	case Escapes:
		text = strings.ReplaceAll(text, `\`, `\\`)
	case Printf:
		text = strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "%", "%%")
		if rest, ok := strings.CutPrefix(text, "-"); ok {
			text = `\055` + rest // or it would be an option
		}
	case Integer:
		var ok bool
		text, ok = decimal(text)
		if !ok {
			return "", false, fmt.Errorf("%s stands in arithmetic, but its value is not a whole number", v.Ref.Text)
		}
	case Operand:
		// Evaluating a[$(command)] runs the command.
		if strings.ContainsAny(text, "[(") && strings.ContainsAny(text, "$`<>") {
			return "", false, fmt.Errorf("the script uses %s as a number or a variable's name, but its value would run as code", v.Ref.Text)
		}
	}
	return text, false, nil
}

// decimal drops leading zeros, with which a shell would read the number as octal.
func decimal(text string) (string, bool) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	digits = strings.TrimLeft(digits[:len(digits)-1], "0") + digits[len(digits)-1:]
	if negative {
		return "-" + digits, true
	}
	return digits, true
}

// quotePattern uses the one escape that means the same in JavaScript and Ruby, under every flag.
func quotePattern(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if isWord(text[i]) {
			b.WriteByte(text[i])
		} else {
			fmt.Fprintf(&b, `\x%02x`, text[i])
		}
	}
	return b.String()
}
