package llm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
)

func TestStreamsAndCountsEachTokenOnce(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		text := "héllo " + strings.Repeat("x", 300_000) // past the usual limit on a line
		r := newRig(t, Options{}, llmtest.Turn{Text: text, Input: 1000, Cached: 600, Output: 200})
		reply := r.answer(model, prompt("hi"))
		equal(t, reply.Text == text && r.shown == text, true)
		used := r.spent()
		equal(t, [3]int64{used.Input, used.Cached, used.Output}, [3]int64{1000, 600, 200})
		equal(t, math.Round(*used.Cost()*1e6), pick(model, 400*0.15+600*0.075+200*0.6, 400*1+600*0.1+200*5))
		r.sent(0, "temperature", "", "tools", "", "tool_choice", "", "max_completion_tokens", "", "stream", "true",
			"max_tokens", pick(model, "", "64000"), "stream_options.include_usage", pick(model, "true", ""))
	})
}

func TestACutReplyIsAFailureThatIsStillPaidFor(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		limit := pick(model, "length", "max_tokens")
		r := newRig(t, Options{}, llmtest.Turn{Text: "half", Finish: limit}, llmtest.Turn{Finish: limit},
			llmtest.Turn{Text: "x", Calls: []llmtest.Call{{Name: "f", Arguments: `{"a`}}, Finish: limit},
			llmtest.Turn{Text: "no", Finish: pick(model, "content_filter", "refusal")})
		for _, want := range []string{"cut off at the token limit", "reasoning uses it all", "cut off at the token limit", "refused"} {
			reply, err := r.ask(model, prompt("hi"))
			failsWith(t, err, want)
			equal(t, reply.Text+r.shown, "")
			equal(t, len(reply.Calls), 0)
		}
		r.calls(4)
		equal(t, r.spent().Output, 20)
	})
}

func TestABrokenOrSilentStreamIsTriedAgain(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		overloaded := pick(model, `data: {"error":{"message":"overloaded","code":503}}`,
			"event: error\n"+`data: {"type":"error","error":{"type":"overloaded_error","message":"overloaded"}}`) + "\n\n"
		r := newRig(t, Options{}, llmtest.Turn{Text: "cut", Cut: true}, llmtest.Turn{Body: overloaded},
			llmtest.Turn{Status: 529}, llmtest.Turn{Text: "whole"}, llmtest.Turn{Text: "silent", Hang: true, Times: -1})
		r.retry.Attempts = 4
		equal(t, r.answer(model, prompt("hi")).Text, "whole")
		equal(t, r.shown, "whole")
		equal(t, len(r.heard(event.Waiting)), 3)

		r.idle, r.retry.Attempts = 50*time.Millisecond, 2
		_, err := r.ask(model, prompt("hi"))
		failsWith(t, err, "nothing came for 50ms ("+IdleVar+" sets this limit) (tried 2 times)")
	})
}

