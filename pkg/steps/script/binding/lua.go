package binding

import "strings"

// lua turns a string with references into a concatenation in parentheses, which also serves
// as the argument of a call like print "text".
type lua struct{ *rewriter }

func (l lua) code() {
	for i := 0; i < len(l.src); {
		switch c := l.src[i]; {
		case l.has(i, "--") && l.closer(i+2) != "":
			closer := l.closer(i + 2)
			i = l.skip(i, l.find(i, closer)) + len(closer)
		case l.has(i, "--") || i == 0 && c == '#':
			i = l.skip(i, l.find(i, "\n"))
		case l.closer(i) != "":
			i = l.long(i)
		case c == '"' || c == '\'':
			i = l.short(i)
		case c == mark:
			l.bindBare(i)
			i++
		default:
			i++
		}
	}
}

// closer returns what closes the long bracket at i, if there is one.
func (l lua) closer(i int) string {
	if l.byteAt(i) != '[' {
		return ""
	}
	if end := l.past(i+1, "="); l.byteAt(end) == '[' {
		return "]" + l.src[i+1:end] + "]"
	}
	return ""
}

func (l lua) short(start int) int {
	quote := l.src[start : start+1]
	var marks []int
	i := start + 1
	for i < len(l.src) && !l.has(i, quote) && l.src[i] != '\n' {
		if l.has(i, `\z`) {
			i = l.past(i+2, spaces)
			continue
		}
		if l.src[i] == mark {
			l.bindQuoted(i, Text, quote+"..", ".."+quote)
			marks = append(marks, i)
		}
		i = l.step(i)
	}
	return l.enclose(start, min(i+1, len(l.src)), marks)
}

// long respells a long string as a short one, whose pieces cannot lose a first line break.
func (l lua) long(start int) int {
	closer := l.closer(start)
	body := start + len(closer)
	stop := l.find(body, closer)
	end := min(stop+len(closer), len(l.src))
	var marks []int
	for _, s := range l.within(body, stop) {
		l.bind(s.at, Text, `"..`, `.."`)
		marks = append(marks, s.at)
	}
	if len(marks) == 0 {
		return end
	}
	if l.src[body] == '\n' {
		body++
	}
	l.replace(start, body, strings.Trim(l.src[start:body], "[=")+`"`)
	l.escapeAll(body, stop, "\\\"\n")
	l.replace(stop, end, `"`)
	return l.enclose(start, end, marks)
}

func (l lua) enclose(start, end int, marks []int) int {
	if len(marks) == 0 {
		return end
	}
	l.insert(start, "(")
	l.insert(end, ")")
	if l.firstArgument(start, "string.format") && l.has(l.past(end, spaces), ",") || l.has(end, "):format(") {
		l.formatted(marks, Percent)
	}
	return end
}
