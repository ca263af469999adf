package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// startSite is "site [NAME]": it starts a server at $SITE, or at $NAME, for api steps and fetch.
// Each request adds "METHOD URL" to site.log.
//
//	/echo...        answers with the request: {"method", "url", "headers", "body"}
//	/status/N       answers with that status, with ?to=URL as its Location and ?wait=N as its Retry-After
//	/flaky/N        answers 503 until the Nth request
//	/meet/N[/NAME]  answers once N requests have come for that path
//	/hang           never answers
//	/broken         ends in the middle of its body
//	anything else   answers with the file site/PATH, or for ?page=N with site/PATH.N
func startSite(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.OpenFile(ts.MkAbs("site.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	ts.Check(err)
	s := &site{dir: ts.MkAbs("site"), counts: map[string]int{}, met: map[string]chan struct{}{}}
	routes := s.routes()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(log, r.Method, r.RequestURI)
		routes.ServeHTTP(w, r)
	}))
	ts.Defer(func() {
		server.CloseClientConnections()
		server.Close()
		_ = log.Close()
	})
	ts.Setenv(append(args, "SITE")[0], server.URL)
}

type site struct {
	dir    string
	mu     sync.Mutex
	counts map[string]int
	met    map[string]chan struct{}
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", echoRequest)
	mux.HandleFunc("/echo/", echoRequest)
	mux.HandleFunc("/status/{n}", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.PathValue("n"))
		if to := r.URL.Query().Get("to"); to != "" {
			w.Header().Set("Location", to)
		}
		if wait := r.URL.Query().Get("wait"); wait != "" {
			w.Header().Set("Retry-After", wait)
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"code": %d}`, status)
	})
	mux.HandleFunc("/flaky/{n}", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.arrive(r):
			_, _ = io.WriteString(w, "at last")
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	meet := func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-s.arrive(r):
		case <-r.Context().Done():
		}
	}
	mux.HandleFunc("/meet/{n}", meet)
	mux.HandleFunc("/meet/{n}/{place}", meet)
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "half")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		name := filepath.Join(s.dir, filepath.FromSlash(r.URL.Path))
		if page := r.URL.Query().Get("page"); page != "" {
			name += "." + page
		}
		http.ServeFile(w, r, name)
	})
	return mux
}

// arrive counts a request, and returns a channel that is closed once its path has had n of them.
func (s *site) arrive(r *http.Request) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := r.URL.Path
	s.counts[path]++
	if s.met[path] == nil {
		s.met[path] = make(chan struct{})
	}
	if strconv.Itoa(s.counts[path]) == r.PathValue("n") {
		close(s.met[path])
	}
	return s.met[path]
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	headers := map[string]string{}
	for name := range r.Header {
		headers[name] = r.Header.Get(name)
	}
	w.Header().Set("X-Echo", "yes")
	_ = json.NewEncoder(w).Encode(struct {
		Method  string            `json:"method"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
		Body    string            `json:"body"`
	}{r.Method, r.RequestURI, headers, string(body)})
}
