package llmtest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fault returns why the provider of the request's model would answer 400, as its documentation or
// its users' reports tell, or "" if it would take the request.
func (r Request) fault() string {
	switch {
	case strings.HasSuffix(r.Path, "/chat/completions"):
		return cmp.Or(r.toolFault("tools.#.function", "parameters"), r.samplingFault("reasoning_effort"), r.chatFault(), r.chatHistoryFault())
	case strings.HasSuffix(r.Path, "/responses"):
		return cmp.Or(r.toolFault(`tools.#(type=="function")#`, "parameters"), r.samplingFault("reasoning.effort"), r.responsesFault())
	case strings.HasSuffix(r.Path, "/messages"):
		return cmp.Or(r.toolFault("tools.#(input_schema)#", "input_schema"), r.messagesFault(), r.messagesHistoryFault())
	}
	return ""
}

// is reports whether the model's name starts with one of the prefixes.
func (r Request) is(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(r.Get("model").Str, prefix) })
}

func (r Request) has(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return r.Get(path).Exists() })
}

func (r Request) forcesTool() bool {
	return !slices.Contains([]string{"", "auto", "none"}, cmp.Or(r.Get("tool_choice").Str, r.Get("tool_choice.type").Str))
}

func isName(text string) bool {
	return text != "" && len(text) <= 64 && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func (r Request) toolFault(list, member string) string {
	if r.has("tool_choice") && !r.has("tools.0") {
		return "tool_choice is allowed only with tools"
	}
	for _, tool := range r.Get(list).Array() {
		name, schema := tool.Get("name").Str, tool.Get(member)
		switch {
		case !isName(name):
			return "a tool's name must match ^[a-zA-Z0-9_-]{1,64}$"
		case schema.Get("type").Str != "object", schema.Get("[anyOf,oneOf,allOf].0").Exists():
			return "Invalid schema for function '" + name + "': the top level must be an object, with no anyOf, oneOf or allOf"
		case member == "parameters" && !schema.Get("properties").Exists():
			return "Invalid schema for function '" + name + "': object schema missing properties"
		case member == "parameters" && slices.ContainsFunc(schema.Get("properties.@values").Array(), func(p gjson.Result) bool { return p.Get("type").Str == "array" && !p.Get("items").Exists() }):
			return "Invalid schema for function '" + name + "': array schema missing items"
		}
	}
	return ""
}

func (r Request) samplingFault(effortPath string) string {
	effort := r.Get(effortPath).Str
	switch {
	case r.is("gpt-5", "gpt-6", "o3") && effort != "none" && r.has("temperature", "top_p"):
		return "Unsupported parameter: this model takes no temperature or top_p"
	case r.is("gpt-4") && effort != "":
		return "Unsupported parameter: " + effortPath
	case r.is("gpt-5.", "gpt-6") && effort == "minimal":
		return "Unsupported value: " + effortPath + " does not support 'minimal' with this model"
	}
	return ""
}

func (r Request) chatFault() string {
	effort := r.Get("reasoning_effort").Str
	switch {
	case r.has("tools.0") && effort != "none" && (r.is("gpt-5.6", "gpt-6") || r.is("gpt-5.4", "gpt-5.5") && effort != ""):
		return "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. Use /v1/responses."
	case r.is("gpt-5", "gpt-6", "o3") && r.has("max_tokens"):
		return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
	case r.is("gpt-5", "gpt-6", "o3") && r.has("stop"):
		return "Unsupported parameter: 'stop'"
	case r.has("stream_options") && !r.Get("stream").Bool():
		return "stream_options is allowed only in a stream"
	case r.is("deepseek-") && r.forcesTool() && r.Get("thinking.type").Str != "disabled":
		return "Thinking mode does not support this tool_choice"
	}
	return ""
}

func (r Request) chatHistoryFault() string {
	var open []string // calls with no result yet
	for _, msg := range r.Get("messages").Array() {
		role := msg.Get("role").Str
		switch {
		case role == "tool" && (!slices.Contains(open, msg.Get("tool_call_id").Str) || msg.Get(`content.#(type!="text")`).Exists()):
			return "a tool message must answer a call, and hold only text"
		case role == "tool":
			open = slices.DeleteFunc(open, func(id string) bool { return id == msg.Get("tool_call_id").Str })
		case len(open) > 0:
			return "tool_calls must be followed by a tool message for each"
		case role == "assistant" && r.is("deepseek-") && r.has("tools.0") && msg.Get("reasoning_content").Str == "" && r.Get("thinking.type").Str != "disabled":
			return "The reasoning_content in the thinking mode must be passed back to the API."
		case role == "assistant" && r.is("gemini-3") && msg.Get("tool_calls.0").Exists() && !msg.Get("tool_calls.0.extra_content.google.thought_signature").Exists():
			return "Function call is missing a thought_signature"
		}
		for _, id := range msg.Get("tool_calls.#.id").Array() {
			if len(id.Str) > 40 {
				return "the id of a tool call has at most 40 characters"
			}
			open = append(open, id.Str)
		}
		for _, detail := range msg.Get(`reasoning_details.#(type=="reasoning.text")#`).Array() {
			if broken(detail.Get("signature").Str, detail.Get("text").Str) {
				return "Invalid `signature` in `thinking` block"
			}
		}
	}
	return ""
}

func (r Request) responsesFault() string {
	if r.has("messages", "seed", "stop", "max_tokens", "reasoning_effort", "response_format", "tools.#(function)") {
		return "Unknown parameter: it belongs to Chat Completions"
	}
	if r.is("gpt-4") && r.has(`include.#(=="reasoning.encrypted_content")`) {
		return "Encrypted content is not supported with this model."
	}
	reasoned := false
	for _, item := range r.Get("input").Array() {
		switch item.Get("type").Str {
		case "reasoning":
			if r.Get("store").Type == gjson.False && !strings.HasPrefix(item.Get("encrypted_content").Str, "sealed:") {
				return "Item not found. Items are not persisted when `store` is set to false."
			}
			reasoned = true
		case "function_call":
			if item.Get("id").Exists() && !reasoned {
				return "An item of type 'function_call' was provided without its required 'reasoning' item"
			}
			if !r.has(`input.#(type=="function_call_output")#|#(call_id==` + item.Get("call_id").Raw + ")") {
				return "No tool output found for function call"
			}
		case "function_call_output":
			reasoned = false
		}
	}
	return ""
}

func (r Request) messagesFault() string {
	thinking, budget := r.Get("thinking.type").Str, r.Get("thinking.budget_tokens").Int()
	thinks, newer := thinking == "enabled" || thinking == "adaptive", r.is("claude-opus-4-7", "claude-opus-5", "claude-sonnet-5")
	switch {
	case !r.has("max_tokens"), r.has("seed", "stop", "reasoning_effort"):
		return "max_tokens is required, and extra inputs are not permitted"
	case (newer || thinks) && r.has("temperature", "top_p"), r.has("temperature") && r.has("top_p"), r.Get("temperature").Num > 1:
		return "this temperature or top_p is not allowed"
	case newer && thinking == "enabled", r.is("claude-haiku-4") && (thinking == "adaptive" || r.has("output_config.effort")), r.is("claude-sonnet-5-5") && thinking == "disabled":
		return "this kind of thinking is not supported on this model"
	case thinking == "enabled" && (budget < 1024 || budget >= r.Get("max_tokens").Int()):
		return "budget_tokens must be at least 1024 and less than max_tokens"
	case r.forcesTool() && (thinking == "enabled" || r.is("claude-sonnet-5-5", "claude-opus-5-5")):
		return "tool_choice may not force tool use here"
	case r.has("output_config.format") && regexp.MustCompile(`"(minimum|maximum|minLength|maxLength)":\d`).MatchString(r.Get("output_config.format").Raw):
		return "output_config.format.schema: bounds are not supported"
	}
	return ""
}

func (r Request) messagesHistoryFault() string {
	messages := r.Get("messages").Array()
	for i, msg := range messages {
		for _, block := range msg.Get("content").Array() {
			switch block.Get("type").Str {
			case "text":
				if strings.TrimSpace(block.Get("text").Str) == "" {
					return "text content blocks must be non-empty"
				}
			case "thinking":
				if broken(block.Get("signature").Str, block.Get("thinking").Str) {
					return "Invalid `signature` in `thinking` block"
				}
			case "tool_use":
				if !isName(block.Get("id").Str) || !block.Get("input").IsObject() {
					return "tool_use.id must match ^[a-zA-Z0-9_-]+$, and its input must be an object"
				}
				if i+1 == len(messages) || !messages[i+1].Get("content.#(tool_use_id=="+block.Get("id").Raw+")").Exists() {
					return "each tool_use must have its tool_result in the next message"
				}
			}
		}
	}
	first := r.Get(`messages.#(role=="assistant").content`)
	if r.Get("thinking.type").Str == "enabled" && first.Get(`#(type=="tool_use")`).Exists() && !strings.HasSuffix(first.Get("0.type").Str, "thinking") {
		return "with thinking on, the assistant's turn must start with a thinking block"
	}
	return ""
}

// broken reports whether a signature is missing, or is this server's for another text.
func broken(signature, thinking string) bool {
	return signature == "" || strings.HasPrefix(signature, "sealed:") && signature != sealed(thinking)
}
