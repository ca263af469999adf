package secret

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// allSpellings returns the spellings of a secret and of its members.
func allSpellings(text string) []needle {
	found := spellings(text)
	for i, member := range members(text) {
		for _, n := range passwordSpellings(member) {
			n.form = fmt.Sprint("member-", i, "-", n.form)
			found = append(found, n)
		}
	}
	return found
}

// passwordSpellings is spellings for a text that nobody has named as a secret. One that could be ordinary
// data is masked only where a URL's password stands.
func passwordSpellings(text string) []needle {
	if len(text) >= minFound || len(text) >= minPiece && !isWord(text) {
		return spellings(text)
	}
	return []needle{{form: "in-url", text: ":" + text + "@", margin: 1}}
}

// members returns the parts of a structured secret that a program may print by themselves: the strings
// of JSON, and the values in lines or a connection string of NAME=value or NAME: value.
func members(text string) (found []string) {
	note := func(member string, secret bool) {
		if password, _ := urlPassword(member); password != "" {
			found = append(found, password)
		}
		if secret && member != "" {
			found = append(found, member)
		}
	}
	if jsontext.IsContainer(strings.TrimSpace(text)) {
		eachString("", gjson.Parse(text), func(name, member string) { note(member, !describes(wordsOf(name))) })
		return found
	}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ';' || r == '&' }) {
		if at := strings.IndexAny(field, "=:"); at > 0 {
			name := strings.TrimSpace(field[:at])
			note(strings.Trim(field[at+1:], " \t\r\"'"), shortest(name) > 0)
		}
	}
	return found
}

// eachString visits the strings in a JSON value, each with the name of the nearest member around it.
func eachString(name string, doc gjson.Result, visit func(name, text string)) {
	switch doc.Type {
	case gjson.String:
		visit(name, doc.Str)
	case gjson.JSON:
		for key, member := range doc.ForEach {
			if doc.IsObject() {
				name = key.Str
			}
			eachString(name, member, visit)
		}
	}
}
