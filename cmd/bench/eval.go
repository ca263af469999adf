//go:build unix

package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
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
	m, deadEnd := startModel(latency, 0), httptest.NewServer(http.NotFoundHandler())
	defer m.Close()
	defer deadEnd.Close()
	// promptfoo reports to its makers that telemetry is off. The proxy keeps that on this machine.
	b.env = append(m.env(), "HTTPS_PROXY="+deadEnd.URL, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1", "PROMPTFOO_DISABLE_REMOTE_GENERATION=1")
	header("Workload", "braidrun", "promptfoo", "promptfoo / braidrun", "Calls of each")
	for _, name := range []string{fmt.Sprintf("%d rows, 200 ms a call, `-j %s`", rows, jobs), "the same again, from the cache"} {
		var got []sample
		var calls []string
		for _, args := range commands {
			s, err := b.once(args...)
			if err != nil {
				return err
			}
			got, calls = append(got, s), append(calls, fmt.Sprint(m.takeCalls()))
		}
		cells := []string{name, got[0].String(), "", "", strings.Join(calls, ", ")}
		if len(got) > 1 {
			cells[2], cells[3] = got[1].String(), ratio(got[1], got[0])
		}
		row(cells...)
	}
	return nil
}

// takeCalls returns how many calls were answered since it was last asked.
func (m *model) takeCalls() (calls int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls, m.answered = m.answered, 0
	return calls
}