func TestErrorsAreReadForTheirRemedy(t *testing.T) {
	for _, c := range []struct {
		status       int
		header, body string
		want         remedy
		wait         time.Duration
	}{
		{400, "", `{"error":{"message":"bad"}}`, giveUp, 0},
		{408, "", "", tryAgain, 0},
		{409, "", "", tryAgain, 0},
		{502, "", "<html>", tryAgain, 0},
		{500, "X-Should-Retry=false", "", giveUp, 0},
		{400, "X-Should-Retry=true", "", tryAgain, 0},
		{401, "", "", fixKey, 0},
		{400, "", `[{"error":{"message":"API key not valid"}}]`, fixKey, 0},
		{402, "", "", addCredit, 0},
		{429, "", `{"error":{"code":"insufficient_quota"}}`, addCredit, 0},
		{429, "", `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, addCredit, 0},
		{429, "Retry-After=2", "", slowDown, 2 * time.Second},
		{429, "Retry-After=2 Retry-After-Ms=150", "", slowDown, 150 * time.Millisecond},
		{429, "Retry-After=-5", "", slowDown, 0},
		{429, "", `[{"error":{"details":[{"a":1},{"retryDelay":"7s"}]}}]`, slowDown, 7 * time.Second},
		{429, "", `{"error":{"message":"Request too large for gpt-4o"}}`, sendLess, 0},
		{429, "", `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota, see https://help.aliyun.com/zh/model-studio/error-code#token-limit"}}`, slowDown, 0},
		{403, "", `{"error":{"code":"AllocationQuota.FreeTierOnly","message":"The free tier of the model has been exhausted."}}`, addCredit, 0},
		{429, "", `{"error":{"code":"1308","message":"Usage limit reached for 5 hour. Your limit will reset at 01:00"}}`, addCredit, 0},
		{429, "", `{"message":"Too many tokens per day, please wait before trying again."}`, waitADay, 0},
		{400, "", `[{"error":{"code":400,"message":"Please pass a valid API key","status":"INVALID_ARGUMENT"}}]`, fixKey, 0},
		{400, "", `{"error":{"type":"expired_key","message":"Authentication Error - Expired Key."}}`, fixKey, 0},
		{403, "", `{"Message":"Bearer Token has expired"}`, fixKey, 0},
		{400, "", `{"error":"The number of tokens to keep from the initial prompt is greater than the context length"}`, sendLess, 0},
		{400, "", `{"message":"The decoder prompt (length 9000) is longer than the maximum model length of 8192."}`, sendLess, 0},
		{400, "", `{"message":"max_tokens must be at least 1, got -512."}`, sendLess, 0},
		{0, "", `{"error":{"type":"rate_limit_error"}}`, slowDown, 0},
		{400, "", `{"error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`, addCredit, 0},
		{403, "", `{"error":{"message":"Key limit exceeded (monthly limit)"}}`, addCredit, 0},
		{400, "", `{"error":{"type":"budget_exceeded","message":"over"}}`, addCredit, 0},
		{429, "", `[{"error":{"message":"Quota exceeded for metric: requests, limit: 0, model: x"}}]`, addCredit, 0},
		{429, "", `[{"error":{"message":"You exceeded your current quota, please check your plan and billing details. limit: 10"}}]`, slowDown, 0},
		{429, "", `[{"error":{"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}}]`, waitADay, 0},
		{200, "", `{"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}`, addCredit, 0},
		{400, "", `{"error":{"message":"no","details":[{"reason":"API_KEY_INVALID"}]}}`, fixKey, 0},
		{400, "", `{"code":"Client specified an invalid argument","error":"Incorrect API key provided"}`, fixKey, 0},
		{403, "", `{"Message":"The security token included in the request is expired"}`, fixKey, 0},
		{403, "", `{"error":{"message":"flagged","metadata":{"flagged_input":"what is my spending limit?"}}}`, giveUp, 0},
		{429, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"insufficient_quota","is_byok":false}}}`, slowDown, 0},
		{429, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"insufficient_quota","is_byok":true}}}`, addCredit, 0},
		{403, "", `{"status":403,"title":"Forbidden","detail":"Authorization failed"}`, fixKey, 0},
		{429, "", `{"error":{"message":"You exceeded your current quota, please check your plan and billing details."}}`, addCredit, 0},
		{429, "", `{"error":{"message":"Quota exceeded for metric: requests, limit: 0"}}`, addCredit, 0},
		{400, "", `{"error":{"code":"context_length_exceeded"}}`, sendLess, 0},
		{400, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"message\":\"prompt is too long\"}"}}}`, sendLess, 0},
		{500, "", `{"error":{"message":"the request exceeds the available context size"}}`, sendLess, 0},
		{0, "", `{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`, tryAgain, 0},
		{0, "", `{"type":"error","code":"rate_limit_exceeded","message":"wait"}`, slowDown, 0},
	} {
		header := http.Header{}
		for entry := range strings.FieldsSeq(c.header) {
			name, value, _ := strings.Cut(entry, "=")
			header.Set(name, value)
		}
		if f := classify(c.status, header, c.body); f.remedy != c.want || f.wait != c.wait {
			t.Errorf("%+v: got remedy %d after %s", c, f.remedy, f.wait)
		}
	}
	dated := http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}
	equal(t, askedWait(dated, gjson.Result{}).Round(time.Hour), time.Hour)
}

func TestARefusalIsWaitedOutAndShown(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		r := newRig(t, Options{}, llmtest.Turn{Status: 429, Headers: map[string]string{"Retry-After-Ms": "400"}})
		began := time.Now()
		r.must(errors.Join(r.together(model, 1)...))
		if waited := time.Since(began); waited < 400*time.Millisecond {
			t.Errorf("came back after %s", waited)
		}
		equal(t, strings.HasPrefix(r.heard(event.Waiting)[0].Text, "the rate limit of"), true)
	})
}

func TestAServerThatOnlyRefusesIsReported(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Status: 429, Times: -1, Body: `{"error":{"message":"busy"}}`})
	r.retry.Attempts = 2
	for _, err := range r.together(chatModel, 3) {
		failsWith(t, err, "gave up after 2 tries")
	}
}

func TestSpentCreditOrABadKeyStopsEveryLaterCall(t *testing.T) {
	allWires(t, func(t *testing.T, model string) {
		for want, turn := range map[string]llmtest.Turn{
			"is spent (HTTP 429: pay up)": {Status: 429, Body: `{"error":{"code":"insufficient_quota","message":"pay up"}}`},
			"_API_KEY":                    {Status: 401},
			"no more calls for 24h":       {Status: 429, Headers: map[string]string{"Retry-After": "86400"}},
		} {
			r := newRig(t, Options{}, turn)
			for range 3 {
				_, err := r.ask(model, prompt("hi"))
				failsWith(t, err, want)
			}
			failsWith(t, r.Halted(), want)
			r.calls(1)
		}
	})
}

func TestFallsBackOnTheNextModel(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Model: "gpt-4o-mini", Status: 401})
	reply, err := r.Complete(t.Context(), r.models(chatModel, messagesModel), prompt("hi"), r.retry, r.listener())
	r.must(errors.Join(err, r.Halted()))
	equal(t, reply.Text, "echo: hi")
	equal(t, strings.HasSuffix(r.heard(event.Warning)[0].Text, "falling back on "+messagesModel), true)
}

func TestSendsEachModelWhatItTakes(t *testing.T) {
	r := newRig(t, Options{})
	req := prompt("hi")
	req.System, req.Situation, req.MaxTokens, req.Temperature = "be brief", "it rains", 99, new(1.2)
	req.Schema = json.RawMessage(`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}`)
	for _, model := range []string{chatModel, "openai/gpt-5", "deepseek/d", messagesModel, "anthropic/claude-opus-4-7"} {
		r.answer(model, req)
	}
	r.sent(0, "temperature", "1.2", "max_completion_tokens", "99", "max_tokens", "", "messages.0.role", `"system"`,
		"response_format.type", `"json_schema"`, "response_format.json_schema.strict", "true", "response_format.json_schema.schema", string(req.Schema))
	r.sent(1, "temperature", "")
	r.sent(2, "max_tokens", "99", "response_format", "")
	r.sent(3, "temperature", "1", "max_tokens", "99", "system.0.text", `"be brief"`, "system.0.cache_control.type", `"ephemeral"`,
		"output_config.format.schema", string(req.Schema))
	r.sent(3, "system.1.text", `"it rains"`, "system.1.cache_control", "")
	r.sent(4, "temperature", "")
	equal(t, r.server.Requests()[3].Header.Get("Anthropic-Version"), "2023-06-01")
	equal(t, r.server.Requests()[3].Header.Get("X-Api-Key"), "key-of-ANTHROPIC")

	req.Schema = json.RawMessage(`{"type":"object"}`)
	r.answer(chatModel, req)
	r.answer(messagesModel, req)
	r.sent(5, "response_format.json_schema.strict", "false")
	r.sent(6, "output_config", "")
}

func TestOnlyAParameterThatTheUserDidNotSetIsDropped(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		r := newRig(t, Options{}, llmtest.Turn{Status: 400, Times: 2, Body: `{"error":{"message":"temperature is not supported"}}`})
		req := prompt("hi")
		req.Temperature = new(0.5)
		_, err := r.ask(model, req)
		failsWith(t, err, "HTTP 400: temperature is not supported")
		req.SoftTemperature = true
		r.answer(model, req)
		r.answer(model, req)
		r.calls(4)
		r.sent(3, "temperature", "")
	})
}

func TestAnUnknownPriceIsNotZero(t *testing.T) {
	r := newRig(t, Options{})
	equal(t, r.answer("openai/new", prompt("hi")).Usage.Cost(), nil)

	r = newRig(t, Options{MaxCost: 1, Prices: []string{"openai/new=100000,200000"}})
	equal(t, r.answer("openai/new", prompt("hi")).Usage.CostUSD, 2)
	_, err := r.Resolve(Named{Provider: "openai", Model: "other"}, nil)
	failsWith(t, err, "--price other=IN,OUT")
}

func TestACapIsPassedByOneCallAtMost(t *testing.T) {
	for _, o := range []Options{{MaxTokens: 30_000}, {MaxCost: 0.03}} {
		o.Prices, o.Spent = []string{"gpt-4o-mini=1,1"}, event.Usage{Input: 10_000, CostUSD: 0.01}
		r := newRig(t, o, llmtest.Turn{Times: -1, Text: "x", Input: 500, Output: 500, Delay: time.Millisecond})
		paused := 0
		for _, err := range r.together(chatModel, 60) {
			if pause, ok := errors.AsType[*event.Pause](err); ok && pause.Reason == event.ForBudget {
				paused++
			}
		}
		equal(t, paused, 40)
		r.calls(20)
	}
}

func TestConnectionsAreUsedAgain(t *testing.T) {
	allWires(t, func(t *testing.T, model string) {
		r, opened := newRig(t, Options{}), 0
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			if !info.Reused {
				opened++
			}
		}})
		for range 20 {
			_, err := r.Complete(ctx, r.models(model), prompt("hi"), r.retry, r.listener())
			r.must(err)
		}
		if opened > 5 {
			t.Errorf("20 calls opened %d connections", opened)
		}
	})
}

func TestACancelledCallEndsWithItsCause(t *testing.T) {
	allWires(t, func(t *testing.T, model string) {
		r := newRig(t, Options{}, llmtest.Turn{Text: "some", Hang: true})
		ctx, cancel := context.WithCancelCause(t.Context())
		l := r.listener()
		l.Text = func(string) { cancel(errors.New("enough")) }
		_, err := r.Complete(ctx, r.models(model), prompt("hi"), r.retry, l)
		failsWith(t, err, "enough")
		r.calls(1)
	})
}

func TestEmbedsInBatches(t *testing.T) {
	r := newRig(t, Options{})
	vectors, err := r.Embed(t.Context(), r.models("openai/text-embedding-3-small")[0], strings.Fields(strings.Repeat("word ", 70)), r.listener())
	r.must(err)
	equal(t, len(vectors), 70)
	equal(t, r.spent().Input, 20)
}

// BenchmarkCall is the cost of one call with eight tools, the server's share included.
func BenchmarkCall(b *testing.B) {
	req := prompt("hi")
	for range 8 {
		req.Tools = append(req.Tools, ToolSpec{"read_file", strings.Repeat("words ", 20),
			json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","description":"The path of the file to read"}}}`)})
	}
	for _, model := range []string{chatModel, messagesModel} {
		b.Run(model, func(b *testing.B) {
			r := newRig(b, Options{})
			models := r.models(model)
			b.ReportAllocs()
			for b.Loop() {
				_, err := r.Complete(b.Context(), models, req, r.retry, Listener{Emit: func(event.Event) {}})
				r.must(err)
			}
		})
	}
}

// BenchmarkLongConversation is the cost of one call late in a tool loop, to a server that reads nothing.
func BenchmarkLongConversation(b *testing.B) {
	req := prompt("hi")
	for range 200 {
		req.Messages = append(req.Messages, Message{Role: Assistant, Calls: []ToolCall{{ID: "a", Name: "f", Arguments: "{}"}}},
			Message{Role: Tool, CallID: "a", Text: strings.Repeat("some words\n", 400)})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	for _, model := range []string{chatModel, messagesModel, responsesModel} {
		b.Run(model, func(b *testing.B) {
			r := newRig(b, Options{})
			r.setEnv("OPENAI_BASE_URL=" + server.URL + " ANTHROPIC_BASE_URL=" + server.URL)
			for b.Loop() {
				_, err := r.ask(model, req)
				failsWith(b, err, "HTTP 400")
			}
		})
	}
}
