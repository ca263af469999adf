package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLive runs testdata/live on each wire of the servers that .ci/live starts. A script may test
// for a server or a wire by name, as in [LiteLLM].
func TestLive(t *testing.T) {
	for _, server := range []struct{ name, variable, compatible string }{
		{"llamacpp", "BRAIDRUN_TEST_LLAMACPP", "llamacpp"},
		{"LiteLLM", "BRAIDRUN_TEST_LITELLM", "openai"},
	} {
		address := os.Getenv(server.variable)
		if address == "" {
			t.Skipf("%s is not set; run .ci/live", server.variable)
		}
		for wire, provider := range map[string]string{"chat": server.compatible, "responses": "openai", "messages": "anthropic"} {
			t.Run(server.name+"/"+wire, func(t *testing.T) {
				testscript.Run(t, testscript.Params{Dir: repository + "/testdata/live", Cmds: commands(), RequireExplicitExec: true,
					Condition: func(name string) (bool, error) { return name == server.name || name == wire, nil },
					Setup:     func(env *testscript.Env) error { return setupLive(env, address, provider, wire) }})
			})
		}
	}
}

// setupLive points every provider at a server, and puts the wire in place of WIRE in flow.yaml.
func setupLive(env *testscript.Env, address, provider, wire string) error {
	const key = "sk-made-up-for-the-live-tests" // as in litellm.yaml
	mcp, _, _ := strings.Cut(os.Getenv("BRAIDRUN_TEST_MCP"), " ")
	env.Vars = append(env.Vars, "BRAIDRUN_MODEL="+provider+"/live", "MCP="+mcp, "LLAMACPP_BASE_URL="+address,
		"OPENAI_BASE_URL="+address+"/v1", "ANTHROPIC_BASE_URL="+address, "OPENAI_API_KEY="+key, "ANTHROPIC_API_KEY="+key)
	file := filepath.Join(env.WorkDir, "flow.yaml")
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, bytes.ReplaceAll(text, []byte("WIRE"), []byte(wire)), 0o644); err != nil {
		return err
	}
	return setup(env)
}
