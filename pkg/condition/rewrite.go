package condition

import (
	"regexp"
	"slices"
	"strings"
)

// The patterns here are compiled on use: they serve only conditions that are already wrong.

// maxRewrite bounds the text that is rewritten and the alternatives that it may grow to.
const maxRewrite = 1000

// Untemplate replaces each template that makes up the left side of a comparison with its name.
func Untemplate(text string) string {
	left := regexp.MustCompile(`(^\s*|\s&&\s+|\s\|\|\s+)(\(*\s*)['"]?\{\{\s*(?:var:\s*([^{}]+?)|steps\.([^{}]+?)\.output([^{}\s]*)|([^{}:\s]+))\s*\}\}['"]?([\s=!<>])`)
	return left.ReplaceAllString(text, "$1$2$3$4$5$6$7")
}

// angleRight replaces each template that makes up the right side of a comparison with its form in angle brackets.
func angleRight(text string) string {
	right := func(inner string) *regexp.Regexp {
		return regexp.MustCompile(`((?:[=<>]|contains\w*)\s+)['"]?\{\{\s*` + inner + `\s*\}\}['"]?`)
	}
	text = right(`var:\s*([^{}\s]+)`).ReplaceAllString(text, "$1<variable.$2>")
	text = right(`steps\.([^{}\s]+?)\.output`).ReplaceAllString(text, "$1<$2.content>")
	return right(`steps\.([^{}\s]+?)\.output([.\[][^{}\s]+)`).ReplaceAllString(text, "$1<$2.result$3>")
}

// rewrite returns a parsable form of an unparsable condition, or "".
func rewrite(text string) string {
	if len(text) > maxRewrite {
		return ""
	}
	for word, joiner := range map[string]string{"and": " && ", "AND": " && ", "or": " || ", "OR": " || "} {
		parts := split(text, word)
		if !slices.ContainsFunc(parts, func(part string) bool {
			return !strings.ContainsAny(part, "=<>") && !strings.Contains(part, " contains")
		}) {
			text = strings.Join(parts, joiner)
		}
	}
	var alternatives []string
	for _, group := range ungroup(angleRight(Untemplate(text))) {
		for i, piece := range group {
			group[i] = respace(piece)
		}
		alternatives = append(alternatives, strings.Join(group, " && "))
	}
	text = strings.Join(alternatives, " || ")
	if _, err := parse(text); err != nil {
		return ""
	}
	return text
}

// respace repairs an operator that is glued to its sides or comes from another language.
func respace(piece string) string {
	if _, err := parseComparison(piece); err == nil {
		return piece
	}
	m := regexp.MustCompile(`^([^\s=!<>]+)\s*(===?|!==?|<>|<=|>=|=>|=<|=|<|>)\s*([^=].*)$`).FindStringSubmatch(piece)
	if m == nil {
		return piece
	}
	op := strings.NewReplacer("===", "==", "!==", "!=", "<>", "!=", "=>", ">=", "=<", "<=").Replace(m[2])
	if op == "=" {
		op = "=="
	}
	return m[1] + " " + op + " " + m[3]
}

// ungroup multiplies out parentheses: (a || b) && c becomes [[a c] [b c]]. It returns nil if it cannot.
func ungroup(text string) [][]string {
	var result [][]string
	for _, alternative := range splitOutsideGroups(text, "||") {
		product := [][]string{nil}
		for _, factor := range splitOutsideGroups(alternative, "&&") {
			options := [][]string{{factor}}
			if strings.HasPrefix(factor, "(") && strings.HasSuffix(factor, ")") {
				options = ungroup(factor[1 : len(factor)-1])
			}
			if options == nil || len(product)*len(options) > maxRewrite {
				return nil
			}
			var next [][]string
			for _, left := range product {
				for _, right := range options {
					next = append(next, slices.Concat(left, right))
				}
			}
			product = next
		}
		result = append(result, product...)
	}
	return result
}

func splitOutsideGroups(text, joiner string) []string {
	var parts []string
	open := 0
	for _, part := range split(strings.TrimSpace(text), joiner) {
		if open > 0 {
			parts[len(parts)-1] += " " + joiner + " " + strings.TrimSpace(part)
		} else {
			parts = append(parts, strings.TrimSpace(part))
		}
		open += strings.Count(part, "(") - strings.Count(part, ")")
	}
	return parts
}
