package binding

import "strings"

// python turns a string with references into an f-string, which keeps its place among adjacent
// literals and before a method call.
type python struct{ *rewriter }

// literal is a Python string.
type literal struct {
	start, body, end int // of the prefix, the text and what follows
	prefix           string
	marks            []int // not those inside replacement fields
}

func (l literal) is(letters string) bool { return strings.ContainsAny(l.prefix, letters) }

// code reads to the end, or in a replacement field to the ":" or "}" that ends the expression.
func (p python) code(i int, field bool) int {
	if p.depth == maxDepth {
		return len(p.src)
	}
	p.depth++
	defer func() { p.depth-- }()
	for depth := 0; i < len(p.src); {
		switch c := p.src[i]; {
		case p.opens(i):
			i = p.group(i, depth > 0 || field)
		case c == '#':
			i = p.skip(i, p.find(i, "\n"))
		case c == mark:
			p.bindBare(i)
			i++
		case isWord(c):
			i = p.wordEnd(i)
		case field && depth == 0 && (c == ':' || c == '}'):
			return i
		case c == '(' || c == '[' || c == '{':
			depth, i = depth+1, i+1
		case c == ')' || c == ']' || c == '}':
			depth, i = max(depth-1, 0), i+1
		default:
			i++
		}
	}
	return len(p.src)
}

// opens reports whether a string starts at i.
func (p python) opens(i int) bool {
	end := p.wordEnd(i)
	c := p.byteAt(end)
	return (c == '"' || c == '\'') && (end == i || listed(strings.ToLower(p.src[i:end]), "r u b f t rb br rf fr rt tr"))
}

// group reads adjacent literals, which Python joins.
func (p python) group(start int, bracketed bool) int {
	var literals []literal
	var marks []int
	next := start
	for p.opens(next) {
		l := p.literal(next)
		literals, marks = append(literals, l), append(marks, l.marks...)
		next = p.gap(l.end, bracketed)
	}
	end := literals[len(literals)-1].end
	if len(marks) == 0 {
		return end
	}
	if literals[0].is("b") {
		p.bindBytes(literals)
		return end
	}
	for _, l := range literals {
		p.bindText(l)
	}
	if before, ok := strings.CutSuffix(p.upTo(start), "("); ok && p.byteAt(next) == ')' && !isWord(p.byteAt(len(before)-1)) {
		next = p.past(next+1, " ")
	}
	if p.has(next, ".format(") || p.has(next, ".format_map(") {
		p.formatted(marks, Braces)
	} else if p.has(next, "%") {
		p.formatted(marks, Percent)
	}
	return end
}

// gap passes what may stand between two adjacent literals.
func (p python) gap(i int, bracketed bool) int {
	for {
		i = p.past(i, " \t")
		switch {
		case p.has(i, "\\\n"):
			i += 2
		case bracketed && p.has(i, "\n"):
			i++
		case bracketed && p.has(i, "#"):
			i = p.skip(i, p.find(i, "\n"))
		default:
			return i
		}
	}
}

func (p python) literal(start int) literal {
	i := p.wordEnd(start)
	quote := p.src[i : i+1]
	if triple := strings.Repeat(quote, 3); p.has(i, triple) {
		quote = triple
	}
	l := literal{start: start, body: i + len(quote), prefix: strings.ToLower(p.src[start:i])}
	fields := 0 // open fields whose format is being read
	for i = l.body; i < len(p.src) && !p.has(i, quote) && (len(quote) == 3 || p.src[i] != '\n'); {
		switch c := p.src[i]; {
		case c == mark:
			l.marks, i = append(l.marks, i), i+1
		case !l.is("ft"):
			i = p.step(i)
		case p.has(i, `\N{`) && !l.is("r"):
			i = p.find(i, "}")
		case p.has(i, `\{`) || p.has(i, `\}`):
			i++
		case p.has(i, "{{") && fields == 0:
			i += 2
		case c == '{':
			i, fields = p.code(i+1, true), fields+1
		case c == '}':
			i, fields = i+1, max(fields-1, 0)
		default:
			i = p.step(i)
		}
	}
	l.end = min(i+len(quote), len(p.src))
	return l
}

func (p python) bindText(l literal) {
	for _, at := range l.marks {
		if l.is("r") {
			p.bind(at, Text, "{", "}")
		} else {
			p.bindQuoted(at, Text, "{", "}")
		}
	}
	if len(l.marks) == 0 || l.is("ft") {
		return
	}
	// The space is for a keyword just before the quote, as in `in"text"`.
	prefix := "f" + strings.TrimPrefix(l.prefix, "u")
	if isWord(p.byteAt(l.start - 1)) {
		prefix = " " + prefix
	}
	p.replace(l.start, l.start+len(l.prefix), prefix)
	for i := l.body; i < l.end; i++ {
		if c := p.src[i]; p.has(i, `\N{`) && !l.is("r") && !p.escaped(i) {
			i = p.find(i, "}")
		} else if c == '{' || c == '}' {
			p.insert(i, string(c))
		}
	}
}

// bindBytes puts the values between the pieces: bytes have no f-string.
func (p python) bindBytes(literals []literal) {
	p.insert(literals[0].start, "(")
	for _, l := range literals {
		opening := p.src[l.start:l.body]
		closing := opening[len(l.prefix):]
		for _, at := range l.marks {
			// A piece may end in a quote or a backslash, so it gets a space that is cut off again.
			p.bind(at, Text, " "+closing+"[:-1]+", `.encode("utf-8","surrogateescape")+`+opening)
		}
	}
	p.insert(literals[len(literals)-1].end, ")")
}
