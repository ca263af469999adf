package llm

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
	"braidrun/pkg/llm/provider"
)

var callsF = []llmtest.Call{{Name: "f", Arguments: `{"x":1}`}}

func withTool(schema string) Request {
	req := prompt("hi")
	req.Tools = []ToolSpec{{"f", "does it", json.RawMessage(schema)}}
	return req
}

func refusal(message string) llmtest.Turn {
	body, _ := json.Marshal(map[string]map[string]string{"error": {"message": message}})
	return llmtest.Turn{Status: 400, Body: string(body)}
}

func TestResponsesCarriesReasoningThroughAToolLoop(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Thinking: "hm", Text: "first this", Calls: callsF, Input: 100, Cached: 40})
	req := withTool(`{}`)
	req.System, req.MaxTokens = "be brief", 500
	reply := r.answer(responsesModel, req)
	equal(t, [2]int64{reply.Usage.Input, reply.Usage.Cached}, [2]int64{100, 40})
	r.sent(0, "store", "false", "instructions", `"be brief"`, "max_output_tokens", "500", "tools.0.name", `"f"`, "tools.0.strict", "false", "reasoning", "")

	var recorded Reply
	text, _ := json.Marshal(reply)
	r.must(json.Unmarshal(text, &recorded))
	equal(t, r.answer(responsesModel, answered(recorded)).Text, "echo: done")
	r.sent(1, "input.#.type", `["message","reasoning","message","function_call","function_call_output"]`, "input.1.encrypted_content", `"sealed:hm"`)

	req = prompt("hi")
	req.Schema = json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}},"required":["z","a"],"additionalProperties":false}`)
	r.answer(responsesModel, req)
	r.sent(2, "text.format.schema", string(req.Schema), "text.format.strict", "true", "text.format.type", `"json_schema"`)
}

func TestResponsesEndings(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Text: "half", Finish: "max_output_tokens"}, llmtest.Turn{Text: "x", Finish: "content_filter"},
		stream(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"too much"}}}`),
		llmtest.Turn{Text: "cut", Cut: true},
		stream(`{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","phase":"commentary","content":[{"text":"Let me see."}]},{"type":"message","content":[{"text":"four"}]}]}}`))
	for _, want := range []string{"cut off at the token limit", "refused", "too much"} {
		_, err := r.ask(responsesModel, prompt("hi"))
		failsWith(t, err, want)
		_, overflow := errors.AsType[*Overflow](err)
		equal(t, overflow, want == "too much")
	}
	equal(t, r.answer(responsesModel, prompt("hi")).Text, "four")
	equal(t, r.shown, "four")

	req := prompt("hi")
	req.MaxTokens = 5 // as many as the stand-in counts
	_, err := r.ask(responsesModel, req)
	failsWith(t, err, "cut off at the token limit")
}

func TestAnyModelTakesTheHistoryOfAnyOther(t *testing.T) {
	models := []string{chatModel, messagesModel, responsesModel, "deepseek/deepseek-flash", "google/gemini-3.8-flash", "openrouter/anthropic/claude-sonnet-4.6"}
	each(t, func(t *testing.T, first string) {
		r := newRig(t, Options{}, llmtest.Turn{Thinking: "let me think", Calls: callsF})
		r.tuning.Effort = "low"
		reply := r.answer(first, withTool(`{}`))
		for _, next := range models {
			req := answered(reply)
			if next != first {
				id := "functions.f:0/" + strings.Repeat("x", 60)
				req.Messages[1].Calls, req.Messages[2].CallID = []ToolCall{{ID: id, Name: "f", Arguments: "{broken"}}, id
			} else if strings.HasPrefix(first, "google") {
				continue // the stand-in signs no calls
			}
			req.Messages = append(req.Messages, Message{Role: Assistant}, Message{Role: User, Text: "again"}, Message{Role: Assistant, Text: "no"}, Message{Role: User, Text: "more"})
			equal(t, r.answer(next, req).Text, "echo: more")
		}
		equal(t, len(r.heard(event.Log)), 0) // nothing was refused on the way
	}, models...)
}

