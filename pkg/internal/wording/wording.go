// Package wording writes numbers, times and counts for people, the same way in every view.
package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Duration writes a time span with as much precision as a reader wants: 12ms, 3.4s, 2m05s, 1h02m.
func Duration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Plural counts a noun: "1 run", "2 runs".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// Dollars writes an amount of money. One that is above zero never reads as zero.
func Dollars(usd float64) string {
	switch {
	case usd == 0 || usd >= 1:
		return fmt.Sprintf("$%.2f", usd)
	case usd < 0.0001:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", usd)
}

// Tokens writes a count of tokens: 950 tokens, 12.5k tokens, 3.1M tokens.
func Tokens(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	}
	return Plural(int(n), "token")
}
