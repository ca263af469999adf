package wording

import "regexp"

// HasWord reports whether a text has a word, other than as part of a longer one.
func HasWord(text, word string) bool {
	return regexp.MustCompile(`(^|\W|\\[nt])` + regexp.QuoteMeta(word) + `($|\W)`).MatchString(text)
}
