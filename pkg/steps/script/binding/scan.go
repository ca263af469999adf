package binding

import "strings"

const spaces = " \t\r\n"

// byteAt reads a line break outside the text.
func (r *rewriter) byteAt(i int) byte {
	if i < 0 || i >= len(r.src) {
		return '\n'
	}
	return r.src[i]
}

func (r *rewriter) from(i int) string { return r.src[min(i, len(r.src)):] }

func (r *rewriter) has(i int, prefix string) bool { return strings.HasPrefix(r.from(i), prefix) }

// find returns the offset of the next text from i on, or the end.
func (r *rewriter) find(i int, text string) int {
	if n := strings.Index(r.from(i), text); n >= 0 {
		return i + n
	}
	return len(r.src)
}

// past returns the offset of the first byte from i on that is not in set.
func (r *rewriter) past(i int, set string) int {
	return len(r.src) - len(strings.TrimLeft(r.from(i), set))
}

// upTo returns the text before i, without the white space at its end.
func (r *rewriter) upTo(i int) string { return strings.TrimRight(r.src[:i], spaces) }

func (r *rewriter) wordEnd(i int) int {
	for isWord(r.byteAt(i)) {
		i++
	}
	return i
}

// escaped reports whether an odd number of backslashes stands before i.
func (r *rewriter) escaped(i int) bool { return (i-len(strings.TrimRight(r.src[:i], `\`)))%2 == 1 }

// step returns the offset after the byte or escape at i. A reference is never part of an escape.
func (r *rewriter) step(i int) int {
	if r.src[i] == '\\' && r.byteAt(i+1) != mark {
		return min(i+2, len(r.src))
	}
	return i + 1
}

// quoted reads a one-line string that opens at i. It returns the offset after it and its references.
func (r *rewriter) quoted(i int) (end int, marks []int) {
	quote := r.src[i]
	for i++; i < len(r.src) && r.src[i] != quote && r.src[i] != '\n'; i = r.step(i) {
		if r.src[i] == mark {
			marks = append(marks, i)
		}
	}
	return min(i+1, len(r.src)), marks
}

// firstArgument reports whether what starts at i is the first argument of one of the functions.
func (r *rewriter) firstArgument(i int, functions ...string) bool {
	before := strings.TrimSuffix(r.upTo(i), "(")
	for _, name := range functions {
		if strings.HasSuffix(before, name) && !isWord(r.byteAt(len(before)-len(name)-1)) {
			return true
		}
	}
	return false
}

// listed reports whether word is one of the words of list.
func listed(word, list string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == word {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWord(c byte) bool {
	return c == '_' || c >= 0x80 || isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z'
}
