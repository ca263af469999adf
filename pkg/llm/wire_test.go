package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"braidrun/pkg/llm/llmtest"
)

// stream is a reply made of these events, one a line.
func stream(events string) llmtest.Turn {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSpace(events)) {
		if kind := gjson.Get(line, "type").Str; kind != "" {
			b.WriteString("event: " + kind + "\n")
		}
		b.WriteString("data: " + strings.TrimSpace(line) + "\n\n")
	}
	return llmtest.Turn{Body: b.String()}
}

// answered returns the request that follows a reply with tool calls.
func answered(reply Reply) Request {
	req := prompt("hi")
	req.Tools = []ToolSpec{{"f", "does it", json.RawMessage(`{"type":"object","properties":{}}`)}}
	req.Messages = append(req.Messages, reply.Message)
	for _, call := range reply.Calls {
		req.Messages = append(req.Messages, Message{Role: Tool, CallID: call.ID, Text: "done"})
	}
	return req
}

func callsOf(reply Reply) (text string) {
	for _, call := range reply.Calls {
		text += call.ID + ":" + call.Name + call.Arguments + " "
	}
	return text
}

func TestChatJoinsInterleavedCallsAndEchoesReasoning(t *testing.T) {
	r := newRig(t, Options{}, stream(`
		{"choices":[{"delta":{"content":null,"reasoning_content":"hm","reasoning_details":[{"id":"r"}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":-1,"id":"a","function":{"name":"f","arguments":"{\"x\""}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"g","arguments":"{broken"}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]},"finish_reason":"tool_calls"}],"usage":null,"error":null}
		{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3,"cost":0.25}}
		[DONE]`))
	reply := r.answer("openrouter/m", prompt("hi"))
	equal(t, callsOf(reply), `a:f{"x":1} b:g{broken `)
	equal(t, *reply.Usage.Cost(), 0.25)
	r.answer("openrouter/m", answered(reply))
	r.sent(1, "messages.1.reasoning_content", `"hm"`, "messages.1.reasoning_details", `[{"id":"r"}]`,
		"messages.1.tool_calls.1.function.arguments", `"{}"`, "messages.1.tool_calls.0.type", `"function"`,
		"messages.#.role", `["user","assistant","tool","tool"]`, "messages.3.tool_call_id", `"b"`,
		"tools.0.type", `"function"`, "tools.0.function.parameters", `{"type":"object","properties":{}}`)
	r.answer(chatModel, answered(reply))
	r.sent(2, "messages.1.reasoning_content", "")
}

