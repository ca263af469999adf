package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"braidrun/pkg/internal/jsontext"
)

const plain = "plain"

// minPiece is the least length of a part of a secret that is masked on its own. Shorter ones,
// such as a "}" line, turn up in innocent text.
const minPiece = 6

// spellings returns the ways in which a value may be printed. Form names are part of the record format.
func spellings(value string) []needle {
	var found []needle
	seen := map[string]bool{}
	add := func(form, text string, least int) {
		if len(text) >= least && !seen[text] {
			seen[text] = true
			found = append(found, needle{form: form, text: text})
		}
	}
	unquoted := func(s string) string { return s[1 : len(s)-1] }
	add(plain, value, 1)
	add("trimmed", strings.TrimSpace(value), 1)
	query := url.QueryEscape(value)
	percent := strings.ReplaceAll(query, "+", "%20")
	add("query", query, 1)
	add("percent", percent, 1)
	add("percent-slash", strings.ReplaceAll(percent, "%2F", "/"), 1)
	add("component", strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(percent), 1)
	add("path", url.PathEscape(value), 1)
	quoted := unquoted(jsontext.Quote(value))
	html, _ := json.Marshal(value) // encoding a string cannot fail
	add("json", quoted, 1)
	add("json-html", unquoted(string(html)), 1)
	add("json-ascii", jsontext.ASCII(quoted), 1)
	add("json-slash", strings.ReplaceAll(quoted, "/", `\/`), 1)
	add("json-twice", unquoted(jsontext.Quote(quoted)), 1)
	for shift := range 3 {
		// Inside longer data a value starts at any of three alignments. The characters at either
		// end also depend on its neighbours, so they are left out.
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, shift), value...))
		start, end := (shift*8+5)/6, (shift+len(value))*8/6
		middle := encoded[start:end]
		add(fmt.Sprint("base64-", shift), middle, minPiece)
		add(fmt.Sprint("base64url-", shift), strings.NewReplacer("+", "-", "/", "_").Replace(middle), minPiece)
		if shift == 0 {
			add("base64", encoded, minPiece)
			// The base64 command breaks its lines at 76 characters.
			for at := 0; end > 76 && at < end; at += 76 {
				add(fmt.Sprint("base64-line-", at/76), middle[at:min(at+76, end)], minPiece)
			}
		}
	}
	// Logs are masked a line at a time.
	for i, line := range strings.Split(value, "\n") {
		add(fmt.Sprint("line-", i), strings.TrimSpace(line), minPiece)
	}
	return found
}
