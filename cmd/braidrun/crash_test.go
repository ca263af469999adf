package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
	"braidrun/pkg/store"
)

// Each request of crashFlow ends in a text that no other has, so the servers can count each piece of work.
const crashFlow = `agents: {bot: {}}
variables: {total: ""}
workflow:
  - step: outer
    loop:
      count: 3
      max_parallel: 2
      steps:
        - {step: start, set: {n: 0, o: "{{var:current_index}}"}}
        - step: inner
          depends_on: [start]
          loop:
            while: n < 3
            steps:
              - {step: get, api: {url: "{{env:WORK}}/inner/{{var:o}}/{{var:n}}"}}
              - {step: next, depends_on: [get], function: "return Number(<variable.n>) + 1", extract: [{variable: n, pattern: '(\d+)'}]}
        - step: ask
          agent: bot
          input: "{{steps.inner.output}} /ask/{{var:o}}/{{var:current_item}}"
          iterate_over: {source: a b c, delimiter: " ", parallel: true}
  - step: sum
    loop:
      over: "[1, 2, 3]"
      steps:
        - {step: add, sub_workflow: {path: child.yaml, inputs: {so_far: "{{var:total}}{{var:current_item}}"}, outputs: {total: "{{var:grown}}"}}}
  - step: grow
    depends_on: [sum]
    api: {url: "{{env:WORK}}/grow/{{var:total}}"}
    extract: [{variable: total, pattern: '/grow/(.*)'}]
    repeat_until: {condition: "total contains ....", max_iterations: 9}
  - {step: result, response: {body: "{{steps.outer.output}} {{steps.grow.output}}"}}
`

const crashChild = `variables: {so_far: , grown: ""}
workflow:
  - step: machine
    state_machine:
      initial_state: one
      final_states: [end]
      states:
        one:
          name: one
          step: {api: {url: "{{env:WORK}}/one/{{var:so_far}}"}, extract: [{variable: grown, pattern: '/one/(.*)\.'}]}
          transitions: [{event: complete, target: two}]
        two:
          name: two
          step: {api: {url: "{{env:WORK}}/two/{{var:grown}}"}, extract: [{variable: grown, pattern: '/two/(.*)\.'}]}
          transitions: [{event: complete, target: end}]
        end: {name: end}
`

// crashRun is one run of crashFlow, with servers of its own.
type crashRun struct {
	dir   string
	model *llmtest.Server
	work  *httptest.Server

	mu    sync.Mutex
	calls map[string]int
}

func newCrashRun(t *testing.T) *crashRun {
	r := &crashRun{dir: folderWith(t, "flow.yaml", crashFlow, "child.yaml", crashChild), model: llmtest.New(), calls: map[string]int{}}
	r.work = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls[req.URL.Path]++
		_, _ = io.WriteString(w, req.URL.Path+".")
	}))
	t.Cleanup(r.work.Close)
	t.Cleanup(r.model.Close)
	return r
}

func (r *crashRun) command(args ...string) *exec.Cmd {
	cmd := command(r.dir, args...)
	cmd.Env = append(cmd.Env, "WORK="+r.work.URL, "OPENAI_BASE_URL="+r.model.URL, "OPENAI_API_KEY="+llmtest.OpenAIKey, "BRAIDRUN_MODEL=openai/m")
	return cmd
}

// next returns the command that takes the run further.
func (r *crashRun) next(flag string) *exec.Cmd {
	if len(r.events()) == 0 {
		return r.command("run", "flow.yaml", "--run-id", "crash", flag)
	}
	return r.command("resume", "crash", flag)
}

func (r *crashRun) events() (events []*event.Event) {
	if record, err := store.Get(filepath.Join(r.dir, ".braidrun"), "crash"); err == nil {
		_ = record.Read(func(e *event.Event) error { // the next command reports a damaged record
			events = append(events, e)
			return nil
		})
	}
	return events
}

// kill starts the run or its resume, kills it at a random moment, and reports whether it was still going.
func (r *crashRun) kill(t *testing.T, random *rand.Rand) bool {
	cmd := r.next("--events")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatalf("cannot start braidrun: %v", err)
	}
	// One kill in five falls in the start-up, and the others just after some event.
	events, delay := 1+random.IntN(60), random.IntN(300)
	if random.IntN(5) == 0 {
		events, delay = 0, random.IntN(12_000)
	}
	for lines := bufio.NewScanner(stdout); events > 0 && lines.Scan(); {
		events--
	}
	time.Sleep(time.Duration(delay) * time.Microsecond)
	_ = cmd.Process.Kill() // it may have ended
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return !cmd.ProcessState.Success()
}

// finish takes the run to its end, and returns its output and variables.
func (r *crashRun) finish(t *testing.T) string {
	got := finish(t, r.next("--json"))
	if got.code != 0 {
		t.Fatalf("%+v", got)
	}
	return gjson.Get(got.stdout, "[output,variables]").Raw
}

// check holds that no work started again once its end was recorded, and that the servers saw no
// more requests than the record has starts.
func (r *crashRun) check(t *testing.T) {
	done, inputs, starts := map[string]bool{}, map[string]string{}, map[string]int{}
	for _, e := range r.events() {
		switch e.Type {
		case event.StepStarted:
			starts[e.Path]++
			if done[e.Path] {
				t.Errorf("%s ran again at event %d", e.Path, e.Seq)
			}
		case event.StepInput:
			inputs[e.Path] = e.Text
		case event.StepFinished:
			done[e.Path] = e.Status == event.Succeeded
		case event.CallFinished:
			call := e.Path + " " + e.Name
			if done[call] {
				t.Errorf("the call %s was made again at event %d", call, e.Seq)
			}
			done[call] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.model.Requests() {
		r.calls[request.Last()]++
	}
	delete(r.calls, "") // a request that was cut short
	for text, count := range r.calls {
		allowed := 0
		for path, input := range inputs {
			if strings.HasSuffix(input, text) {
				allowed += starts[path]
			}
		}
		if count > allowed {
			t.Errorf("%q was asked for %d times, and started %d times", text, count, allowed)
		}
	}
}

// TestKilledAtRandomMoments kills runs outright 200 times in all, and resumes them.
func TestKilledAtRandomMoments(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a killed process looks like one that failed")
	}
	t.Parallel()
	want := newCrashRun(t).finish(t)
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			for kills := 0; kills < 50; {
				r := newCrashRun(t)
				for left := 12; left > 0 && kills < 50 && r.kill(t, random); left-- {
					kills++
				}
				if got := r.finish(t); got != want {
					t.Fatalf("after %d kills the result is\n%s\nand undisturbed\n%s", kills, got, want)
				}
				r.check(t)
			}
		})
	}
}
