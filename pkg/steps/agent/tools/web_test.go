//go:build unix

package tools

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"braidrun/pkg/internal/sheet"
)

func TestPublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1
			255.255.255.255 198.18.0.1 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1
			64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if public(netip.MustParseAddr(addr)) != want {
				t.Errorf("public(%s) is %v", addr, !want)
			}
		}
	}
}

func TestWeb(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/go":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusTemporaryRedirect)
		case "/page":
			fmt.Fprint(w, `<html><style>p{}</style><h1>Fish &amp; chips</h1><script>x<y</script><p>1 < 2, <a href="/b?a&amp;copy=1">more</a></p>`)
		case "/download":
			w.Header().Set("Content-Type", "application/octet-stream")
			_, _ = sheet.Encode(w, "a.xlsx", sheet.Of([]string{"id"}, [][]string{{"007"}}))
		case "/missing":
			http.NotFound(w, r)
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s key=%s body=%s", r.Method, r.Host, r.Header.Get("X-Key"), body)
		}
	}))
	defer server.Close()
	b := newBench(t, "web")
	b.setup.Named = true
	// Names are looked up here, and every connection goes to the test's own server.
	var dialled []string
	b.host.network = &network{
		lookup: func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
			for addr := range strings.FieldsSeq(map[string]string{"a.test": "8.8.8.8", "b.test": "8.8.4.4", "inner.test": "10.0.0.1", "both.test": "8.8.8.8 ::1"}[host]) {
				addrs = append(addrs, netip.MustParseAddr(addr))
			}
			return addrs, nil
		},
		dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			dialled = append(dialled, address)
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	b.open()
	for _, address := range []string{"http://inner.test/", "http://both.test/", "http://a.test/go?to=http://inner.test/"} {
		b.expect(b.call("fetch_page", `{"url":%q}`, address), `^error: .* is a private address`)
	}
	b.expect(fmt.Sprint(dialled), `^\[8.8.8.8:80\]$`)
	b.expect(b.call("fetch_page", `{"url":"ftp://a.test/"}`), `must start with http`)
	b.expect(b.call("fetch_page", `{"url":"http://a.test/page"}`), `^# Fish & chips\n\n1 < 2, \[more\]\(http://a.test/b\?a&copy=1\)$`)
	b.expect(b.call("fetch_page", `{"url":"http://a.test/download"}`), `^\[Sheet: Sheet1\]\s+id\s+007$`)
	b.expect(b.call("fetch_page", `{"url":"http://a.test/missing"}`), `^error: .* 404`)
	const post = `{"url":%q,"method":"post","headers":["X-Key: k"],"body":"b"}`
	b.expect(b.call("http_request", post, "http://a.test/go?to=/"), `^200 OK\n.*POST a.test key=k body=b$`)
	b.expect(b.call("http_request", post, "http://a.test/go?to=http://b.test/"), `POST b.test key= `)
	b.expect(b.call("download_file", `{"url":"http://a.test/","path":"got"}`), `--allow write`)
	b.expect(b.call("download_file", `{"url":"http://a.test/","path":%q}`, b.setup.OutputDir+"/got")+b.content("state/runs/mine/output/got"), `^saved .*GET a.test`)

	b.host.Environ = append(b.host.Environ, allowPrivate+"=true")
	b.expect(b.call("fetch_page", `{"url":"http://inner.test/"}`), `^GET inner.test`)
}
