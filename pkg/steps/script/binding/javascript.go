package binding

import "strings"

// javascript binds JavaScript and TypeScript. A string goes on with .concat(), as a parenthesis
// at the start of a line would call the line before it.
type javascript struct {
	*rewriter
	node bool // console.log takes a format
}

// code reads to the end, or if nested to just past the brace that closes a substitution.
func (j javascript) code(i int, nested bool) int {
	if j.depth == maxDepth {
		return len(j.src)
	}
	j.depth++
	defer func() { j.depth-- }()
	var open []string // for each open bracket: itself, or for "(" the token before it
	last := ""        // the previous token
	operand := false  // it ends an expression, so a slash divides
	for i < len(j.src) {
		c, start := j.src[i], i
		switch {
		case strings.IndexByte(spaces, c) >= 0:
			i++
			continue
		case j.has(i, "//") || i == 0 && j.has(i, "#!"):
			i = j.skip(i, j.find(i, "\n"))
			continue
		case j.has(i, "/*"):
			i = j.skip(i, j.find(i+2, "*/")) + 2
			continue
		case c == mark:
			j.bindBare(i)
			i, operand = i+1, true
		case c == '"' || c == '\'':
			i, operand = j.text(i, last, len(open) > 0 && open[len(open)-1] == "{"), true
		case c == '`':
			i, operand = j.template(i, operand), true
		case c == '/' && !operand:
			i, operand = j.pattern(i)
		case isWord(c) || c == '$':
			i = j.wordEnd(i + 1)
			if !j.node {
				j.keepDigits(start, i)
			}
			operand = last == "." || !listed(j.src[start:i], "return typeof instanceof in of new delete void throw case do else yield await")
		case j.has(i, "++") || j.has(i, "--"):
			i += 2
		case c == '!' && operand && !j.has(i, "!=") && isWord(j.byteAt(i-1)): // TypeScript's x!
			i++
		case c == '(':
			open, i, operand = append(open, "("+last), i+1, false
		case c == '[' || c == '{':
			open, i, operand = append(open, string(c)), i+1, false
		case c == ')' || c == ']' || c == '}':
			i++
			if len(open) == 0 && nested {
				return i
			}
			operand = c != '}'
			if len(open) > 0 {
				operand = operand && !listed(open[len(open)-1], "(if (while (for (with")
				open = open[:len(open)-1]
			}
		default:
			i, operand = i+1, false
		}
		last = j.src[start:i]
	}
	return len(j.src)
}

func (j javascript) text(start int, last string, inBraces bool) int {
	end, marks := j.quoted(start)
	if len(marks) == 0 {
		return end
	}
	quote := j.src[start : start+1]
	for n, at := range marks {
		switch {
		case last == "from" || last == "import":
			j.refuse(at, "is in the path of a static import", `use await import("REF")`)
		case n == 0:
			j.bindQuoted(at, Text, quote+".concat(", ","+quote)
		default:
			j.bindQuoted(at, Text, quote+",", ","+quote)
		}
	}
	j.insert(end, ")")
	if inBraces && (last == "{" || last == ",") && j.byteAt(j.past(end, spaces)) == ':' {
		j.insert(start, "[")
		j.insert(end, "]")
	}
	j.logged(start, end, marks)
	return end
}

func (j javascript) template(start int, tagged bool) int {
	var marks []int
	i := start + 1
	for i < len(j.src) && j.src[i] != '`' {
		switch {
		case j.has(i, "${"):
			i = j.code(i+2, true)
			continue
		case j.src[i] != mark:
		case tagged && j.escaped(i):
			j.refuse(i, "follows a backslash in a tagged template", `write the backslash as ${"\\"}`)
		default:
			j.bindQuoted(i, Text, "${", "}")
			marks = append(marks, i)
		}
		i = j.step(i)
	}
	end := min(i+1, len(j.src))
	if !tagged {
		j.logged(start, end, marks)
	}
	return end
}

// logged finds the format of console.log("...", more).
func (j javascript) logged(start, end int, marks []int) {
	next := j.past(end, spaces)
	if j.node && len(marks) > 0 && j.byteAt(next) == ',' && j.byteAt(j.past(next+1, spaces)) != ')' &&
		j.firstArgument(start, "console.log", "console.error", "console.warn", "console.info") {
		j.formatted(marks, Percent)
	}
}

// pattern reads a regular expression, or just the slash if none ends on the line.
func (j javascript) pattern(start int) (end int, found bool) {
	i := start + 1
	for class := false; j.byteAt(i) != '/' || class; i = j.step(i) {
		switch j.byteAt(i) {
		case '\n':
			return start + 1, false
		case '[':
			class = true
		case ']':
			class = false
		}
	}
	end = j.wordEnd(i + 1)
	sites := j.within(start, i)
	if len(sites) == 0 {
		return end, true
	}
	j.replace(start, start+1, ` RegExp("`)
	j.escapeAll(start+1, i, `\"`)
	j.replace(i, end, `","`+j.src[i+1:end]+`")`)
	for _, s := range sites {
		if j.escaped(s.at) {
			j.refuse(s.at, "follows a backslash in a regular expression", "remove the backslash, or double it")
		} else {
			j.bind(s.at, Pattern, `"+`, `+"`)
		}
	}
	return end, true
}
