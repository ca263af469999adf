package workflow

import (
	"errors"
	"strings"
)

// fromJava respells the classes of Java's regular expressions, the format's own, that the engines
// here refuse or read as something else.
func fromJava(pattern string) (string, error) {
	var b strings.Builder
	members := -1 // where the members of the open [...] start
	for i := 0; i < len(pattern); {
		rest, inClass := pattern[i:], members >= 0
		token := javaToken(rest, inClass)
		class, negated := javaClass(token)
		switch {
		case token == `\R` && !inClass:
			class = `(?:\r\n|[` + verticalSpace + `])`
		case class != "" && inClass && negated:
			return "", errors.New(token + " cannot stand inside [...]")
		case class != "" && negated:
			class = "[^" + class + "]"
		case class != "" && !inClass:
			class = "[" + class + "]"
		case inClass && (strings.HasPrefix(rest, "&&") || token == "[" && closesTwice(rest[1:])):
			return "", errors.New(`a class inside a class, or && there, is not understood; list the members in one [...], and write \[ and \& for the characters`)
		case token == "[" && !inClass:
			members = len(pattern) - len(strings.TrimPrefix(rest[1:], "^"))
		case token == "]" && i > members:
			members = -1
		}
		i += len(token)
		if class != "" {
			token = class
		}
		b.WriteString(token)
	}
	return b.String(), nil
}

// javaToken returns the escape, quotation, POSIX class or single byte that text starts with.
func javaToken(text string, inClass bool) string {
	end := ""
	switch {
	case strings.HasPrefix(text, `\Q`):
		end = `\E`
	case strings.HasPrefix(text, `\p{`), strings.HasPrefix(text, `\P{`):
		end = "}"
	case inClass && strings.HasPrefix(text, "[:") && strings.Contains(text, ":]"):
		end = ":]"
	case text[0] == '\\':
		return text[:min(2, len(text))]
	default:
		return text[:1]
	}
	if at := strings.Index(text, end); at >= 0 {
		return text[:at+len(end)]
	}
	return text
}

// closesTwice reports whether the text after a "[" in a class closes both it and the class.
// Otherwise that bracket is a plain character.
func closesTwice(text string) bool {
	depth := 2
	for text = strings.TrimPrefix(text, "]"); text != "" && depth > 0; {
		token := javaToken(text, true)
		text = text[len(token):]
		switch token {
		case "[":
			depth++
		case "]":
			depth--
		}
	}
	return depth == 0
}

const (
	horizontalSpace = `\t\p{Zs}`
	verticalSpace   = "\\n-\\r\u0085\u2028\u2029"
)

// javaClass returns the members of the class that an escape names, or "".
func javaClass(token string) (members string, negated bool) {
	switch token {
	case `\h`, `\H`:
		return horizontalSpace, token == `\H`
	case `\v`, `\V`:
		return verticalSpace, token == `\V`
	}
	if len(token) < len(`\p{}`) || !strings.EqualFold(token[:3], `\p{`) {
		return "", false
	}
	switch name := strings.TrimSuffix(token[3:], "}"); name {
	case "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space":
		members = "[:" + strings.ToLower(name) + ":]"
	case "IsAlphabetic", "IsLetter":
		members = `\p{L}`
	default:
		if script, ok := strings.CutPrefix(name, "Is"); ok {
			members = `\p{` + script + "}"
		}
	}
	return members, token[1] == 'P'
}
