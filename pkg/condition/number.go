package condition

import (
	"math/big"
	"strings"
)

// decimal is sign × 0.digits × 10^exponent. It is never expanded, so 1e999999999 costs nothing.
type decimal struct {
	sign     int
	digits   string // no leading or trailing zeros
	exponent *big.Int
}

func parseDecimal(text string) (decimal, bool) {
	text = strings.TrimSpace(text)
	d := decimal{sign: 1, exponent: new(big.Int)}
	if strings.HasPrefix(text, "-") {
		d.sign, text = -1, text[1:]
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		if _, ok := d.exponent.SetString(text[e+1:], 10); !ok {
			return d, false
		}
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return d, false
	}
	digits = strings.TrimLeft(digits, "0")
	d.exponent.Add(d.exponent, big.NewInt(int64(len(digits)-len(fraction))))
	d.digits = strings.TrimRight(digits, "0")
	if d.digits == "" {
		d.sign = 0
	}
	return d, true
}

// IsNumber reports whether text is a plain finite decimal, such as 8, -.5 or 1e3.
func IsNumber(text string) bool {
	_, ok := parseDecimal(text)
	return ok
}

// Compare orders two numbers exactly, however long they are. ok is false if either is no number.
func Compare(a, b string) (order int, ok bool) {
	x, okA := parseDecimal(a)
	y, okB := parseDecimal(b)
	if !okA || !okB {
		return 0, false
	}
	if x.sign != y.sign {
		return x.sign - y.sign, true
	}
	order = x.exponent.Cmp(y.exponent)
	if order == 0 {
		order = strings.Compare(x.digits, y.digits)
	}
	return order * x.sign, true
}
