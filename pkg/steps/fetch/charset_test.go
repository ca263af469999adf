package fetch

import (
	"strings"
	"testing"
)

func TestDecodeWhatTheBodyDeclares(t *testing.T) {
	for _, c := range []struct{ contentType, body, ending string }{
		{"application/rss+xml", "<?xml version='1.0' encoding='ISO-8859-1'?>caf\xe9", "café"},
		{"text/html", `<meta http-equiv="Content-Type" content="text/html; charset=windows-1252">` + "caf\xe9", "café"},
		{"text/html", "<meta charset=windows-1252>café", "café"}, // a page that was converted, and kept its tag
		{"image/png", "<meta charset=windows-1252>caf\xe9", "caf\xe9"},
	} {
		if got, err := Decode(c.contentType, c.body); err != nil || !strings.HasSuffix(got, c.ending) {
			t.Errorf("%s %q: got %q, %v", c.contentType, c.body, got, err)
		}
	}
}