func TestReasoningGoesBackWhole(t *testing.T) {
	for model, want := range map[string][]string{
		"openrouter/a/b":          {"messages.1.reasoning_details", `[{"index":0,"text":"let me think","type":"reasoning.text","signature":"sealed:let me think"}]`, "messages.1.reasoning", ""},
		"deepseek/deepseek-flash": {"messages.1.reasoning_content", `"let me think"`},
	} {
		r := newRig(t, Options{}, llmtest.Turn{Thinking: "let me think", Calls: callsF})
		r.answer(model, answered(r.answer(model, withTool(`{}`))))
		r.sent(1, want...)
	}
}

func TestSettingsAreSpeltForEachModel(t *testing.T) {
	for _, c := range []struct {
		model, effort string
		notices       int
		want          []string
	}{
		{"openai/other", "low", 0, []string{"reasoning_effort", `"low"`, "top_p", "0.1", "seed", "7", "stop", `["END"]`, "temperature", "0.5"}},
		{chatModel, "low", 1, []string{"reasoning_effort", "", "top_p", "0.1"}},
		{"openai/gpt-5.4-mini", "none", 0, []string{"reasoning_effort", `"none"`, "top_p", "0.1", "stop", ""}},
		{responsesModel, "minimal", 3, []string{"reasoning.effort", `"low"`, "top_p", "", "seed", ""}},
		{messagesModel, "", 1, []string{"top_p", "0.1", "temperature", "", "stop_sequences", `["END"]`, "thinking", ""}},
		{messagesModel, "medium", 2, []string{"thinking", `{"type":"enabled","budget_tokens":8192}`, "top_p", ""}},
		{"anthropic/claude-sonnet-5-5", "high", 2, []string{"thinking.type", `"adaptive"`, "output_config.effort", `"high"`}},
		{"anthropic/claude-sonnet-5-5", "none", 3, []string{"output_config.effort", `"low"`}},
		{"anthropic/claude-sonnet-5", "none", 2, []string{"thinking.type", `"disabled"`, "output_config", ""}},
		{"openrouter/a/b", "high", 0, []string{"reasoning.effort", `"high"`, "reasoning_effort", ""}},
		{"deepseek/deepseek-flash", "none", 0, []string{"thinking.type", `"disabled"`, "reasoning_effort", ""}},
		{"dashscope/qwen-plus", "high", 0, []string{"enable_thinking", "true"}},
	} {
		t.Run(c.model+" "+c.effort, func(t *testing.T) {
			r, req := newRig(t, Options{}), prompt("four END five")
			r.tuning, req.Temperature, req.SoftTemperature = Tuning{c.effort, new(0.1), new(int64(7)), []string{"END"}}, new(0.5), true
			for range 2 {
				equal(t, r.answer(c.model, req).Text, "echo: four")
			}
			r.calls(2)
			r.sent(0, c.want...)
			equal(t, len(r.heard(event.Notice)), c.notices)
		})
	}
}

func TestHeadersAndExtraBodyGoOnlyToTheirOwnServer(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Model: "a", Status: 400}, llmtest.Turn{Model: "b", Status: 400})
	models, err := r.Choose(Choice{First: &Named{Provider: "openai", Model: "a"}, Cascade: []Named{{Provider: "openai", Model: "b"}, {Provider: "anthropic", Model: "c"}},
		Tuning:   Tuning{Effort: "low"},
		Endpoint: Endpoint{API: provider.Responses, Headers: map[string]string{"X-Team": "red"}, ExtraBody: `{"reasoning":{"summary":"auto"},"include":null,"big":12345678901234567890}`}})
	r.must(err)
	_, err = r.Complete(t.Context(), models, prompt("hi"), r.retry, r.listener())
	r.must(err)
	for i, want := range []string{"red", "red", ""} {
		equal(t, r.server.Requests()[i].Header.Get("X-Team"), want)
	}
	r.sent(1, "reasoning", `{"effort":"low","summary":"auto"}`, "include", "", "big", "12345678901234567890")
	r.sent(2, "big", "")
}

