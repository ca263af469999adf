package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"braidrun/pkg/runner"
	"braidrun/pkg/store"
)

const (
	testToken  = "a-token-for-the-tests"
	hookSecret = "a-secret-for-the-tests"
	hostile    = `<script>window.ran = 1</script><img src=x onerror="window.ran = 1">`
)

// site is a folder of workflows, and the world that they call.
type site struct {
	t   *testing.T
	dir string
	env []string

	// A request to $WORK/NAME is noted; if NAME starts with "hold", it is answered only after release.
	mu      sync.Mutex
	calls   []string
	log     strings.Builder
	release func()
	clock   atomic.Pointer[time.Time] // nil for the real one
}

// newSite writes the files, given as name and text in turn.
func newSite(t *testing.T, files ...string) *site {
	t.Parallel()
	released := make(chan struct{})
	s := &site{t: t, dir: t.TempDir(), release: sync.OnceFunc(func() { close(released) })}
	work := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.calls = append(s.calls, r.URL.Path[1:])
		s.mu.Unlock()
		if strings.HasPrefix(r.URL.Path, "/hold") {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(work.Close)
	s.env = []string{"WORK=" + work.URL, "HOOK=" + hookSecret}
	for pair := range slices.Chunk(files, 2) {
		s.write(pair[0], pair[1])
	}
	return s
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	// By way of another name, so that a reload never sees half of it.
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".new", []byte(text), 0o644), os.Rename(path+".new", path))
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(describe(err))
		}
	}
}

func (s *site) called() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.calls, " ")
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s\ncalls: %s\n%s", what, s.called(), s.logged())
		}
	}
}

func (s *site) untilCalled(calls string) {
	s.t.Helper()
	s.until("the calls "+calls, func() bool { return s.called() == calls })
}

func (s *site) untilLogged(text string) {
	s.t.Helper()
	s.until("the log to say "+text, func() bool { return strings.Contains(s.logged(), text) })
}

func (s *site) records() []store.Summary {
	list, err := store.List(filepath.Join(s.dir, "state"))
	must(s.t, err)
	return list
}

func (s *site) open(changes ...func(*Options)) (*Server, error) {
	o := Options{Paths: []string{s.dir}, Token: testToken, MaxRuns: DefaultMaxRuns, MaxQueue: DefaultMaxQueue, MaxBody: DefaultMaxBody,
		Runner: &runner.Runner{Environ: s.env, WorkDir: s.dir, StateDir: filepath.Join(s.dir, "state")},
		Log: func(format string, args ...any) {
			s.mu.Lock()
			defer s.mu.Unlock()
			fmt.Fprintf(&s.log, format+"\n", args...)
		}}
	for _, change := range changes {
		change(&o)
	}
	s.t.Cleanup(o.Runner.Close)
	server, err := New(o)
	if err == nil {
		server.now = func() time.Time {
			if now := s.clock.Load(); now != nil {
				return *now
			}
			return time.Now()
		}
	}
	return server, err
}

// served is a server that listens.
type served struct {
	*site
	server *Server
	url    string
	client *http.Client
	stop   func() error
}

func (s *site) serve(changes ...func(*Options)) *served {
	s.t.Helper()
	server, err := s.open(changes...)
	must(s.t, err)
	return s.listen(server)
}

func (s *site) listen(server *Server) *served {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx, listener) }()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	stop := sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	s.t.Cleanup(func() { _ = stop() })
	return &served{s, server, "http://" + listener.Addr().String(), client, stop}
}

// reply is an answer, read to its end.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send makes a request such as "POST /path", with headers as name and value in turn, and no token.
func (s *served) send(line, body string, headers ...string) *reply {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response, err := s.client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return &reply{s.t, response.StatusCode, response.Header, string(text)}
}

// call is send with the token.
func (s *served) call(line, body string, headers ...string) *reply {
	s.t.Helper()
	return s.send(line, body, append([]string{"Authorization", "Bearer " + testToken}, headers...)...)
}

// begin starts a run of the workflow called flow, and returns its id.
func (s *served) begin(body string) string {
	s.t.Helper()
	return s.call("POST /api/workflows/flow/execute", body, "Prefer", "respond-async").is(http.StatusAccepted).get("run")
}

func (s *served) untilStatus(id, status string) *reply {
	s.t.Helper()
	var got *reply
	s.until("run "+id+" to be "+status, func() bool {
		got = s.call("GET /api/runs/"+id, "")
		return got.get("status") == status
	})
	return got
}

func (r *reply) get(path string) string { return gjson.Get(r.body, path).String() }

// is checks the status, and members of the body given as path and value in turn.
func (r *reply) is(status int, members ...string) *reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %s", r.status, status, r.body)
	}
	for pair := range slices.Chunk(members, 2) {
		equal(r.t, pair[0]+" of "+r.body, r.get(pair[0]), pair[1])
	}
	return r
}

func (r *reply) has(texts ...string) *reply {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%q is not in %s", text, r.body)
		}
	}
	return r
}

func (r *reply) lacks(texts ...string) *reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Errorf("%q is in %s", text, r.body)
		}
	}
	return r
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
