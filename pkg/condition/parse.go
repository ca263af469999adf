package condition

import (
	"fmt"
	"strings"

	"braidrun/pkg/workflow/template"
)

// SyntaxError says why a condition cannot be parsed.
type SyntaxError struct {
	Message string
	Hint    string // general advice, for when there is no Rewrite
	Rewrite string // a condition that parses and means what was intended; may be empty
}

func (e *SyntaxError) Error() string { return e.Message }

// Parse parses a condition. One bad piece makes the whole of it unparsable.
func Parse(text string) (Expr, *SyntaxError) {
	expr, err := parse(text)
	if err != nil {
		err.Rewrite = rewrite(text)
	}
	return expr, err
}

func parse(text string) (Expr, *SyntaxError) {
	if open := strings.Index(text, "{{"); open >= 0 && strings.Contains(text[open:], "}}") {
		return nil, &SyntaxError{Message: "a condition cannot hold a template",
			Hint: "write the name directly on the left, and <variable.NAME> or <STEP.content> on the right"}
	}
	var expr Expr
	for _, alternative := range split(strings.TrimSpace(text), "||") {
		var group []Comparison
		for _, piece := range split(alternative, "&&") {
			c, err := parseComparison(strings.TrimSpace(piece))
			if err != nil {
				return nil, err
			}
			group = append(group, c)
		}
		expr = append(expr, group)
	}
	return expr, nil
}

func isSpace(b byte) bool { return b == ' ' || b >= '\t' && b <= '\r' }

// split cuts text at each joiner that stands outside quotes with white space around it.
func split(text, joiner string) []string {
	var parts []string
	var quote byte
	start := 0
	for i := 0; i < len(text); i++ {
		switch end := i + len(joiner); {
		case quote != 0:
			if text[i] == quote {
				quote = 0
			}
		case text[i] == '\'' || text[i] == '"':
			quote = text[i]
		case i > 0 && isSpace(text[i-1]) && strings.HasPrefix(text[i:], joiner) && (end == len(text) || isSpace(text[end])):
			parts, start = append(parts, text[start:i]), end
		}
	}
	return append(parts, text[start:])
}

func parseComparison(piece string) (Comparison, *SyntaxError) {
	if piece == "" {
		return Comparison{}, &SyntaxError{Message: "a comparison is missing", Hint: "put a comparison on both sides of each && and ||"}
	}
	if piece[0] == '(' {
		return Comparison{}, &SyntaxError{Message: "a condition cannot group with parentheses",
			Hint: "&& binds tighter than ||; spell out each alternative, or split the step in two"}
	}
	for start := 1; start < len(piece); start++ {
		if !isSpace(piece[start-1]) {
			continue
		}
		end := start
		for end < len(piece) && !isSpace(piece[end]) {
			end++
		}
		switch op := Operator(strings.ToLower(piece[start:end])); op {
		case Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Contains, ContainsCS, ContainsCI:
			if hidesComparison(strings.TrimSpace(piece[end:])) {
				return Comparison{}, &SyntaxError{Message: fmt.Sprintf("%q holds more than one comparison", piece),
					Hint: "join comparisons with && and ||, with spaces around them, and quote a value that holds such words or an apostrophe"}
			}
			if end < len(piece) {
				return newComparison(strings.TrimSpace(piece[:start]), op, strings.TrimSpace(piece[end:])), nil
			}
		}
	}
	return Comparison{}, &SyntaxError{Message: fmt.Sprintf("%q is not a comparison", piece),
		Hint: "write NAME OPERATOR VALUE, with spaces around one of == != < <= > >= contains contains_ci"}
}

// hidesComparison reports whether the right side of a comparison goes on with another, after "and", "or"
// or a joiner that split did not take. As one value, it would give the same answer whatever the names hold.
func hidesComparison(right string) bool {
	if len(right) > 1 && (right[0] == '\'' || right[0] == '"') && strings.IndexByte(right[1:], right[0]) == len(right)-2 {
		return false
	}
	words := strings.Join(strings.Fields(strings.ToLower(right)), " ")
	for _, joiner := range [...]string{"&&", "||", " and ", " or "} {
		if _, rest, joined := strings.Cut(words, joiner); joined && (strings.ContainsAny(rest, "<>") ||
			strings.Contains(rest, "==") || strings.Contains(rest, "!=") || strings.Contains(rest, " contains")) {
			return true
		}
	}
	return false
}

func newComparison(left string, op Operator, right string) Comparison {
	bare := func(text string) string { return unquote(unquote(text, '\''), '"') }
	if template.Angled(bare(left)) != nil { // the left side is never literal text
		left = bare(left)
	}
	return Comparison{Left: left, Op: op, Right: bare(right), RightIsValue: template.Angled(right) != nil}
}

func unquote(text string, quote byte) string {
	if len(text) >= 2 && text[0] == quote && text[len(text)-1] == quote {
		return text[1 : len(text)-1]
	}
	return text
}
