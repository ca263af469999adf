package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/provider"
)

// chatOptions are all the options that a service gets. The SDK's NewClient would add keys and
// headers from the environment, whatever the address.
func chatOptions(x *exchange, m Model) []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(m.baseURL), option.WithHTTPClient(x.client()), option.WithMaxRetries(0)}
	if m.key != "" {
		options = append(options, option.WithAPIKey(m.key))
	}
	return options
}

// completeChat speaks Chat Completions.
func completeChat(ctx context.Context, x *exchange, m Model, req *Request, text *textSink, got *result) error {
	service := openai.ChatCompletionService{Options: chatOptions(x, m)}
	var res *http.Response
	options := []option.RequestOption{option.WithResponseInto(&res)}
	if len(req.Tools) > 0 {
		options = append(options, option.WithJSONSet("tools", chatTools(req.Tools)))
	}
	stream := service.NewStreaming(ctx, chatParams(m, req), options...)
	defer stream.Close()
	if stream.Err() != nil {
		return stream.Err()
	}
	// The events are read raw: the SDK's own stream takes "error": null for an error, and waits on after [DONE].
	events := ssestream.NewDecoder(res)
	var reply chatReply
	for events.Next() {
		data := strings.TrimSpace(string(events.Event().Data))
		if data == "[DONE]" {
			break
		}
		chunk := gjson.Parse(data)
		if chunk.Get("error").Type != gjson.Null {
			return classify(0, nil, data)
		}
		if data != "" && !jsontext.Valid(data) {
			return &failure{remedy: tryAgain, text: "a piece of the stream is not JSON"}
		}
		countChat(m, chunk.Get("usage"), got)
		if err := text.add(reply.add(chunk.Get("choices.0"))); err != nil {
			return err
		}
	}
	switch {
	case events.Err() != nil:
		return events.Err()
	case reply.finish == "":
		return endedEarly()
	case slices.Contains([]string{"length", "max_tokens", "model_length", "model_context_window_exceeded"}, reply.finish):
		return truncated(text.Len() == 0 && len(reply.calls) == 0)
	case reply.finish == "content_filter" || reply.finish == "sensitive" || reply.refusal.Len() > 0:
		return refused(cmp.Or(reply.refusal.String(), "the provider's content filter stopped it"))
	case slices.Contains([]string{"error", "abort", "network_error", "insufficient_system_resource"}, reply.finish):
		return &failure{remedy: tryAgain, text: "the provider broke the reply off: " + reply.finish}
	}
	for i, call := range reply.calls {
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(req.Messages), i))
		call.Arguments = cmp.Or(strings.TrimSpace(call.arguments.String()), "{}")
		got.Calls = append(got.Calls, call.ToolCall)
	}
	if len(got.Calls) > 0 {
		got.Echo = &Echo{Model: m.String(), Reasoning: reply.reasoning.String(), Parts: reply.details}
	}
	return nil
}

// chatReply gathers a stream. The SDK's accumulator goes by index alone and drops unknown fields,
// and compatible servers need both done otherwise.
type chatReply struct {
	finish             string
	refusal, reasoning strings.Builder
	details            []json.RawMessage
	calls              []*partialCall
}

type partialCall struct {
	ToolCall
	index     int64
	arguments strings.Builder
}

// add takes in a chunk's choice, and returns the text that it adds to the reply.
func (r *chatReply) add(choice gjson.Result) string {
	delta := choice.Get("delta")
	r.finish = cmp.Or(choice.Get("finish_reason").Str, r.finish)
	r.refusal.WriteString(delta.Get("refusal").Str)
	r.reasoning.WriteString(delta.Get("reasoning_content").Str)
	for _, detail := range delta.Get("reasoning_details").Array() {
		r.details = append(r.details, json.RawMessage(detail.Raw))
	}
	for _, piece := range delta.Get("tool_calls").Array() {
		id := piece.Get("id").Str
		call := r.callFor(max(piece.Get("index").Int(), 0), id)
		call.ID, call.Name = cmp.Or(call.ID, id), cmp.Or(call.Name, piece.Get("function.name").Str)
		call.arguments.WriteString(piece.Get("function.arguments").String())
		if extra := piece.Get("extra_content"); extra.IsObject() {
			call.Extra = json.RawMessage(extra.Raw)
		}
	}
	return delta.Get("content").Str
}

