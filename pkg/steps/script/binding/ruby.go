package binding

import "strings"

// ruby interpolates values, and respells a literal that does not interpolate as one that does.
type ruby struct {
	*rewriter
	heredocs []heredoc // opened on this line
}

type heredoc struct {
	name     string
	quote    byte // 0 for none
	at       int  // of the quote
	indented bool
}

// after says what the previous token was, which decides whether "/", "%", "?" and "<<" open a literal.
type after int

const (
	operator after = iota
	operand
	name // a variable, or a method that takes arguments without parentheses
)

// code reads to the end, or if nested to just past the brace that closes an interpolation.
func (r *ruby) code(i int, nested bool) int {
	if r.depth == maxDepth {
		return len(r.src)
	}
	r.depth++
	defer func() { r.depth-- }()
	last := operator
	for depth := 0; i < len(r.src); {
		c, next := r.src[i], r.byteAt(i+1)
		opens := last == operator || last == name && r.byteAt(i-1) == ' ' && next != ' ' && next != '='
		lineStart := r.byteAt(i-1) == '\n'
		switch {
		case c == ' ' || c == '\t':
			i++
		case c == '\n':
			i, last = r.bodies(i+1), operator
		case c == '#':
			i = r.skip(i, r.find(i, "\n"))
		case lineStart && r.has(i, "=begin"):
			i = r.skip(i, r.find(r.find(i, "\n=end")+1, "\n"))
		case lineStart && r.has(i, "__END__\n"):
			return len(r.src) // references in the data are refused
		case c == mark:
			r.bindBare(i)
			i, last = i+1, operand
		case c == '\'':
			i, last = r.literal(i, i, 'q'), operand
		case c == '"':
			i, last = r.literal(i, i, 'Q'), operand
		case c == '`' && r.byteAt(i-1) != '.':
			i, last = r.literal(i, i, 'x'), operand
		case c == '/' && opens:
			i, last = r.literal(i, i, 'r'), operand
		case c == '%' && opens && strings.IndexByte("qQwWiIrxs", next) >= 0 && delimits(r.byteAt(i+2)):
			i, last = r.literal(i, i+2, next), operand
		case c == '%' && opens && delimits(next):
			i, last = r.literal(i, i+1, 'Q'), operand
		case r.has(i, "<<") && (opens || last == name) && r.heredoc(&i):
			last = operand
		case c == '?' && opens && delimits(next) && !isWord(r.byteAt(r.step(i+1))): // a character
			i, last = r.step(i+1), operand
		case c == '$' && delimits(next), c == ':' && strings.IndexByte("/%", next) >= 0 && last == operator:
			i, last = i+2, operand
		case isWord(c):
			i, last = r.word(i)
		case c == '}' && depth == 0 && nested:
			return i + 1
		case c == '}':
			depth, i, last = depth-1, i+1, operand
		case c == '{':
			depth, i, last = depth+1, i+1, operator
		case c == ')' || c == ']':
			i, last = i+1, operand
		case r.has(i, "<<"):
			i, last = i+2, operator
		default:
			i, last = i+1, operator
		}
	}
	return len(r.src)
}

func delimits(c byte) bool { return c > ' ' && !isWord(c) }

func (r *ruby) word(start int) (int, after) {
	end := r.wordEnd(start)
	if c := r.byteAt(end); (c == '?' || c == '!') && r.byteAt(end+1) != '=' {
		end++
	}
	switch previous := r.byteAt(start - 1); {
	case isDigit(r.src[start]) || previous == '@' || previous == '$':
		return end, operand
	case previous != '.' && listed(r.src[start:end], "if elsif unless while until when in and or not then do else return case"):
		return end, operator
	}
	return end, name
}

