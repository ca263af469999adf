package llm

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
)

const (
	chatModel     = "openai/gpt-4o-mini"
	messagesModel = "anthropic/claude-haiku-4-5"
	// The catalog says that only the Responses API serves this one.
	responsesModel = "openai/gpt-5.3-codex"
)

// rig is a client whose providers all lead to one scripted server.
type rig struct {
	testing.TB
	*Client
	server *llmtest.Server
	env    map[string]string
	retry  Retry
	tuning Tuning

	mu     sync.Mutex
	events []event.Event
	shown  string
}

func newRig(t testing.TB, o Options, turns ...llmtest.Turn) *rig {
	t.Helper()
	r := &rig{TB: t, server: llmtest.New(turns...), retry: Retry{Initial: time.Millisecond}}
	r.env = map[string]string{}
	for _, name := range []string{"OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "DEEPSEEK", "OLLAMA", "DASHSCOPE"} {
		r.env[name+"_BASE_URL"], r.env[name+"_API_KEY"] = r.server.URL, "key-of-"+name
	}
	o.Getenv = func(name string) string { return r.env[name] }
	pool := &Pool{}
	t.Cleanup(r.server.Close)
	t.Cleanup(pool.Close)
	var err error
	if r.Client, err = New(pool, o); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) models(names ...string) (models []Model) {
	r.Helper()
	for _, name := range names {
		named, err := ParseModel(name)
		r.must(err)
		m, err := r.Resolve(named, nil)
		r.must(err)
		m.tuning = r.tuning
		models = append(models, m)
	}
	return models
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) listener() Listener {
	return Listener{Emit: func(e event.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}, Text: func(piece string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.shown += piece
		if piece == "" {
			r.shown = ""
		}
	}}
}

func prompt(text string) Request { return Request{Messages: []Message{{Role: User, Text: text}}} }

func (r *rig) ask(model string, req Request) (Reply, error) {
	return r.Complete(context.Background(), r.models(model), req, r.retry, r.listener())
}

func (r *rig) answer(model string, req Request) Reply {
	r.Helper()
	reply, err := r.ask(model, req)
	r.must(err)
	return reply
}

// together makes n calls at once.
func (r *rig) together(model string, n int) (errs []error) {
	errs = make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { _, errs[i] = r.ask(model, prompt("hi")) })
	}
	wg.Wait()
	return errs
}

func (r *rig) heard(kind event.Type) (all []event.Event) {
	for _, e := range r.events {
		if e.Type == kind {
			all = append(all, e)
		}
	}
	return all
}

func (r *rig) spent() (total event.Usage) {
	for _, e := range r.heard(event.ModelCall) {
		total.Add(*e.Usage)
	}
	return total
}

// sent checks parts of request n, as JSON; "" is a part that is absent.
func (r *rig) sent(n int, pathsAndValues ...string) {
	r.Helper()
	req := r.server.Requests()[n]
	for i := 0; i < len(pathsAndValues); i += 2 {
		if got := req.Get(pathsAndValues[i]).Raw; got != pathsAndValues[i+1] {
			r.Errorf("request %d has %s = %s, want %s\n%s", n, pathsAndValues[i], got, pathsAndValues[i+1], req.Body)
		}
	}
}

func (r *rig) calls(want int) {
	r.Helper()
	equal(r, len(r.server.Requests()), want)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func bothWires(t *testing.T, test func(t *testing.T, model string)) {
	each(t, test, chatModel, messagesModel)
}

func allWires(t *testing.T, test func(t *testing.T, model string)) {
	each(t, test, chatModel, messagesModel, responsesModel)
}

func each(t *testing.T, test func(t *testing.T, model string), models ...string) {
	for _, model := range models {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			test(t, model)
		})
	}
}

func pick[T any](model string, chat, messages T) T {
	if model == chatModel {
		return chat
	}
	return messages
}