// countChat overwrites: some servers repeat the totals so far in every chunk.
func countChat(m Model, usage gjson.Result, got *result) {
	input, output := usage.Get("prompt_tokens").Int(), usage.Get("completion_tokens").Int()
	if input+output <= 0 {
		return
	}
	// Gemini leaves its thoughts out of completion_tokens, but not out of the total.
	got.tokens = provider.Tokens{Input: input, Output: max(output, usage.Get("total_tokens").Int()-input),
		CacheRead: usage.Get("prompt_tokens_details.cached_tokens").Int(), CacheWrite: usage.Get("prompt_tokens_details.cache_write_tokens").Int()}
	if cost := usage.Get("cost"); cost.Type == gjson.Number && m.Provider.ID == provider.OpenRouter {
		got.billed = new(cost.Num)
	}
}

// callFor finds the call that a piece belongs to. A new id starts a call even at a known index,
// because some servers send no index.
func (r *chatReply) callFor(index int64, id string) *partialCall {
	for i := len(r.calls) - 1; i >= 0; i-- {
		if call := r.calls[i]; call.index == index && (id == "" || call.ID == "" || call.ID == id) {
			return call
		}
	}
	r.calls = append(r.calls, &partialCall{index: index})
	return r.calls[len(r.calls)-1]
}

func chatParams(m Model, req *Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: m.Name, StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)}}
	if system := strings.TrimSpace(req.System + "\n\n" + req.Situation); system != "" {
		p.Messages = append(p.Messages, openai.SystemMessage(system))
	}
	for _, msg := range req.Messages {
		p.Messages = append(p.Messages, chatMessage(m, msg))
	}
	switch req.ToolChoice {
	case "":
	case ChooseAuto, ChooseRequired, ChooseNone:
		p.ToolChoice.OfAuto = openai.String(req.ToolChoice)
	default:
		p.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: req.ToolChoice})
	}
	if req.Temperature != nil {
		p.Temperature = openai.Float(*req.Temperature)
	}
	if req.MaxTokens > 0 && m.Provider.CompletionTokens {
		p.MaxCompletionTokens = openai.Int(req.MaxTokens)
	} else if req.MaxTokens > 0 {
		p.MaxTokens = openai.Int(req.MaxTokens)
	}
	if req.Schema != nil {
		p.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: "answer", Schema: req.Schema, Strict: openai.Bool(closed(req.Schema, true))}}
	}
	// Anthropic's models cache only when asked, whoever serves them.
	if m.Provider.ID == provider.OpenRouter && strings.HasPrefix(m.Name, "anthropic/") && len(req.Messages) > 1 {
		p.SetExtraFields(map[string]any{"cache_control": json.RawMessage(`{"type":"ephemeral"}`)})
	}
	return p
}

// chatTool stands in for the SDK's type, which encodes a schema again at each level above it: with
// a preset's tools, that was a quarter of the cost of a call.
type chatTool struct {
	Type     string   `json:"type"`
	Function ToolSpec `json:"function"`
}

func chatTools(specs []ToolSpec) []chatTool {
	tools := make([]chatTool, len(specs))
	for i, spec := range specs {
		tools[i] = chatTool{"function", spec}
	}
	return tools
}

func chatMessage(m Model, msg Message) openai.ChatCompletionMessageParamUnion {
	switch msg.Role {
	case User:
		return openai.UserMessage(msg.Text)
	case Tool:
		return openai.ToolMessage(msg.Text, msg.CallID)
	}
	var out openai.ChatCompletionAssistantMessageParam
	if msg.Text != "" || len(msg.Calls) == 0 {
		out.Content.OfString = param.NewOpt(msg.Text)
	}
	echo := msg.echoFor(m)
	for _, call := range msg.Calls {
		sent := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.object())}}
		if echo.Model != "" && call.Extra != nil {
			sent.SetExtraFields(map[string]any{"extra_content": call.Extra})
		} else if echo.Model == "" && m.Provider.ID == provider.Google {
			sent.SetExtraFields(map[string]any{"extra_content": json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)})
		}
		out.ToolCalls = append(out.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: sent})
	}
	extra := map[string]any{}
	if echo.Reasoning != "" {
		extra["reasoning_content"] = echo.Reasoning
	}
	if echo.Parts != nil {
		extra["reasoning_details"] = echo.Parts
	}
	out.SetExtraFields(extra)
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &out}
}

// object returns the arguments to send back. Servers refuse a history with broken ones.
func (c ToolCall) object() json.RawMessage {
	if raw := json.RawMessage(c.Arguments); strings.HasPrefix(c.Arguments, "{") && json.Valid(raw) {
		return raw
	}
	return json.RawMessage("{}")
}
