package llm

import (
	"encoding/json"
	"os"
	"testing"

	"braidrun/pkg/internal/jsoncheck"
)

// TestLiveServer needs llama.cpp's server, which .ci/live starts.
func TestLiveServer(t *testing.T) {
	address := os.Getenv("BRAIDRUN_TEST_LLAMACPP")
	if address == "" {
		t.Skip("set BRAIDRUN_TEST_LLAMACPP to the address of a llama.cpp server")
	}
	for _, model := range []string{"llamacpp/live", "anthropic/live"} {
		t.Run(model, func(t *testing.T) {
			r := newRig(t, Options{})
			r.env = map[string]string{"LLAMACPP_BASE_URL": address, "ANTHROPIC_BASE_URL": address}
			req := prompt("What is the capital of France? Answer in one short sentence.")
			req.Temperature, req.MaxTokens = new(0.0), 200
			pieces, l := 0, r.listener()
			l.Text = func(string) { pieces++ }
			reply, err := r.Complete(t.Context(), r.models(model), req, r.retry, l)
			r.must(err)
			t.Logf("%q in %d pieces, %+v", reply.Text, pieces, reply.Usage)
			if pieces < 2 || reply.Usage.Input < 20 || reply.Usage.Output < int64(pieces) || reply.Usage.Output > int64(pieces)+2 {
				t.Error("the reply was not streamed, or not counted by the server")
			}

			req.MaxTokens = 3
			_, err = r.ask(model, req)
			failsWith(t, err, "cut off at the token limit")
			equal(t, r.spent().Output, reply.Usage.Output+3)

			if model == "llamacpp/live" {
				schema, err := jsoncheck.Compile(`{"type":"object","properties":{"city":{"enum":["Paris","Rome"]},"sure":{"type":"boolean"}},"required":["city","sure"],"additionalProperties":false}`)
				r.must(err)
				req.MaxTokens, req.Schema = 200, json.RawMessage(schema.JSON)
				answer, err := schema.Extract(r.answer(model, req).Text)
				r.must(err)
				t.Log(answer)
			}
		})
	}
}
