package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

const everyTrigger = `
triggers:
  - {name: api, type: api}
  - {name: form, type: form}
  - {name: chat, type: chat}
  - {name: hook, type: webhook, secret: "{{secret:HOOK}}"}
workflow: [{step: one, function: return 1}]
`

func privateRoutes() []string {
	return []string{"POST /api/workflows/parse", execute, "GET /api/runs/ID", "POST /api/runs/ID/cancel", "POST /api/runs/ID/approve",
		"POST /api/runs/ID/reject", "POST /hooks/flow/hook", "GET /", "GET /runs", "GET /runs/ID", "POST /runs/ID",
		"GET /form/flow", "POST /form/flow", "GET /chat/flow", "POST /chat/flow", "GET /chat/unknown"}
}

func (s *served) signIn(next string) *reply {
	return s.send("POST /signin", "token="+testToken+"&next="+next, "Content-Type", formType).is(303)
}

func cookieOf(r *reply) string {
	cookie, _, _ := strings.Cut(r.header.Get("Set-Cookie"), ";")
	return cookie
}

func TestEveryRouteNeedsItsSecret(t *testing.T) {
	s := newSite(t, "flow.yaml", everyTrigger).serve()
	id, cookie := s.call(execute, "").is(200).get("run"), cookieOf(s.signIn(""))
	for _, line := range privateRoutes() {
		for _, header := range [][]string{nil, {"Authorization", "Bearer"}, {"Authorization", "Bearer " + testToken + "x"}, {"Authorization", "Basic " + testToken},
			{"Cookie", cookie + "0"}, {"Cookie", strings.Replace(cookie, "=", "=9", 1)}, {"Cookie", s.server.cookieName() + "=" + testToken}} {
			s.send(strings.Replace(line, "ID", id, 1), `{"message": "hi"}`, header...).is(401)
		}
	}
	// Each secret opens only its own door.
	s.call("POST /hooks/flow/hook", "{}").is(401)
	s.send(execute, "", "Authorization", "Bearer "+hookSecret).is(401)
	s.send(execute, "", "Cookie", cookie).is(401)
	equal(t, "records", len(s.records()), 1)
}

func TestSignIn(t *testing.T) {
	s := newSite(t, "flow.yaml", everyTrigger).serve()
	equal(t, "cookie", cookieOf(s.send("POST /signin", "token=wrong", "Content-Type", formType).is(401).has("not the token")), "")
	for next, want := range map[string]string{"/runs": "/runs", "//site.example": "/", "https://site.example/runs": "/"} {
		equal(t, "the page after "+next, s.signIn(next).header.Get("Location"), want)
	}
	got := s.signIn("")
	if set := got.header.Get("Set-Cookie"); !strings.Contains(set, "HttpOnly; SameSite=Lax") || strings.Contains(set, testToken) {
		t.Errorf("the cookie is %s", set)
	}
	s.send("GET /", "", "Cookie", cookieOf(got)).is(200).has("/chat/flow", "POST /hooks/flow/hook")
	s.clock.Store(new(time.Now().Add(sessionLength + time.Minute)))
	s.send("GET /", "", "Cookie", cookieOf(got)).is(401)
}

func TestOtherSitesAndHostNames(t *testing.T) {
	s := newSite(t, "flow.yaml", everyTrigger).serve(func(o *Options) { o.Hosts = []string{"Flows.example"} })
	for _, line := range append(privateRoutes(), "POST /signin", "POST /signout") {
		s.call(line, "", "Host", "rebound.example:8080").is(403).has("--host rebound.example")
		if strings.HasPrefix(line, "POST") {
			s.call(line, "", "Origin", "https://site.example").is(403)
			s.call(line, "", "Sec-Fetch-Site", "same-site").is(403)
		}
	}
	s.call("GET /", "", "Host", "localhost.rebound.example").is(403)
	equal(t, "records", len(s.records()), 0)
	for _, host := range []string{"localhost:1", "[::1]:1", "flows.example", "flows.example.:443"} {
		s.call("GET /", "", "Host", host).is(200)
	}
	s.call(execute, "", "Origin", s.url).is(200)
}

func (s *served) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	must(s.t, err, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	return conn
}

const rawRequest = "POST /hooks/flow/hook HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"

func TestBodyLimit(t *testing.T) {
	s := newSite(t, "flow.yaml", everyTrigger).serve(func(o *Options) { o.MaxBody = 100 })
	s.call(execute, "{}"+strings.Repeat(" ", 98)).is(200)
	s.call(execute, "{}"+strings.Repeat(" ", 99)).is(413).has("--max-body")
	answer, _ := io.ReadAll(s.dial(fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\nc8\r\n%200s\r\n0\r\n\r\n", rawRequest, "")))
	(&reply{t: t, body: string(answer)}).has(" 413 ")
	equal(t, "bytes being read", s.server.reading.Load(), 0)
}

func TestSlowClientsAreDropped(t *testing.T) {
	site := newSite(t, "flow.yaml", everyTrigger)
	server, err := site.open()
	must(t, err)
	server.patience.header, server.patience.request = 50*time.Millisecond, 100*time.Millisecond
	s := site.listen(server)
	for _, start := range []string{"", rawRequest, rawRequest + "Content-Length: 10\r\n\r\n{"} {
		if _, err := io.ReadAll(s.dial(start)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the server still waits after %q", start)
		}
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	s.url = listener.Addr().String()
	s.dial("")
	conn, err := impatientListener{listener, 50 * time.Millisecond}.Accept()
	must(t, err)
	defer conn.Close()
	if _, err := conn.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("writing to a client that does not read: %v", err)
	}
}