// literal reads one whose delimiter is at open. Its kind is the letter that it would have after "%".
func (r *ruby) literal(start, open int, kind byte) int {
	opener, closer := r.src[open], r.src[open]
	if n := strings.IndexByte("([{<", opener); n >= 0 {
		closer = ")]}>"[n]
	}
	plain := strings.IndexByte("qwis", kind) >= 0
	var marks []int
	i := open + 1
	for depth := 0; i < len(r.src) && (r.src[i] != closer || depth > 0); {
		switch c := r.src[i]; {
		case !plain && r.has(i, "#{"):
			i = r.code(i+2, true)
			continue
		case c == mark:
			marks = append(marks, i)
		case c == closer:
			depth--
		case c == opener:
			depth++
		}
		i = r.step(i)
	}
	end := min(i+1, len(r.src))
	if len(marks) == 0 {
		return end
	}
	r.bindAll(marks, kind)
	switch kind {
	case 'q':
		r.replace(start, open+1, `"`)
		r.interpolating(open+1, i, string([]byte{opener, closer}), `"#`)
		r.replace(i, end, `"`)
	case 'w', 'i':
		r.replace(start+1, open, strings.ToUpper(string(kind)))
		r.interpolating(open+1, i, string([]byte{opener, closer})+spaces, "#")
	}
	if r.has(r.past(end, " "), "% ") || r.firstArgument(start, "format", "sprintf", "printf") {
		r.formatted(marks, Percent)
	}
	return end
}

func (r *ruby) bindAll(marks []int, kind byte) {
	for _, at := range marks {
		switch kind {
		case 'x':
			r.bindQuoted(at, Text, "#{", "}")
			r.guard(at, Guard{Runner: "a shell", Rewrite: rubyRewrite})
		case 's':
			r.refuse(at, "is in a symbol that cannot take a value", `write :"REF"`)
		case 'r':
			r.bindQuoted(at, Pattern, "#{", "}")
		case 'q', 'w', 'i':
			r.bind(at, Text, "#{", "}")
		default:
			r.bindQuoted(at, Text, "#{", "}")
		}
	}
}

// interpolating keeps the meaning of plain text, in which a backslash escapes only itself and
// the bytes of escapable, once it stands where the bytes of special mean something.
func (r *ruby) interpolating(i, end int, escapable, special string) {
	for ; i < end; i++ {
		if c := r.src[i]; c == '\\' && strings.IndexByte(escapable+`\`, r.byteAt(i+1)) >= 0 {
			i++
		} else if strings.IndexByte(special+`\`, c) >= 0 {
			r.insert(i, `\`)
		}
	}
}

// heredoc passes the opening of one, if there is one at *i.
func (r *ruby) heredoc(i *int) bool {
	h := heredoc{at: *i + 2}
	if c := r.byteAt(h.at); c == '~' || c == '-' {
		h.indented, h.at = true, h.at+1
	}
	end := r.wordEnd(h.at)
	h.name = r.src[h.at:end]
	switch c := r.byteAt(h.at); {
	case c == '\'' || c == '"' || c == '`':
		end, _ = r.quoted(h.at)
		h.quote, h.name = c, r.src[h.at+1:max(h.at+1, end-1)]
	case h.name == "" || isDigit(c) || !h.indented && r.byteAt(*i-1) != ' ' && (c < 'A' || c > 'Z'):
		return false
	}
	r.heredocs, *i = append(r.heredocs, h), end
	return true
}

// bodies reads the heredocs that the line before i opened.
func (r *ruby) bodies(i int) int {
	opened := r.heredocs
	r.heredocs = nil
	for _, h := range opened {
		start := i
		var marks []int
		for i < len(r.src) && !r.closes(h, i) {
			if h.quote != '\'' && r.has(i, "#{") {
				i = r.code(i+2, true)
				continue
			}
			if r.src[i] == mark {
				marks = append(marks, i)
			}
			if h.quote == '\'' {
				i++
			} else {
				i = r.step(i)
			}
		}
		switch {
		case h.quote == '`':
			r.bindAll(marks, 'x')
		case h.quote != '\'':
			r.bindAll(marks, 'Q')
		case len(marks) > 0:
			r.bindAll(marks, 'q')
			r.replace(h.at, h.at+len(h.name)+2, `"`+h.name+`"`)
			r.escapeAll(start, i, `\#`)
		}
		i = min(r.find(i, "\n")+1, len(r.src))
	}
	return i
}

func (r *ruby) closes(h heredoc, i int) bool {
	if r.src[i-1] != '\n' {
		return false
	}
	if h.indented {
		i = r.past(i, " \t")
	}
	return r.has(i, h.name) && r.byteAt(i+len(h.name)) == '\n'
}