func TestChoosesTheModelInOrder(t *testing.T) {
	own := Choice{First: &Named{Provider: "Open_Router", Model: "grok-4"}}
	for _, c := range []struct {
		flag, env string
		choice    Choice
		want      string
	}{
		{"ollama/a", "OPENROUTER_API_KEY=k BRAIDRUN_MODEL=ollama/b", own, "ollama/a"},
		{"", "OPENROUTER_API_KEY=k BRAIDRUN_MODEL=ollama/b", own, "openrouter/x-ai/grok-4"},
		{"", "OPENAI_API_KEY=k BRAIDRUN_MODEL=ollama/b", Choice{}, "ollama/b"},
		{"", "OPENAI_API_KEY=k DEEPSEEK_API_KEY=k", Choice{}, "openai/gpt-5.4-mini"},
		{"", "", Choice{Keys: map[string]string{"openai": "k"}}, "openai/gpt-5.4-mini"},
		{"", "ANTHROPIC_API_KEY=k", Choice{First: own.First, Fallback: &Named{Provider: "anthropic", Model: "anthropic/claude-opus-4.5"}}, "anthropic/claude-opus-4-5"},
		{"", "ANTHROPIC_API_KEY=k OPENAI_API_KEY=k", Choice{First: &Named{Model: "gpt-6-sol"}}, "openai/gpt-6-sol"},
		{"", "OPENROUTER_API_KEY=k", Choice{First: &Named{Model: "gpt-6-sol"}}, "openrouter/openai/gpt-6-sol"},
		{"", "ANTHROPIC_API_KEY=k", Choice{First: &Named{Model: "gpt-6-sol"}}, "set OPENAI_API_KEY"},
		{"", "BRAIDRUN_MODEL=ollama/b", Choice{First: &Named{Model: "qwen3"}}, "ollama/qwen3"},
		{"", "", own, "set OPENROUTER_API_KEY"},
		{"", "", Choice{}, "no model is chosen"},
		{"", "BRAIDRUN_MODEL=opnai/x", Choice{}, `did you mean "openai"`},
		{"", "BRAIDRUN_MODEL=gpt-4o", Choice{}, "not PROVIDER/NAME"},
		{"", "OPENAI_API_KEY=k OPENAI_BASE_URL=localhost:1", Choice{}, "OPENAI_BASE_URL"},
	} {
		r := newRig(t, Options{Model: c.flag})
		r.setEnv(c.env)
		if models, err := r.Choose(c.choice); err != nil {
			failsWith(t, err, c.want)
		} else {
			equal(t, models[0].String(), c.want)
		}
	}
}

func TestRefusesBadOptions(t *testing.T) {
	for want, o := range map[string]Options{
		"--model":     {Model: "gpt-4o"},
		"MODEL=IN":    {Prices: []string{"m=1"}},
		`"m=NaN,1"`:   {Prices: []string{"m=NaN,1"}},
		`"m=-1,1"`:    {Prices: []string{"m=-1,1"}},
		"above zero":  {MaxCost: -1},
		"such as 90s": {},
	} {
		o.Getenv = func(string) string { return "soon" }
		_, err := New(&Pool{}, o)
		failsWith(t, err, want)
	}
}

func TestAWorkflowsAddressGetsNothingFromTheEnvironment(t *testing.T) {
	// The SDKs read the process's own environment.
	for _, name := range strings.Fields("OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN") {
		t.Setenv(name, "key-of-process")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: key-of-process")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: key-of-process")
	for _, id := range []string{"openai", "anthropic"} {
		r, other := newRig(t, Options{}), llmtest.New()
		defer other.Close()
		for i, keys := range []map[string]string{nil, {id: "named-key"}} {
			m, err := r.Resolve(Named{Provider: id, Model: "m", BaseURL: other.URL}, keys)
			r.must(err)
			_, err = r.Complete(t.Context(), []Model{m}, prompt("hi"), r.retry, r.listener())
			r.must(err)
			var headers strings.Builder
			r.must(other.Requests()[i].Header.Write(&headers))
			if text := headers.String(); strings.Contains(text, "key-of") || strings.Contains(text, "named-key") != (keys != nil) {
				t.Errorf("%s with the keys %v sent\n%s", id, keys, text)
			}
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	allWires(t, func(t *testing.T, model string) {
		other := llmtest.New()
		defer other.Close()
		r := newRig(t, Options{}, llmtest.Turn{Status: 307, Headers: map[string]string{"Location": other.URL + "/v1/messages"}})
		_, err := r.ask(model, prompt("hi"))
		failsWith(t, err, "never followed")
		equal(t, len(other.Requests()), 0)
		r.calls(1)
	})
}
