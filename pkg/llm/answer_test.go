package llm

import (
	"strings"
	"testing"

	"braidrun/pkg/llm/llmtest"
)

func TestReasoningIsNeverTheAnswer(t *testing.T) {
	for written, want := range map[string]string{
		"maybe 9\n</think>\n\n2":               "2",
		"maybe 9.</think>2":                    "2",
		"[THINK]maybe 9[/THINK]2":              "2",
		"I could say `9`, but no\n</think>\n2": "2",
		"<think>9</think>\n<think>8</think>2":  "2",
		"<reasoning>9</reasoning>2":            "2",
		"<thought>9</thought>\n2":              "2",
		"maybe 9\n</thinking>\n2":              "2",
		"maybe 9</mm:think>2":                  "2",
		"<|channel>thought\n9<channel|>2":      "2",
		"analysisMaybe 9.assistantfinal2":      "2",
		"<|channel|>analysis<|message|>9<|end|><|start|>assistant<|channel|>final<|message|>2": "2",
		"maybe 9</think>": "",
	} {
		equal(t, newRig(t, Options{}, llmtest.Turn{Text: written}).answer("ollama/m", prompt("hi")).Text, want)
	}
	for _, written := range []string{"It ends with `</think>`.", "It ends with </think> as a rule.", "```\n</think>\n```", `{"tag":"a</think>b"}`, "Write <think>so</think> to hide a part"} {
		equal(t, newRig(t, Options{}, llmtest.Turn{Text: written}).answer("ollama/m", prompt("hi")).Text, written)
	}
	const asked = "<reasoning>It is false.</reasoning><score>2</score>"
	equal(t, newRig(t, Options{}, llmtest.Turn{Text: asked}).answer("ollama/m", prompt("Give <reasoning> and <score>.")).Text, asked)
	const copied = "one\n</think>\ntwo"
	equal(t, newRig(t, Options{}).answer("ollama/m", prompt(copied)).Text, "echo: "+copied)
	equal(t, newRig(t, Options{}, llmtest.Turn{Thinking: "hm", Text: copied}).answer("ollama/m", prompt("hi")).Text, copied)
}

func TestContentMayComeAsParts(t *testing.T) {
	r := newRig(t, Options{}, stream(`
		{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"reasoning","text":"hm"}]}}]}
		{"choices":[{"delta":{"content":[{"type":"text","text":"It is "}]}}]}
		{"choices":[{"delta":{"content":"Lima."},"finish_reason":"STOP"}]}`),
		stream(`{"choices":[{"delta":{"content":"half"},"finish_reason":"length"}]}
		{"choices":[{"delta":{},"finish_reason":"stop"}]}`))
	equal(t, r.answer(chatModel, prompt("hi")).Text, "It is Lima.")
	_, err := r.ask(chatModel, prompt("hi"))
	failsWith(t, err, "cut off")
}

func TestAToolCallInTextIsKnown(t *testing.T) {
	tools := []ToolSpec{{Name: "write_file"}}
	for text, want := range map[string]bool{
		"Saving.\n<tool_call>\n<function=write_file>\n</function>\n</tool_call>":    true,
		`<tool_call>{"name": "write_file", "arguments": {`:                          true,
		`{"name": "write_file", "arguments": {}}</tool_call>`:                       true,
		`[TOOL_CALLS]write_file[ARGS]{}`:                                            true,
		`<function_calls><invoke name="write_file">`:                                true,
		`{"name": "write_file", "parameters": {"path": "a"}}`:                       true,
		`[{"type":"function","function":{"name":"write_file","arguments":"{}"}}]`:   true,
		"Here goes:\n```json\n{\"name\": \"write_file\", \"arguments\": {}}\n```\n": true,
		"```xml\n<tool_call>write_file</tool_call>\n```":                            true,
		`[write_file(path="a")]`:                                                    true,
		`write_file{"path": "a"}`:                                                   true,
		`call:write_file{path:a}`:                                                   true,
		"Saving.\n<write_file>\n<path>a</path>\n</write_file>":                      true,
		"Thought: save it\nAction: write_file\nAction Input: {}":                    true,
		"<tools>\n{\"name\": \"write_file\", \"arguments\": {}}\n</tools>":          true,
		`{"tool_uses":[{"recipient_name":"functions.write_file"}]}`:                 true,
		`<xai:function_call name="write_file">`:                                     true,
		`{"action": "write_file", "action_input": {}}`:                              true,
		"write_file saves a file (whole)":                                           false,
		"I used write_file to save it.":                                             false,
		"Qwen wraps a call in `<tool_call>`, as for write_file.":                    false,
		`<tool_call>{"name": "get_weather"}</tool_call>`:                            false,
		`{"name": "write_file", "calls": 3}`:                                        false,
		`{"name": "Ada", "arguments": []}`:                                          false,
	} {
		if callInText(text, tools) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestAPromptThatWasCutFails(t *testing.T) {
	long := strings.Repeat("The parties will act in good faith at all times. ", 450)
	for _, c := range []struct {
		model, text string
		read        int
		cut         bool
	}{
		{"ollama/m", long, 2050, true},
		{"ollama/m", long, 700, true}, // whole messages were dropped
		{"ollama/m", long, 4960, false},
		{"ollama/m", strings.Repeat("双方应始终诚信行事。", 2000), 2050, true},
		{"ollama/m", strings.Repeat(" ", 100_000) + strings.Repeat("=", 100_000), 2050, false},
		{"openai/m", long, 2050, true},
		{"openai/m", long, 1500, false}, // a gateway may count in its own way
	} {
		_, err := newRig(t, Options{}, llmtest.Turn{Text: "none", Input: c.read}).ask(c.model, prompt(c.text))
		if c.cut {
			failsWith(t, err, "OLLAMA_CONTEXT_LENGTH")
		} else {
			equal(t, err, nil)
		}
	}
}

func TestTheReasonBehindAGatewayCounts(t *testing.T) {
	r := newRig(t, Options{}, stream(`{"choices":[{"delta":{"content":"half"},"finish_reason":"stop","native_finish_reason":"MAX_TOKENS"}]}`),
		stream(`{"choices":[{"delta":{"content":"whole"},"finish_reason":"stop","native_finish_reason":"FINISHED"}]}`))
	_, err := r.ask(chatModel, prompt("hi"))
	failsWith(t, err, "cut off")
	equal(t, r.answer(chatModel, prompt("hi")).Text, "whole")
}

func TestEachCallHasOneIDOfItsOwn(t *testing.T) {
	r := newRig(t, Options{}, stream(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"arguments":"}"}}]}}]}
		{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`))
	equal(t, callsOf(r.answer(chatModel, withTool(`{}`))), "a:f{} c00001001:f{} ")
}