func TestWhatIsRefusedIsLeftOutAndRemembered(t *testing.T) {
	for _, c := range []struct {
		model, said string
		want        []string
	}{
		{chatModel, "Unrecognized request argument supplied: stream_options", []string{"stream_options", ""}},
		{chatModel, "Your organization must be verified to stream this model.", []string{"stream", "false", "stream_options", ""}},
		{chatModel, "Unknown parameter: max_completion_tokens", []string{"max_tokens", "99", "max_completion_tokens", ""}},
		{chatModel, "System role not supported", []string{"messages.0.content", `"be brief\n\nhi"`}},
		{chatModel, `tools[0].function.parameters: Unknown name "const"`, []string{"tools.0.function.parameters.properties.a", `{"type":"string","description":"{\"const\":\"x\"}"}`}},
		{messagesModel, "cache_control: Extra inputs are not permitted", []string{"system.0.cache_control", ""}},
		{messagesModel, "Web search is not enabled for this organization", []string{"tools.#.name", `["f"]`}},
		{responsesModel, "Encrypted content is not supported with this model.", []string{"include", ""}},
	} {
		t.Run(c.said, func(t *testing.T) {
			r, req := newRig(t, Options{}, refusal(c.said)), withTool(`{"type":"object","properties":{"a":{"const":"x"}}}`)
			req.System, req.MaxTokens, req.Search = "be brief", 99, true
			r.answer(c.model, req)
			r.answer(c.model, req)
			r.calls(3)
			r.sent(2, c.want...)
		})
	}
}

func TestARefusalThatStandsEndsTheCall(t *testing.T) {
	turn := refusal("stream_options, cache_control and the schema of tools.0 are all bad")
	turn.Times = -1
	r := newRig(t, Options{}, turn)
	_, err := r.ask(chatModel, withTool(`{}`))
	failsWith(t, err, "are all bad")
	r.calls(4)
	equal(t, strings.HasSuffix(r.heard(event.Warning)[0].Text, "without the tool f"), true)
}

func TestAGatewayThatWantsResponsesGetsIt(t *testing.T) {
	r := newRig(t, Options{})
	for range 2 {
		r.answer("openai/gpt-6-sol", withTool(`{}`))
	}
	r.calls(3)
	equal(t, r.server.Requests()[2].Path, "/v1/responses")
}

func TestAReplyThatIsNotStreamedIsRead(t *testing.T) {
	for model, body := range map[string]string{
		chatModel:      `{"choices":[{"message":{"content":"four","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":7}}`,
		messagesModel:  `{"type":"message","content":[{"type":"text","text":"four"},{"type":"tool_use","id":"a","name":"f","input":{}}],"stop_reason":"tool_use","usage":{"input_tokens":7}}`,
		responsesModel: `{"status":"completed","error":null,"output":[{"type":"message","content":[{"text":"four"}]},{"type":"function_call","call_id":"a","name":"f"}],"usage":{"input_tokens":7}}`,
	} {
		reply := newRig(t, Options{}, llmtest.Turn{Status: 200, Body: body}).answer(model, withTool(`{}`))
		equal(t, reply.Text+" "+callsOf(reply), "four a:f{} ")
		equal(t, reply.Usage.Input, 7)
	}
}

func TestAModelThatCannotBeForcedIsToldToCall(t *testing.T) {
	each(t, func(t *testing.T, model string) {
		r, req := newRig(t, Options{}, llmtest.Turn{Text: "no need"}, llmtest.Turn{Calls: callsF}), withTool(`{}`)
		req.ToolChoice = "f"
		reply := r.answer(model, req)
		equal(t, reply.Usage.Output, 10)
		r.answer(model, answered(reply))
		// What was said to get the reply stays ahead of it.
		r.sent(2, "messages.0", r.server.Requests()[1].Get("messages.0").Raw, "messages.2", r.server.Requests()[1].Get("messages.2").Raw)
		_, err := r.ask(model, req)
		failsWith(t, err, "did not call the tool")
	}, "anthropic/claude-sonnet-5-5", "deepseek/deepseek-flash")
}

