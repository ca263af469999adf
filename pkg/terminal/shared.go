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
