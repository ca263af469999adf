package fetch

import (
	"fmt"
	"mime"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a body into UTF-8 from the charset that its Content-Type declares. With none, the
// body stays as it is.
func Decode(contentType, body string) (string, error) {
	_, params, _ := mime.ParseMediaType(contentType) // a broken type declares nothing
	name := params["charset"]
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
