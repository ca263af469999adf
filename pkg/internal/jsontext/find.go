package jsontext

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// Find returns the JSON text at a path in the JSON that text holds: the whole text, else a fenced code
// block, else an outermost object or array among prose. It never looks at a value nested in another
// by itself, so "$.id" cannot match an inner object, nor a piece of one that is broken or cut short.
// It returns "" if there is nothing at the path, and ErrAmbiguous if two answers differ there.
func Find(text string, path Path) (raw string, _ error) {
	fenced := false
	for at, candidate := range candidates(text) {
		if fenced && at >= 0 {
			break
		}
		value, err := path.Raw(candidate)
		switch {
		case errors.Is(err, ErrAmbiguous):
			return "", err
		case err != nil:
		case len(path) > 0 || at < 0 && IsContainer(value):
			if raw != "" && (fenced || len(path) > 0) && Compact(raw) != Compact(value) {
				return "", ErrAmbiguous
			}
			raw, fenced = value, at < 0
		case !fenced && len(value) > len(raw): // prose is full of small things that read as JSON, such as [1]
			raw = value
		}
	}
	return raw, nil
}

// holdsList reports whether prose sets a JSON list apart, in a fenced block or at its end.
func holdsList(text string) bool {
	if !strings.Contains(text, fence) && !strings.HasSuffix(text, "]") {
		return false
	}
	for at, value := range candidates(text) {
		before := strings.TrimRight(text[:max(at, 0)], " ")
		introduced := strings.HasSuffix(before, ":") || strings.HasSuffix(before, "\n")
		if value[0] == '[' && (at < 0 || introduced && at+len(value) == len(text)) {
			return true
		}
	}
	return false
}

// Candidates yields the JSON that Find looks in, likeliest first.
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
		blocks, from := fencedBlocks(text)
		for _, block := range blocks {
			if !yield(-1, block) {
				return
			}
		}
		amongProse(text, from, yield)
	}
}

// fencedBlocks returns the code blocks that are JSON, and where the prose starts that may still hold
// an answer. What comes before a fenced answer only leads up to it, even if that answer is broken.
func fencedBlocks(text string) (blocks []string, from int) {
	at := 0
	for i, block := range strings.Split(text, fence) {
		start, end := at, at+len(block)
		at = end + len(fence)
		language, body, _ := strings.Cut(block, "\n")
		body = strings.TrimSpace(body)
		switch {
		case i%2 == 0:
		case IsContainer(body):
			blocks, from = append(blocks, body), end
		case Valid(body):
			blocks = append(blocks, body)
		case Opens(body) && (strings.TrimSpace(language) == "" || strings.HasPrefix(strings.ToLower(language), "json")):
			blocks, from = nil, start
		}
	}
	return blocks, from
}

const fence = "```"

// amongProse yields each outermost object or array from an offset on.
func amongProse(text string, at int, yield func(int, string) bool) {
	for {
		start := strings.IndexAny(text[at:], "{[")
		if start < 0 {
			return
		}
		at += start
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value)
		syntax, malformed := errors.AsType[*json.SyntaxError](err)
		switch {
		case malformed && Opens(text[at:]):
			at += max(extent(text[at:], true), extent(text[at:], false))
		case malformed:
			at += max(int(syntax.Offset)-1, 1)
		case err != nil || isMember(text[:at], text[at+len(value):]) || !yield(at, string(value)):
			return
		default:
			at += len(value)
		}
	}
}

// Answers returns the JSON that text offers, and not what it only mentions: "- [ ] fix"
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
	if start := strings.IndexAny(text, "{["); answers == nil && start >= 0 && Opens(text[start:]) && seen == 0 {
		return nil, errors.New("its JSON is malformed")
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
