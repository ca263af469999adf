package knowledge

import (
	"strings"
	"unicode"
)

// split cuts text into passages of at most size characters, each of which repeats at most overlap
// characters of the one before. It cuts at the strongest break in the second half of a passage.
func split(text string, size, overlap int) []string {
	runes := []rune(text)
	var passages []string
	for start := 0; start < len(runes); {
		end := start + min(size, len(runes)-start)
		if end < len(runes) {
			// Past the overlap too, or a short passage would move the next one on by next to nothing.
			end = bestBreak(runes, start+overlap+(size-overlap+1)/2, end)
		}
		if passage := strings.TrimSpace(string(runes[start:end])); passage != "" {
			passages = append(passages, passage)
		}
		if end == len(runes) {
			break
		}
		start = end - overlap
		for at := start; at < start+overlap/2; at++ { // rather not start inside a word
			if breakStrength(runes, at) > 0 {
				start = at
				break
			}
		}
	}
	return passages
}

// bestBreak returns the last of the strongest breaks from least to most.
func bestBreak(runes []rune, least, most int) int {
	best, strength := most, 0
	for at := most; at >= least; at-- {
		if s := breakStrength(runes, at); s > strength {
			best, strength = at, s
		}
	}
	return best
}

// breakStrength rates a cut before runes[at]: between paragraphs, lines, sentences, words, or none.
func breakStrength(runes []rune, at int) int {
	before, last := runes[max(at-2, 0)], runes[at-1]
	switch {
	case last == '\n' && before == '\n':
		return 4
	case last == '\n':
		return 3
	case strings.ContainsRune("。！？", last) || unicode.IsSpace(last) && strings.ContainsRune(".!?", before):
		return 2
	case unicode.IsSpace(last) || strings.ContainsRune("，、；", last):
		return 1
	}
	return 0
}
