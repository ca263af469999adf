package llmtest

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"
)

// The keys that Command sets.
const (
	OpenAIKey    = "sk-test-openai-0123456789"
	AnthropicKey = "sk-test-anthropic-0123456789"
)

// Command is the testscript command "llm [TURNS.yaml]". It starts a server with the file's list of
// turns and points both wires at it: it sets their keys and base URLs, LLM_URL, and BRAIDRUN_MODEL
// to openai/gpt-4o-mini. Each request adds a line to llm.log, which a further "llm" starts afresh.
func Command(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 1 {
		ts.Fatalf("usage: llm [TURNS.yaml]")
	}
	var turns []Turn
	for _, file := range args {
		decoder := yaml.NewDecoder(strings.NewReader(ts.ReadFile(file)))
		decoder.KnownFields(true)
		ts.Check(decoder.Decode(&turns))
	}
	log, err := os.Create(ts.MkAbs("llm.log"))
	ts.Check(err)
	s := New(turns...)
	s.mu.Lock()
	s.Log = log
	s.mu.Unlock()
	ts.Defer(func() {
		s.Close()
		_ = log.Close()
	})
	ts.Setenv("LLM_URL", s.URL)
	ts.Setenv("OPENAI_BASE_URL", s.URL+"/v1")
	ts.Setenv("ANTHROPIC_BASE_URL", s.URL)
	ts.Setenv("OPENAI_API_KEY", OpenAIKey)
	ts.Setenv("ANTHROPIC_API_KEY", AnthropicKey)
	ts.Setenv("BRAIDRUN_MODEL", "openai/gpt-4o-mini")
}