func TestGeminiCallsHaveNoIndexAndCarrySignatures(t *testing.T) {
	r := newRig(t, Options{}, stream(`
		{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}}],"usage":{"prompt_tokens":7,"completion_tokens":1,"total_tokens":8}}
		{"choices":[{"delta":{"tool_calls":[{"extra_content":{"google":{"thought_signature":"sig"}}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"id":"b","function":{"name":"f"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":3,"total_tokens":50}}`))
	reply := r.answer("gemini/g", prompt("hi"))
	equal(t, callsOf(reply), "a:f{} b:f{} ")
	equal(t, reply.Usage.Output, 43)
	r.answer("gemini/g", answered(reply))
	r.sent(1, "messages.1.tool_calls.#.extra_content.google.thought_signature", `["sig"]`)
	r.answer("gemini/other", answered(reply))
	r.sent(2, "messages.1.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`)
}

func TestChatOddities(t *testing.T) {
	r := newRig(t, Options{}, stream(`{"choices":[{"delta":{"refusal":"not that"},"finish_reason":"stop"}]}`),
		llmtest.Turn{Status: 200, Headers: map[string]string{"Content-Type": "text/html"}, Body: "<h1>Welcome</h1>"},
		stream(`{"choices":[{"delta":{"content":"<think>hm</think> four"},"finish_reason":"stop"}]}`))
	_, err := r.ask(chatModel, prompt("hi"))
	failsWith(t, err, "refused to answer: not that")
	_, err = r.ask(chatModel, prompt("hi"))
	failsWith(t, err, "check the base URL")
	reply := r.answer(chatModel, prompt("hi"))
	equal(t, reply.Text, "four")
	equal(t, reply.Usage.Output > 0 && reply.Usage.Unpriced, true) // the server counted nothing
}

func TestChatPricesCacheWritesApart(t *testing.T) {
	r := newRig(t, Options{}, stream(`{"choices":[{"delta":{"content":"four"},"finish_reason":"stop"}]}
		{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":20,"cache_write_tokens":40}}}`))
	used := r.answer("openai/gpt-6-sol", prompt("hi")).Usage
	equal(t, used.Input, 100)
	equal(t, used.CostUSD, (40*2+20*0.2+40*2.5+10*10)/1e6)
}

func TestNoSpellingOfAnUnfinishedReplyPassesForAnAnswer(t *testing.T) {
	for finish, want := range map[string]string{"model_length": "cut off", "RECITATION": "refused", "timeout": "does not say that it is whole", "tool_calls": "did not send",
		"model_context_window_exceeded": "cut off", "max_tokens": "cut off",
		"sensitive": "refused", "abort": "broke the reply off", "network_error": "broke the reply off"} {
		_, err := newRig(t, Options{}, llmtest.Turn{Text: "half", Finish: finish, Times: -1}).ask(chatModel, prompt("hi"))
		failsWith(t, err, want)
	}
	equal(t, newRig(t, Options{}, llmtest.Turn{Text: "<think>It may be safe"}).answer(chatModel, prompt("hi")).Text, "")
}

func TestMessagesEchoesThinkingAndGroupsResults(t *testing.T) {
	r := newRig(t, Options{}, stream(`
		{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":20,"cache_creation_input_tokens":100,"output_tokens":1}}}
		{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
		{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sealed:nothing"}}
		{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"xyz"}}
		{"type":"ping"}
		{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}
		{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"b","name":"f","input":{}}}
		{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"x\":1}"}}
		{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":6,"output_tokens":9}}
		{"type":"message_stop"}`))
	reply := r.answer(messagesModel, prompt("hi"))
	equal(t, callsOf(reply), `a:f{} b:f{"x":1} `)
	equal(t, [2]int64{reply.Usage.Input, reply.Usage.Output}, [2]int64{126, 9})
	equal(t, reply.Usage.CostUSD, (6+20*0.1+100*1.25+9*5)/1e6)
	r.answer(messagesModel, answered(reply))
	r.sent(1, "messages.#.role", `["user","assistant","user"]`, "messages.1.content.#.type", `["thinking","redacted_thinking","tool_use","tool_use"]`,
		"messages.1.content.0.thinking", `""`, "messages.1.content.0.signature", `"sealed:nothing"`, "messages.1.content.1.data", `"xyz"`,
		"messages.1.content.3.input", `{"x":1}`, "messages.2.content.#.tool_use_id", `["a","b"]`,
		"cache_control.type", `"ephemeral"`, "tools.0.input_schema", `{"type":"object","properties":{}}`)
	r.answer("anthropic/other", answered(reply))
	r.sent(2, "messages.1.content.#.type", `["tool_use","tool_use"]`)
}

func TestMessagesStopReasons(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Text: "so far", Finish: "pause_turn"}, llmtest.Turn{Text: "x", Finish: "model_context_window_exceeded"})
	equal(t, r.answer(messagesModel, prompt("hi")).Unfinished, true)
	_, err := r.ask(messagesModel, prompt("hi"))
	failsWith(t, err, "context window is full")
}

func TestToolChoiceIsSpeltForEachWire(t *testing.T) {
	bothWires(t, func(t *testing.T, model string) {
		r, req := newRig(t, Options{}), answered(Reply{Message: Message{Role: Assistant, Text: "x"}})
		for _, req.ToolChoice = range []string{ChooseRequired, ChooseNone, "f"} {
			r.answer(model, req)
		}
		r.sent(0, pick(model, "tool_choice", "tool_choice.type"), pick(model, `"required"`, `"any"`))
		r.sent(1, pick(model, "tool_choice", "tool_choice.type"), `"none"`)
		r.sent(2, pick(model, "tool_choice.function.name", "tool_choice.name"), `"f"`)
	})
}
