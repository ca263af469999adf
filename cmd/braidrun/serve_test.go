package main

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

const hookSecret = "a-secret-for-the-tests"

// serving is a `braidrun serve` that listens.
type serving struct {
	*exec.Cmd
	url, token string
}

func startServe(t *testing.T, dir, work string, args ...string) serving {
	s := serving{Cmd: command(dir, append([]string{"serve", ".", "--addr", "127.0.0.1:0", "-q"}, args...)...)}
	s.Env = append(s.Env, "HOOK="+hookSecret, "WORK="+work)
	stderr, err := s.StderrPipe()
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.kill)
	said := ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "token: %s", &s.token)
		if _, err := fmt.Sscanf(lines.Text(), "listening on %s", &s.url); err == nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return s
		}
		said += lines.Text() + "\n"
	}
	t.Fatal("serve did not start:\n" + said)
	return s
}

func (s serving) kill() { _, _ = s.Process.Kill(), s.Wait() }

// post returns a status of 0 if there is no answer.
func (s serving) post(path, body string, header http.Header) (status int, answer string) {
	request, _ := http.NewRequest(http.MethodPost, s.url+path, strings.NewReader(body))
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, ""
	}
	return response.StatusCode, string(text)
}

// deliver returns the run of a delivery that is acknowledged, else "".
func (s serving) deliver(n int) string {
	body := fmt.Sprintf(`{"n": %d}`, n)
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(body))
	_, answer := s.post("/hooks/flow/push", body, http.Header{"X-Github-Event": {"push"}, "X-Github-Delivery": {strconv.Itoa(n)},
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}})
	return gjson.Get(answer, "run").Str
}

// settled waits until no run is queued or running, and returns the status of each.
func settled(t *testing.T, dir string) map[string]event.Status {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		runs, _ := store.List(filepath.Join(dir, ".braidrun"))
		statuses := map[string]event.Status{}
		for _, run := range runs {
			if run.Status != event.Pending && run.Status != event.Running {
				statuses[run.ID] = run.Status
			}
		}
		if len(statuses) == len(runs) {
			return statuses
		}
	}
	t.Fatal("some runs never end")
	return nil
}

func TestServeKilledAmidDeliveries(t *testing.T) {
	t.Parallel()
	const deliveries, senders, runsAtOnce = 1000, 16, 4
	var calls [deliveries]atomic.Int32
	work := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[1:])
		calls[n].Add(1)
	}))
	defer work.Close()
	dir := folderWith(t, "flow.yaml", `triggers: [{name: push, type: webhook, provider: github, secret: "{{secret:HOOK}}"}]
workflow: [{step: work, api: {url: "{{env:WORK}}/{{var:payload.n}}"}}]`)

	// send delivers all that has not been acknowledged and every tenth that has, and kills the server at one of them.
	var runs [deliveries]string
	send := func(killAt int) {
		s := startServe(t, dir, work.URL, "--max-runs", strconv.Itoa(runsAtOnce))
		var next atomic.Int32
		var group sync.WaitGroup
		for range senders {
			group.Go(func() {
				for n := int(next.Add(1)) - 1; n < min(deliveries, killAt+senders); n = int(next.Add(1)) - 1 {
					if n == killAt {
						s.kill()
					} else if runs[n] == "" {
						runs[n] = s.deliver(n)
					} else if n%10 == 0 {
						s.deliver(n)
					}
				}
			})
		}
		group.Wait()
	}
	send(300)
	send(700)
	send(deliveries)

	statuses, interrupted := settled(t, dir), 0
	for n, run := range runs {
		switch count := calls[n].Load(); {
		case statuses[run] == event.Succeeded && count == 1:
		case statuses[run] == store.Dead && count <= 1:
			interrupted++
		default:
			t.Errorf("delivery %d ran %d times, and its run %q is %q", n, count, run, statuses[run])
		}
	}
	t.Logf("%d runs were interrupted and wait for resume", interrupted)
	if len(statuses) != deliveries || interrupted > 2*runsAtOnce {
		t.Errorf("%d runs, of which %d were interrupted", len(statuses), interrupted)
	}
}

func TestServeStoppedAndKilled(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	t.Parallel()
	arrived, release := make(chan string, 10), make(chan struct{})
	work := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived <- r.URL.Path
		if r.URL.Path == "/slow" {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
	}))
	defer work.Close()
	dir := folderWith(t, "flow.yaml", `triggers: [{name: api, type: api}]
recovery: {auto_resume_on_restart: true}
workflow:
  - {step: first, api: {url: "{{env:WORK}}/first"}}
  - {step: slow, depends_on: [first], idempotent: true, api: {url: "{{env:WORK}}/slow"}}`)
	expect := func(path string) {
		t.Helper()
		if got := <-arrived; got != path {
			t.Fatalf("a call of %s, want %s", got, path)
		}
	}
	terminate := func(s serving) { _ = s.Process.Signal(syscall.SIGTERM) }
	exits := func(s serving, code int) {
		t.Helper()
		_ = s.Wait()
		if s.ProcessState.ExitCode() != code {
			t.Errorf("exit %d, want %d", s.ProcessState.ExitCode(), code)
		}
	}

	s := startServe(t, dir, work.URL)
	_, answer := s.post("/api/workflows/flow/execute", "", http.Header{"Authorization": {"Bearer " + s.token}, "Prefer": {"respond-async"}})
	expect("/first")
	expect("/slow")
	s.kill()

	s = startServe(t, dir, work.URL, "--drain", "1ms")
	expect("/slow")
	terminate(s)
	exits(s, 143)

	s = startServe(t, dir, work.URL, "--drain", "1h")
	expect("/slow")
	terminate(s)
	close(release)
	exits(s, 0)
	if got := finish(t, command(dir, "show", gjson.Get(answer, "run").Str, "--json")); gjson.Get(got.stdout, "status").Str != "succeeded" {
		t.Errorf("%s%s", got.stdout, got.stderr)
	}
}
