package terminal

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"braidrun/pkg/event"
)

// The views of a recorded run use these, so that they read as the live view does.

// Mark returns the sign of a status.
func Mark(status event.Status) string {
	sign, _ := mark(status)
	return sign
}

// Fit cuts clean text to a number of columns, marked if cut.
func Fit(text string, columns int) string { return fit(text, columns) }

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string { return join(separator, parts...) }

// Decided puts a decision into words.
func Decided(d *event.Decision) string { return decided(d) }

// Command returns a braidrun command line that can be pasted into a shell. stateDir may be empty.
func Command(stateDir string, args ...string) string {
	words := append([]string{"braidrun"}, args...)
	if stateDir != "" {
		words = append(words, "--state-dir", stateDir)
	}
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return Clean(strings.Join(words, " "))
}

// Plural counts a noun: "1 run", "2 runs".
func Plural(n int, noun string) string { return plural(n, noun) }
