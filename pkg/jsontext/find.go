package jsontext

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
)

// Candidates yields the JSON that text holds, likeliest first: the whole text, each fenced code
// block, then each outermost object or array among prose. It never yields a value nested in
// another, so "$.id" cannot match an inner object, nor a piece of one that was cut short.
func Candidates(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if whole := strings.TrimSpace(text); Valid(whole) {
			yield(whole)
			return
		}
		for i, block := range strings.Split(text, "```") {
			_, body, _ := strings.Cut(block, "\n")
			if body = strings.TrimSpace(body); i%2 == 1 && Valid(body) && !yield(body) {
				return
			}
		}
		for {
			start := strings.IndexAny(text, "{[")
			if start < 0 {
				return
			}
			text = text[start:]
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(text)).Decode(&value)
			if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !yield(string(value)) {
				return
			}
			skip := len(value)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				skip = int(syntax.Offset) - 1
			}
			text = text[max(skip, 1):]
		}
	}
}
