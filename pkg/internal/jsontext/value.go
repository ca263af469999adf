package jsontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// Valid reports whether text is one JSON value. It refuses nesting deep enough to exhaust the stack.
func Valid(text string) bool { return json.Valid([]byte(text)) }

// IsContainer reports whether text is a JSON object or array.
func IsContainer(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && Valid(text)
}

// Marshal encodes v on one line, with "<", ">" and "&" left as they are.
func Marshal(v any) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(b.String(), "\n"), err
}

// ASCII returns JSON with all other characters escaped, as Python writes it.
func ASCII(s string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < 0x80 {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := Marshal(text) // encoding a string cannot fail
	return quoted
}

// Embed returns text as a JSON value: an object or array as such, anything else as a string.
func Embed(text string) string {
	if IsContainer(text) {
		return Compact(text)
	}
	return Quote(text)
}

// Text turns a JSON value into what a variable holds: a string unquoted, a container compact,
// and anything else as written.
func Text(raw string) string {
	if value := gjson.Parse(raw); value.Type == gjson.String {
		return value.Str
	}
	return Compact(raw)
}

// Items returns the Text of each element of a JSON array, which may be wrapped in a code fence.
func Items(doc string) (items []string, ok bool) {
	doc = Unfence(doc)
	if !strings.HasPrefix(doc, "[") || !Valid(doc) {
		return nil, false
	}
	gjson.Parse(doc).ForEach(func(_, value gjson.Result) bool {
		items = append(items, Text(value.Raw))
		return true
	})
	return items, true
}

// Entries returns each member of a JSON object, which may be wrapped in a code fence, as {"key":K,"value":V}.
func Entries(doc string) (entries []string, ok bool) {
	doc = Unfence(doc)
	if !strings.HasPrefix(doc, "{") || !Valid(doc) {
		return nil, false
	}
	for key, value := range gjson.Parse(doc).ForEach {
		entries = append(entries, `{"key":`+key.Raw+`,"value":`+Compact(value.Raw)+"}")
	}
	return entries, true
}

// Array joins JSON values into an array.
func Array(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// Unfence trims text, and removes a Markdown code fence that encloses all of it.
func Unfence(text string) string {
	text = strings.TrimSpace(text)
	if opening, body, ok := strings.Cut(text, "\n"); ok && strings.HasPrefix(opening, "```") && strings.HasSuffix(body, "```") {
		return strings.TrimSpace(strings.TrimSuffix(body, "```"))
	}
	return text
}

// Compact removes the space between the tokens of JSON. Any other text stays as it is.
func Compact(raw string) string {
	var b bytes.Buffer
	if json.Compact(&b, []byte(raw)) != nil {
		return raw
	}
	return b.String()
}
