package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/internal/jsontext"
)

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /api/workflows/parse", s.json(s.bearing(s.parse)))
	mux.Handle("POST /api/workflows/{workflow}/execute", s.json(s.bearing(s.executeWorkflow)))
	mux.Handle("GET /api/runs/{run}", s.json(s.bearing(s.getRun)))
	mux.Handle("POST /api/runs/{run}/cancel", s.json(s.bearing(s.cancelRun)))
	mux.Handle("POST /api/runs/{run}/approve", s.json(s.bearing(s.decideRun(true))))
	mux.Handle("POST /api/runs/{run}/reject", s.json(s.bearing(s.decideRun(false))))
	mux.Handle("POST /hooks/{workflow}/{trigger}", s.json(s.deliver))

	mux.Handle("GET /{$}", s.html(s.private(s.homePage)))
	mux.Handle("GET /runs", s.html(s.private(s.runsPage)))
	mux.Handle("GET /runs/{run}", s.html(s.private(s.runPage)))
	mux.Handle("POST /runs/{run}", s.html(s.private(s.actOnRun)))
	mux.Handle("GET /form/{workflow}", s.html(s.entering("form", s.formPage)))
	mux.Handle("POST /form/{workflow}", s.html(s.entering("form", s.submitForm)))
	mux.Handle("GET /run/{workflow}", s.html(s.entering("manual", s.formPage)))
	mux.Handle("POST /run/{workflow}", s.html(s.entering("manual", s.submitForm)))
	mux.Handle("GET /chat/{workflow}", s.html(s.entering("chat", s.chatPage)))
	mux.Handle("POST /chat/{workflow}", s.html(s.entering("chat", s.actOnChat)))
	mux.Handle("POST /signin", s.html(s.signIn))
	mux.Handle("POST /signout", s.html(s.signOut))
	mux.Handle("GET /assets/{file}", s.html(s.pages.asset))

	origins := http.NewCrossOriginProtection()
	return s.html(func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// Pages replace this. Whatever else a browser opens, a response step's HTML above all, runs nothing.
		header.Set(policyHeader, "sandbox; default-src 'none'; frame-ancestors 'none'")
		if host := hostName(r.Host); !s.answersTo(host) {
			return refuse(http.StatusForbidden, "this server does not answer to the name %q; start it with --host %s", host, host)
		}
		if origins.Check(r) != nil {
			return refuse(http.StatusForbidden, "a page of another site sent this request")
		}
		if fallback, pattern := mux.Handler(r); pattern == "" {
			return noRoute(w, r, fallback)
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

// noRoute puts into words what the mux would answer to a request that no route takes.
func noRoute(w http.ResponseWriter, r *http.Request, fallback http.Handler) error {
	fallback.ServeHTTP(headersOnly{w}, r)
	if allowed := w.Header().Get("Allow"); allowed != "" {
		return refuse(http.StatusMethodNotAllowed, "this address takes only %s requests", allowed)
	}
	return refuse(http.StatusNotFound, "there is nothing at this address; check how it is spelt")
}

// headersOnly drops an answer's status and body.
type headersOnly struct{ http.ResponseWriter }

func (headersOnly) WriteHeader(int) {}

func (headersOnly) Write(p []byte) (int, error) { return len(p), nil }

const policyHeader = "Content-Security-Policy"

// hostName returns a Host header without its port, in one spelling.
func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
}

// answersTo keeps out a site whose name has been pointed at this machine. An address cannot be.
func (s *Server) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || slices.ContainsFunc(s.Hosts, func(name string) bool { return hostName(name) == host })
}

// route answers a request, or returns why it cannot.
type route func(http.ResponseWriter, *http.Request) error

// refusal is an error that anyone may be told.
type refusal struct {
	status int
	text   string
	typed  string            // text that was sent, and that the page of the error gives back
	wait   time.Duration     // until it is worth trying again, if that is known
	fields map[string]string // what is wrong with each input, if that is the reason
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, text: fmt.Sprintf(format, args...)}
}

// explain sets the headers that go with an error, and returns what the caller may know of it.
func (s *Server) explain(w http.ResponseWriter, r *http.Request, err error) *refusal {
	told, ok := errors.AsType[*refusal](err)
	if !ok {
		s.Log("%s %s: %v", r.Method, r.URL.EscapedPath(), err)
		told = &refusal{status: http.StatusInternalServerError, text: "the server has a fault; its log says which"}
		if s.whoIs(r) != nil {
			told.text = err.Error()
		}
	}
	switch told.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(cmp.Or(int(math.Ceil(told.wait.Seconds())), 5)))
	}
	return told
}

// json gives a route's errors as JSON.
func (s *Server) json(next route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := next(w, r); err != nil {
			s.writeError(w, r, err)
		}
	}
}

func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	told := s.explain(w, r, err)
	_ = writeJSON(w, told.status, struct { // a string always encodes
		Error string `json:"error"`
	}{told.text})
}

// html gives a route's errors as a page, unless a program asks.
func (s *Server) html(next route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := next(w, r); err != nil && fromProgram(r) {
			s.writeError(w, r, err)
		} else if err != nil {
			s.errorPage(w, r, s.explain(w, r, err))
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	text, err := jsontext.Marshal(value)
	if err == nil {
		write(w, status, jsonType, text+"\n")
	}
	return err
}

func write(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has gone cannot be told
}

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"
	formType   = "application/x-www-form-urlencoded"
)

// says reports whether a header of the request holds a word.
func says(r *http.Request, header, word string) bool {
	return slices.ContainsFunc(r.Header.Values(header), func(value string) bool { return strings.Contains(strings.ToLower(value), word) })
}

func fromProgram(r *http.Request) bool {
	return isForPrograms(r.URL.Path) && !says(r, "Accept", "text/html") ||
		says(r, "Accept", jsonType) || says(r, "Accept", streamType) || says(r, "Content-Type", jsonType)
}

func isForPrograms(path string) bool {
	return strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, "/hooks/")
}

func seeOther(w http.ResponseWriter, path string) error {
	w.Header().Set("Location", path)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
