package fetch

import (
	"fmt"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headSize is how many bytes into a page its declaration may stand, by the HTML standard.
const headSize = 1024

// Decode turns a body into UTF-8 from the charset that its Content-Type declares, or else its own XML
// declaration or <meta> tag. With none, the body stays as it is.
func Decode(contentType, body string) (string, error) {
	mediaType, params, _ := mime.ParseMediaType(contentType) // a broken type declares nothing
	name := params["charset"]
	if name == "" && (strings.HasSuffix(mediaType, "xml") || mediaType == "text/html") && !utf8.ValidString(body) {
		declaration := regexp.MustCompile(`(?i)<(?:\?xml[^>]*encoding|meta[^>]*charset)\s*=\s*["']?([\w.:-]+)`)
		if match := declaration.FindStringSubmatch(body[:min(len(body), headSize)]); match != nil {
			name = match[1]
		}
	}
	charset, err := htmlindex.Get(name)
	switch {
	case name == "", charset == unicode.UTF8, err != nil && utf8.ValidString(body):
		return body, nil
	case err != nil:
		return "", fmt.Errorf("the reply is in the charset %.40q, which braidrun cannot read; download it to a file in a code step", name)
	}
	text, _, err := transform.String(unicode.BOMOverride(charset.NewDecoder()), body)
	return text, err
}
