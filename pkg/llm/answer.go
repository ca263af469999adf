package llm

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/provider"
)

// finished returns an error unless a finish reason, of any wire, is known to end a whole reply.
func finished(reason string, empty bool) error {
	switch strings.ToLower(reason) {
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed", "tool_calls", "tool_call", "tool_use", "function_call":
		return nil
	case "":
		return endedEarly()
	case "length", "max_tokens", "max_output_tokens":
		return truncated(empty)
	case "model_length", "model_context_window_exceeded":
		return &failure{remedy: sendLess, text: "the reply was cut off because the model's context window is full; send less"}
	case "refusal", "content_filter", "content_filtered", "sensitive", "safety", "recitation", "blocklist", "prohibited_content", "spii", "guardrail_intervened":
		return refused("the provider's content filter stopped it (" + reason + ")")
	case "error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call":
		return &failure{remedy: tryAgain, text: "the provider broke the reply off: " + reason}
	}
	return &failure{unknown: true, text: fmt.Sprintf("the reply ended for the reason %.100q, which does not say that it is whole", reason)}
}

// knownBad reports whether a finish reason is known to end a reply that is not whole.
func knownBad(reason string) bool {
	f, failed := errors.AsType[*failure](finished(reason, false))
	return reason != "" && failed && !f.unknown
}

func endedEarly() *failure {
	return &failure{remedy: tryAgain, text: "the stream closed before the reply was complete"}
}

// lostCall is a reply that says that it calls a tool, and holds no call.
func lostCall(reason string, got *result) error {
	if reason = strings.ToLower(reason); len(got.Calls) == 0 && (strings.HasPrefix(reason, "tool_") || reason == "function_call") {
		return &failure{remedy: tryAgain, text: "the reply ended in a tool call that the server did not send"}
	}
	return nil
}

// correction returns what to tell a model whose reply is no answer, and the fault in it for people.
func (o *outgoing) correction(reply Message) (told, fault string) {
	switch {
	case o.mustCall != "" && !slices.ContainsFunc(reply.Calls, func(c ToolCall) bool { return o.mustCall == ChooseRequired || c.Name == o.mustCall }):
		return o.demand(), "the model did not call the tool that tool_choice demands, and this server cannot force it to"
	case len(reply.Calls) > 0 || !callInText(reply.Text, o.Tools):
		return "", ""
	case o.ToolChoice == ChooseNone:
		return "No tool can be called now. Give your answer.", "the model wrote a tool call where it had to answer"
	}
	return "You wrote a tool call as text, so no tool was run. Make the call through the tool interface, or give your answer.",
		"the model wrote a tool call as text, so no tool was run; check that the server parses this model's tool calls"
}

// demand puts mustCall in words.
func (o *outgoing) demand() string {
	if o.mustCall == ChooseRequired {
		return "Call one of your tools now, before you answer."
	}
	return "Call the tool " + o.mustCall + " now, before you answer."
}

// callInText reports whether text holds a call of one of the tools, in the markup of some model's
// template, that the server did not parse. Such a call is never run: it may be a quotation.
func callInText(text string, tools []ToolSpec) bool {
	if len(tools) == 0 {
		return false
	}
	named := func(text string) bool {
		return slices.ContainsFunc(tools, func(t ToolSpec) bool { return strings.Contains(text, t.Name) })
	}
	whole := strings.TrimSpace(jsontext.Unfence(text))
	for _, mark := range [...]string{"<tool_call", "<function=", "<function_call", "<invoke name=", ":invoke name=", "<minimax:tool_call", "<tool_use>", "[TOOL_CALLS]", "[TOOL_REQUEST]",
		"<|python_tag|>", "<|tool_call", "<｜tool▁call", "<｜DSML｜", "to=functions.", "```tool_code", "```tool_call",
		":function_call name=", "<start_function_call>", "<|action_start|>", "<TOOLCALL>", "[Tool call:", `"recipient_name"`} {
		before, after, found := strings.Cut(text, mark)
		if found && named(after) && (!inCode(before) || strings.HasPrefix(whole, mark)) {
			return true
		}
	}
	if slices.ContainsFunc(tools, func(t ToolSpec) bool { return bareCall(whole, t.Name) }) {
		return true
	}
	// A call as bare JSON counts where it ends the reply, also before a closing tag whose opening is lost.
	end := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text), "</tool_call>"), "</tools>")
	end = strings.TrimRight(end, "` \r\n")
	for candidate := range jsontext.Candidates(text) {
		call := gjson.Parse(candidate).Get("[@this]|@flatten|0")
		for _, wrapper := range [...]string{"tool_calls.0", "function"} {
			if call.Get(wrapper).IsObject() {
				call = call.Get(wrapper)
			}
		}
		name := cmp.Or(call.Get("name").Str, call.Get("tool").Str, call.Get("tool_name").Str, call.Get("function").Str, call.Get("action").Str)
		arguments := call.Get("[arguments,parameters,input,args,params,action_input].0").Exists()
		if arguments && !call.Get("description").Exists() && strings.HasSuffix(end, candidate) && slices.ContainsFunc(tools, func(t ToolSpec) bool { return t.Name == name }) {
			return true
		}
	}
	return false
}

// bareCall reports whether text is a call of one tool that has only the tool's name for markup.
func bareCall(text, name string) bool {
	arguments, named := strings.CutPrefix(strings.TrimPrefix(strings.Trim(text, "[]"), "call:"), name)
	enclosed := func(open, end string) bool {
		return strings.HasPrefix(arguments, open) && strings.HasSuffix(arguments, end)
	}
	before, _, tagged := strings.Cut(text, "<"+name+">")
	return named && (enclosed("(", ")") || enclosed("{", "}")) ||
		tagged && !inCode(before) && strings.HasSuffix(text, "</"+name+">") ||
		strings.Contains(text, "Action: "+name+"\nAction Input:") && !strings.Contains(text, "Final Answer:")
}

// cutPrompt returns an error if the server counted fewer tokens than the prompt can have. Ollama
// drops what does not fit its window, and only the count shows it.
func (o *outgoing) cutPrompt(read int64) error {
	// No window is as small as leastWindow, and a count below leastCount is no count at all.
	const leastWindow, leastCount = 1024, 32
	// Under another name, such a server is known by a count that is a window, or half of one, give or take a few tokens.
	window := !o.model.ownHost && read+8 >= leastWindow && bits.OnesCount64(uint64(read+8)/16) == 1
	if read < leastCount || !window && !o.has(provider.CutsPrompts) {
		return nil
	}
	least := leastTokens(o.systemText())
	for _, msg := range o.Messages {
		least += leastTokens(msg.Text)
	}
	if least <= max(read, leastWindow) {
		return nil
	}
	return &failure{text: fmt.Sprintf("the server cut the prompt to fit its context window: it read %d of about %d tokens; raise the window "+
		"(for Ollama, OLLAMA_CONTEXT_LENGTH where the server starts, or the model's num_ctx), or send less", read, max(o.size(), least))}
}

// leastTokens is a count that no tokenizer gets below: nearly a token for each word, and one for
// every few characters of a script that has no spaces.
func leastTokens(text string) int64 {
	const longestWord, charactersInToken = 12, 3
	words, unspaced, run := int64(0), int64(0), 0
	for _, r := range text {
		switch {
		case r >= 0x2E80 && unicode.IsLetter(r):
			unspaced++
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '\'':
			if run%longestWord == 0 {
				words++
			}
			run++
		default:
			run = 0
		}
	}
	return words*9/10 + unspaced/charactersInToken
}
