package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"braidrun/pkg/internal/secret"
)

func TestDeclaredCharset(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain; charset=ISO-8859-1", "caf\xe9", "café"},
		{`application/json; Charset="Shift_JIS"`, "\x93\xfa\x96\x7b", "日本"},
		{"text/csv; charset=utf-16", "\xfe\xff\x00a\x00\xe9", "aé"},
		{"text/plain; charset=utf8", "café", "café"},
		{"text/plain; charset=made-up", "plain", "plain"},
		{"text/plain; charset=made-up", "caf\xe9", ""},
		{"application/octet-stream", "\xff\x00", "\xff\x00"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		}))
		reply, err := Client{HTTP: server.Client(), Secrets: &secret.Set{}}.Do(t.Context(), Request{Method: http.MethodGet, URL: server.URL})
		server.Close()
		if reply == nil || reply.Body != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %+v, %v; want %q", c.contentType, reply, err, c.want)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{"6": 6 * time.Second, "-1": 0, "soon": 0, "NaN": 0, "1e30": 365 * 24 * time.Hour,
		"Wed, 21 Oct 2015 07:28:30 GMT": 30 * time.Second, "Wed, 21 Oct 2015 07:00:00 GMT": 0} {
		reply := &Reply{Header: http.Header{"Retry-After": {text}, "Date": {"Wed, 21 Oct 2015 07:28:00 GMT"}}}
		if got := reply.RetryAfter(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
