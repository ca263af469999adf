//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

const promptfooConfig = `prompts: ['Label this: {{text}}']
providers: ['openai:chat:gpt-4o-mini']
defaultTest:
  assert: [{type: equals, value: '{{label}}'}]
tests: file://rows.csv
`

// evaluation scores one prompt against a loopback model, with an empty cache and then with a full one.
// Each tool keeps its records and its cache, and must pass every row.
func evaluation(b *bench) error {
	const rows, jobs, latency = 2000, "500", 200 * time.Millisecond
	err := errors.Join(b.write("promptfooconfig.yaml", promptfooConfig),
		b.write("flow.yaml", agents+"variables: {text: }\nworkflow: [{step: label, agent: a, input: 'Label this: {{var:text}}'}]\n"),
		b.write("rows.csv", "text,label\n"+lines(rows, func(i int) string { return fmt.Sprintf("review number %d,positive\n", i) })))
	if err != nil {
		return err
	}
	commands := [][]string{{b.braidrun, "eval", "flow.yaml", "--each", "rows.csv", "--expect", "output=label", "--min-pass", "100", "-j", jobs}}
	if installed("promptfoo") {
		commands = append(commands, []string{"promptfoo", "eval", "--no-table", "--no-progress-bar", "--no-share", "-j", jobs})
	}
	var answered atomic.Int64
	m := &model{Server: httptest.NewServer(eitherWay(latency, &answered))}
	defer m.Close()
	// promptfoo reports to its makers that telemetry is off. The proxy keeps that on this machine.
	b.env = append(m.env(), "HTTPS_PROXY="+m.URL, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1")
	header("Workload", "braidrun", "promptfoo", "promptfoo / braidrun", "Calls of each")
	for _, name := range []string{fmt.Sprintf("%d rows, 200 ms a call, `-j %s`", rows, jobs), "the same again, from the cache"} {
		var got []sample
		var calls []string
		for _, args := range commands {
			s, err := b.once(args...)
			if err != nil {
				return err
			}
			got, calls = append(got, s), append(calls, fmt.Sprint(answered.Swap(0)))
		}
		cells := []string{name, got[0].String(), "", "", strings.Join(calls, ", ")}
		if len(got) > 1 {
			cells[2], cells[3] = got[1].String(), ratio(got[1], got[0])
		}
		row(cells...)
	}
	return nil
}

const wholeReply = `{"choices":[{"index":0,"message":{"role":"assistant","content":"positive"},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":20,"completion_tokens":1,"total_tokens":21}}`

// eitherWay is a model that streams its reply only if it is asked to, which promptfoo does not.
func eitherWay(latency time.Duration, calls *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			http.Error(w, "this is no proxy", http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		calls.Add(1)
		time.Sleep(latency)
		kind, text := "application/json", wholeReply
		if bytes.Contains(body, []byte(`"stream":true`)) {
			kind, text = "text/event-stream", reply
		}
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, text)
	}
}
