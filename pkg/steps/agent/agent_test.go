package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm"
	"braidrun/pkg/llm/llmtest"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// plainStep is a step with no references and no slots, whose record outlives a failure.
type plainStep struct{ record sync.Map }

func (*plainStep) Render(t workflow.Template) (string, error) { return t.Source, nil }
func (s *plainStep) Forget()                                  { s.record.Clear() }
func (*plainStep) Emit(event.Event)                           {}
func (*plainStep) Deltas() func(string)                       { return func(string) {} }

func (*plainStep) Work(ctx context.Context, fn func(context.Context) (string, error)) (string, error) {
	return fn(ctx)
}

func (s *plainStep) Once(key, inputs string, fn func() (string, error)) (string, error) {
	if text, ok := s.record.Load(key + inputs); ok {
		return text.(string), nil
	}
	text, err := fn()
	if err == nil {
		s.record.Store(key+inputs, text)
	}
	return text, err
}

func newRuntime(t testing.TB, turns ...llmtest.Turn) (*Runtime, *llmtest.Server) {
	server, pool := llmtest.New(turns...), &llm.Pool{}
	t.Cleanup(server.Close)
	t.Cleanup(pool.Close)
	env := map[string]string{"OPENAI_BASE_URL": server.URL}
	client, err := llm.New(pool, llm.Options{Model: "openai/gpt-4o-mini", Getenv: func(name string) string { return env[name] }})
	if err != nil {
		t.Fatal(err)
	}
	return &Runtime{Client: client, Host: &tools.Host{Secrets: &secret.Set{}}, RunID: "one"}, server
}

func ask(t testing.TB, r *Runtime, a *workflow.Agent, step Step, place Place, q Question) (string, error) {
	bound, err := r.Agent(Define("bot", a, nil), step, place)
	if err != nil {
		t.Fatal(err)
	}
	return bound.Ask(t.Context(), q)
}

func calling(names ...string) llmtest.Turn {
	var turn llmtest.Turn
	for _, name := range names {
		turn.Calls = append(turn.Calls, llmtest.Call{Name: name, Arguments: "{}"})
	}
	return turn
}

func tool(name string, run func(context.Context) (string, error)) tools.Tool {
	return tools.New(name, name, func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) })
}

func TestEveryPresetOfTheFormatIsDefined(t *testing.T) {
	var names []string
	for _, p := range Presets() {
		names = append(names, p.Name)
	}
	if !slices.Equal(names, workflow.Presets()) {
		t.Errorf("got %v, want %v", names, workflow.Presets())
	}
}

func TestParallelCallsOverlapAndKeepTheirOrder(t *testing.T) {
	r, server := newRuntime(t, calling("first", "second"))
	second := make(chan struct{})
	a := &workflow.Agent{Settings: workflow.Settings{Strategy: workflow.Name{Text: "just_work_parallel"}}}
	_, err := ask(t, r, a, &plainStep{}, Place{}, Question{Prompt: "go", Tools: []tools.Tool{
		tool("first", func(ctx context.Context) (string, error) { <-second; return CallKey(ctx), nil }),
		tool("second", func(ctx context.Context) (string, error) { close(second); return CallKey(ctx), nil }),
	}})
	if got := server.Requests()[1].Get(`messages.#(role=="tool")#.content`).Raw; err != nil || got != `[":1.1",":1.2"]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAToolMayFinishOrAbort(t *testing.T) {
	r, _ := newRuntime(t, calling("done"), calling("broken"))
	q := Question{Prompt: "go", Tools: []tools.Tool{
		tool("done", func(context.Context) (string, error) { return "", Finish("the end") }),
		tool("broken", func(context.Context) (string, error) { return "", Abort(os.ErrClosed) }),
	}}
	if answer, err := ask(t, r, &workflow.Agent{}, &plainStep{}, Place{}, q); answer != "the end" || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
	if _, err := ask(t, r, &workflow.Agent{}, &plainStep{}, Place{}, q); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestAfterUnusableRepliesOnlyTheLastIsAskedForAgain(t *testing.T) {
	r, server := newRuntime(t, llmtest.Turn{Text: "maybe", Times: answerTries}, llmtest.Turn{Text: "yes"})
	step, spent := &plainStep{}, int64(0)
	q := Question{Prompt: "well?", Check: func(reply string) (string, error) {
		if reply != "yes" {
			return "", errors.New("say yes")
		}
		return "YES", nil
	}}
	if _, err := ask(t, r, &workflow.Agent{}, step, Place{}, q); err == nil || !strings.Contains(err.Error(), `say yes; the last began "maybe"`) {
		t.Errorf("got %v", err)
	}
	q.Spend = func(u event.Usage) error { spent += u.Output; return nil }
	answer, err := ask(t, r, &workflow.Agent{}, step, Place{}, q)
	if sent := len(server.Requests()); answer != "YES" || err != nil || sent != answerTries+1 || spent != 5*answerTries {
		t.Errorf("got %q, %v after %d requests and %d tokens", answer, err, sent, spent)
	}
}

func TestUnusableAnswersFromAToolAreNotReplayed(t *testing.T) {
	turn := calling("done")
	turn.Times = answerTries
	r, _ := newRuntime(t, turn)
	step, q := &plainStep{}, Question{Prompt: "go", Tools: []tools.Tool{tool("done", func(context.Context) (string, error) { return "", Finish("") })}}
	if _, err := ask(t, r, &workflow.Agent{}, step, Place{}, q); err == nil {
		t.Error("an empty answer was accepted")
	}
	if answer, err := ask(t, r, &workflow.Agent{}, step, Place{}, q); answer != "echo: go" {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestAHistoryIsTheSameInAnyOrderOfArrival(t *testing.T) {
	a := &workflow.Agent{Settings: workflow.Settings{SessionStrategy: workflow.Name{Text: "per_agent"}}}
	for _, order := range [][]int{{2, 9, 10}, {10, 2, 9}, {9, 10, 9, 2}} {
		r, server := newRuntime(t)
		dir := t.TempDir()
		say := func(path string, apart ...string) string {
			if _, err := ask(t, r, a, &plainStep{}, Place{Path: path, Apart: apart, SessionDir: dir}, Question{Prompt: path, Session: true}); err != nil {
				t.Fatal(err)
			}
			all := server.Requests()
			return all[len(all)-1].Get(`messages.#(role=="user")#.content`).Raw
		}
		say("before")
		for _, i := range order {
			if path := event.Item("each", i); say(path, path) != fmt.Sprintf(`["before",%q]`, path) {
				t.Errorf("%s saw an item beside it", path)
			}
		}
		// Another process, after a crash in the middle of a line.
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		data, _ := os.ReadFile(files[0])
		if err := os.WriteFile(files[0], append(data, "\n{\"run"...), 0o600); err != nil {
			t.Fatal(err)
		}
		r = &Runtime{Client: r.Client, Host: r.Host, RunID: "two"}
		if got := say("after"); got != `["before","each[2]","each[9]","each[10]","after"]` {
			t.Errorf("after %v: %s", order, got)
		}
	}
}

// BenchmarkAsk is the cost of one step with a preset's tools, the server's share included.
func BenchmarkAsk(b *testing.B) {
	r, _ := newRuntime(b)
	a, place := &workflow.Agent{Preset: workflow.Name{Text: "universal"}}, Place{WorkDir: b.TempDir(), FileDir: b.TempDir()}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ask(b, r, a, &plainStep{}, place, Question{Prompt: "hi"}); err != nil {
			b.Fatal(err)
		}
	}
}

func (*plainStep) ReadsFile(string) {}

func (*plainStep) ReadsSkills(string) {}
