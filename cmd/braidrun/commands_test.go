package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"braidrun/pkg/llm/llmtest"
)

// commands are what scripts can use besides testscript's own.
func commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"exits":   exits,
		"json":    checkJSON,
		"waitfor": waitFor,
		"corpus":  needCorpus,
		"hooks":   startHooks,
		"site":    startSite,
		"llm":     llmtest.Command,
	}
}

// exits is "exits CODE PROGRAM ARGS...": exec, with an exact exit code.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// checkJSON is "json FILE PATH VALUE [PATH VALUE]...", where FILE may be stdout and PATH is gjson's.
func checkJSON(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 3 || len(args)%2 == 0 {
		ts.Fatalf("usage: json FILE PATH VALUE [PATH VALUE]...")
	}
	text := ts.ReadFile(args[0])
	if !gjson.Valid(text) {
		ts.Fatalf("%s is not one JSON value", args[0])
	}
	for rest := args[1:]; len(rest) > 0; rest = rest[2:] {
		value := gjson.Get(text, rest[0])
		got := value.String()
		if value.Raw == "null" {
			got = "null"
		}
		if got != rest[1] {
			ts.Fatalf("%s is %q, want %q", rest[0], got, rest[1])
		}
	}
}

// waitFor is "waitfor FILE [REGEXP]": it returns once the file exists and matches.
func waitFor(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 1 || len(args) > 2 {
		ts.Fatalf("usage: waitfor FILE [REGEXP]")
	}
	pattern := regexp.MustCompile("(?m)" + strings.Join(args[1:], ""))
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if text, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && pattern.Match(text) {
			return
		}
	}
	ts.Fatalf("gave up waiting for %s", args[0])
}

// needCorpus is "corpus": it skips the script if the public workflow files, at $CORPUS, are absent.
func needCorpus(ts *testscript.TestScript, _ bool, _ []string) {
	if _, err := os.Stat(ts.Getenv("CORPUS")); err != nil {
		ts.Value(testKey{}).(testscript.T).Skip(noCorpus)
	}
}

// startHooks is "hooks": it starts a server at $HOOKS that adds "METHOD URL BODY" to hooks.log for
// each request. It answers /status/N with that status.
func startHooks(ts *testscript.TestScript, _ bool, _ []string) {
	log, err := os.Create(ts.MkAbs("hooks.log"))
	ts.Check(err)
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		_, _ = fmt.Fprintf(log, "%s %s %s\n", r.Method, r.URL, body)
		if status, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/status/")); err == nil {
			w.WriteHeader(status)
		}
	}))
	ts.Defer(func() {
		server.Close()
		_ = log.Close()
	})
	ts.Setenv("HOOKS", server.URL)
}