func TestToolSchemasAreFitted(t *testing.T) {
	for given, want := range map[string]string{
		``: `{"type":"object","properties":{}}`,
		`{"type":"object","properties":{"z":{"type":"array"},"anyOf":{"type":"string","required":true}}}`:                                       `{"type":"object","properties":{"z":{"type":"array","items":{}},"anyOf":{"type":"string"}}}`,
		`{"type":"object","properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`:                                        `{"type":"object","properties":{"a":{},"b":{}},"description":"Give [\"a\"] or [\"b\"]."}`,
		`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2},"n":{}},"required":["k"]}]}`:                `{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"n":{}},"required":["k"],"type":"object"}`,
		`{"$schema":"x","allOf":[{"$ref":"#/$defs/A"},{"required":["a"]}],"$defs":{"A":{"properties":{"a":{"maximum":12345678901234567890}}}}}`: `{"$defs":{"A":{"properties":{"a":{"maximum":12345678901234567890}}}},"properties":{"a":{"maximum":12345678901234567890}},"required":["a"],"type":"object"}`,
		`{"$ref":"#/$defs/A","$defs":{"A":{"$ref":"#/$defs/A"}}}`:                                                                               `{"$defs":{"A":{"$ref":"#/$defs/A"}},"type":"object","properties":{}}`,
	} {
		equal(t, toolSchema(parseObject(given), false).String(), want)
	}
	recursive := toolSchema(parseObject(`{"$ref":"#/$defs/N","$defs":{"N":{"type":"object","properties":{"l":{"$ref":"#/$defs/N"},"r":{"anyOf":[{"$ref":"#/$defs/N"},{"type":"null"}]}}}}}`), true)
	equal(t, json.Valid(recursive.json()) && !strings.Contains(recursive.String(), "$ref"), true)
}

func TestClaudeGetsASchemaWithoutBounds(t *testing.T) {
	r, req := newRig(t, Options{}), prompt("hi")
	req.Schema = json.RawMessage(`{"type":"object","properties":{"minimum":{"type":"integer","minimum":1}},"additionalProperties":false}`)
	r.answer(messagesModel, req)
	r.sent(0, "output_config.format.schema.properties", `{"minimum":{"type":"integer"}}`)
}

func TestOnlyTheProvidersOwnHostGetsASchemaWithTools(t *testing.T) {
	r, req := newRig(t, Options{}), withTool(`{}`)
	req.Schema = json.RawMessage(`{"type":"object"}`)
	equal(t, r.fit(r.models(chatModel)[0], req, nil).Schema == nil, true)
	delete(r.env, "OPENAI_BASE_URL")
	equal(t, r.fit(r.models(chatModel)[0], req, nil).Schema == nil, false)
}

func TestASearchIsCountedAndItsSourcesKept(t *testing.T) {
	each(t, func(t *testing.T, model string) {
		r := newRig(t, Options{Prices: []string{model + "=0,0"}}, llmtest.Turn{Search: "tides", Text: "The moon.", Calls: callsF})
		req := withTool(`{}`)
		req.Search = true
		reply := r.answer(model, req)
		equal(t, reply.Text, "The moon.")
		equal(t, strings.Contains(r.server.Requests()[0].Get("tools.1.type").Str, "web_search"), true)
		equal(t, strings.Contains(r.heard(event.ToolCall)[0].Output, llmtest.Source), true)
		if !strings.HasPrefix(model, "openrouter") {
			equal(t, r.heard(event.ToolCall)[0].Text, "tides")
			equal(t, math.Round(reply.Usage.CostUSD*100), 1)
		}
		r.answer(model, answered(reply))
		r.calls(2)
	}, messagesModel, responsesModel, "openrouter/a/b")

	r, req := newRig(t, Options{}), prompt("hi")
	req.Search = true
	r.answer(chatModel, req)
	r.sent(0, "tools", "")
	equal(t, strings.Contains(r.heard(event.Notice)[0].Text, "has no web search"), true)
}

