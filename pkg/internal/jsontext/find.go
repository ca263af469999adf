package jsontext

import (
	"cmp"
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
		for _, candidate := range candidates(text) {
			if !yield(candidate) {
				return
			}
		}
	}
}

// candidates also gives where each value among prose starts, and -1 for the others.
func candidates(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if whole := strings.TrimSpace(text); Valid(whole) {
			yield(-1, whole)
			return
		}
		for i, block := range strings.Split(text, "```") {
			_, body, _ := strings.Cut(block, "\n")
			body = strings.TrimSpace(body)
			if i%2 == 1 && Valid(body) && !yield(-1, body) {
				return
			}
		}
		for at := 0; ; {
			start := strings.IndexAny(text[at:], "{[")
			if start < 0 {
				return
			}
			at += start
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value)
			if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !yield(at, string(value)) {
				return
			}
			skip := len(value)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				skip = int(syntax.Offset) - 1
			}
			at += max(skip, 1)
		}
	}
}

// Answers returns the Candidates that text offers, and not those that it only mentions: "- [ ] fix"
// and "a string[]" offer no empty list, and a value quoted in mid-sentence is no verdict.
func Answers(text string) (answers []string, err error) {
	seen, open := 0, 0 // the brackets that the prose so far has left open
	for at, value := range candidates(text) {
		if at >= 0 {
			count := func(a, b string) int { return strings.Count(text[seen:at], a) + strings.Count(text[seen:at], b) }
			open, seen = max(open+count("{", "[")-count("}", "]"), 0), at+len(value)
			if open > 0 {
				err = errors.New("its JSON is malformed")
			}
			if open > 0 || !offered(text[:at], value, text[seen:]) {
				continue
			}
		}
		answers = append(answers, value)
	}
	if answers == nil {
		return nil, cmp.Or(err, errors.New("it holds no valid JSON"))
	}
	return answers, nil
}

// offered reports whether a value starts a line, follows a colon or ends a line. An empty one, which
// fits most schemas, must be both introduced and last.
func offered(before, value, after string) bool {
	before, after = strings.TrimRight(before, " \t`*"), strings.TrimLeft(after, " \t\r`*.")
	introduced := before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "：")
	last := after == "" || after[0] == '\n'
	if strings.TrimSpace(value[1:len(value)-1]) == "" {
		return introduced && last
	}
	return introduced || last
}

// RepeatedKey returns a key that one object of a valid document has twice. Readers differ on which counts.
func RepeatedKey(doc string) (key string, found bool) {
	type level struct {
		keys    map[string]bool // nil in an array
		isValue bool            // what comes next
	}
	levels := []level{{}}
	decoder := json.NewDecoder(strings.NewReader(doc))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return "", false
		}
		top := &levels[len(levels)-1]
		if key, ok := token.(string); ok && top.keys != nil && !top.isValue {
			if top.keys[key] {
				return key, true
			}
			top.keys[key], top.isValue = true, true
			continue
		}
		top.isValue = false
		switch token {
		case json.Delim('{'):
			levels = append(levels, level{keys: map[string]bool{}})
		case json.Delim('['):
			levels = append(levels, level{})
		case json.Delim('}'), json.Delim(']'):
			levels = levels[:len(levels)-1]
		}
	}
}
