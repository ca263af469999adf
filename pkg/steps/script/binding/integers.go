package binding

import (
	"math/big"
	"strings"
)

// maxSafe is the largest whole number that JavaScript's Number tells from the next.
const maxSafe = "9007199254740991"

// Spans holds the start and the end of pieces of a text, in order.
type Spans [][2]int

// LargeIntegers finds the whole numbers of a JSON text that are too large for JavaScript's Number.
func LargeIntegers(json string) (spans Spans) {
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			for i++; i < len(json) && json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		case c == '-' || isDigit(c):
			start := i
			for i+1 < len(json) && (isDigit(json[i+1]) || strings.IndexByte("+-.eE", json[i+1]) >= 0) {
				i++
			}
			if isLarge(strings.TrimPrefix(json[start:i+1], "-")) {
				spans = append(spans, [2]int{start, i + 1})
			}
		}
	}
	return spans
}

// Quote returns the JSON text with each span made a string that starts with mark.
func (s Spans) Quote(json, mark string) string {
	var out strings.Builder
	done := 0
	for _, span := range s {
		out.WriteString(json[done:span[0]] + `"` + mark + json[span[0]:span[1]] + `"`)
		done = span[1]
	}
	return out.String() + json[done:]
}

func isLarge(digits string) bool {
	return (len(digits) > len(maxSafe) || len(digits) == len(maxSafe) && digits > maxSafe) && strings.Trim(digits, "0123456789") == ""
}

// keepDigits makes a BigInt of a literal that a Number would round, so that it equals the same
// number in a value.
func (j javascript) keepDigits(start, end int) {
	digits := j.src[start:end]
	if !isLarge(digits) || digits[0] == '0' || j.byteAt(start-1) == '.' || j.byteAt(end) == '.' {
		return
	}
	n, _ := new(big.Int).SetString(digits, 10)
	if _, accuracy := n.Float64(); accuracy != big.Exact {
		j.insert(end, "n")
	}
}