func TestAttachmentsOnEachWire(t *testing.T) {
	image, pdf := Attachment{MediaType: "image/png", Data: []byte("png")}, Attachment{Name: "a.pdf", MediaType: PDF, Data: []byte("pdf"), Pages: 10}
	req := answered(Reply{Message: Message{Role: Assistant, Calls: []ToolCall{{ID: "a", Name: "f"}, {ID: "b", Name: "f"}}}})
	req.Messages[0].Attachments, req.Messages[2].Attachments = []Attachment{image, pdf}, []Attachment{image}
	const imageURL, pdfURL = `"data:image/png;base64,cG5n"`, `"data:application/pdf;base64,cGRm"`
	for model, want := range map[string][]string{
		chatModel: {"messages.0.content.0.image_url.url", imageURL, "messages.0.content.1.file.file_data", pdfURL, "messages.0.content.2.text", `"hi"`,
			"messages.#.role", `["user","assistant","tool","tool","user"]`, "messages.4.content.0.image_url.url", imageURL},
		responsesModel: {"input.0.content.0.image_url", imageURL, "input.0.content.1.file_data", pdfURL, "input.0.content.1.filename", `"a.pdf"`, "input.3.output.0.image_url", imageURL},
		messagesModel: {"messages.0.content.#.type", `["image","document","text"]`, "messages.0.content.1.source.media_type", `"application/pdf"`,
			"messages.2.content.0.content.1.source.data", `"cG5n"`},
	} {
		r := newRig(t, Options{})
		r.answer(model, req)
		r.sent(0, want...)
	}
	equal(t, req.size() > 30_000, true)

	r := newRig(t, Options{})
	for model, want := range map[string]string{"deepseek/deepseek-v4-pro": "cannot be shown an image", "deepseek/deepseek-flash": "cannot be shown a PDF"} {
		_, err := r.ask(model, req)
		failsWith(t, err, want)
	}
	r.calls(0)
}

func TestEveryStopSequenceHoldsWhateverTheServerTakes(t *testing.T) {
	r := newRig(t, Options{}, llmtest.Turn{Text: "one\ntwo"}, llmtest.Turn{Text: "one 5 two"}, refusal("Unsupported parameter: 'stop'"), llmtest.Turn{Text: "one 1 two"})
	r.tuning.Stop = []string{"1", "2", "3", "4", "5", "\n"}
	for _, model := range []string{messagesModel, chatModel, chatModel} {
		equal(t, r.answer(model, prompt("hi")).Text, "one")
	}
	r.sent(0, "stop_sequences", `["1","2","3","4","5"]`)
	r.sent(1, "stop", `["1","2","3","4"]`)
	r.sent(3, "stop", "")
}

func TestReasoningIsNotSentWithWhatRulesItOut(t *testing.T) {
	r, req := newRig(t, Options{}, llmtest.Turn{Calls: callsF}, llmtest.Turn{Calls: callsF}), withTool(`{}`)
	r.tuning.Effort, req.MaxTokens, req.ToolChoice = "low", 1000, ChooseRequired
	r.answer(messagesModel, req)
	r.sent(0, "thinking", "", "max_tokens", "1000")
	r.answer("dashscope/qwen-plus", req)
	r.sent(1, "enable_thinking", "true", "tool_choice", "")
}

func TestAServerInOpenAIsPlaceGetsTheLimitByItsOlderName(t *testing.T) {
	r, req := newRig(t, Options{}, refusal("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")), prompt("hi")
	req.MaxTokens = 99
	r.answer("openai/other", req)
	r.sent(0, "max_tokens", "99", "max_completion_tokens", "")
	r.sent(1, "max_tokens", "", "max_completion_tokens", "99")
}

func TestAGatewaysKeyStaysWithTheGateway(t *testing.T) {
	choice := Choice{First: &Named{Provider: "openai", Model: "a", BaseURL: "https://gateway.example.com/v1"},
		Cascade: []Named{{Provider: "openai", Model: "b"}}, Keys: map[string]string{"openai": "of-the-gateway"}}
	keys := func(r *rig) (all string) {
		models, err := r.Choose(choice)
		r.must(err)
		for _, m := range models {
			all += m.key + ";"
		}
		return all
	}
	plain, forced := newRig(t, Options{}), newRig(t, Options{Model: "openai/c"})
	plain.env["OPENAI_API_KEY"], forced.env["OPENAI_API_KEY"] = "own", ""
	equal(t, keys(plain), "of-the-gateway;own;")
	equal(t, keys(forced), ";")
}
