package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/tidwall/gjson"

	"braidrun/pkg/llm/provider"
)

// messagesVersion is the version of the API that this file speaks. The SDK's own is newer and has
// no temperature.
const messagesVersion = "2023-06-01"

// completeMessages speaks Anthropic's Messages.
func completeMessages(ctx context.Context, x *exchange, m Model, req *Request, text *textSink, got *result) error {
	// A bare service, unlike the SDK's client, takes nothing from the environment or the disk.
	service := anthropic.MessageService{Options: []option.RequestOption{option.WithBaseURL(strings.TrimSuffix(m.baseURL, "/v1")),
		option.WithHTTPClient(x.client()), option.WithMaxRetries(0), option.WithHeader("Anthropic-Version", messagesVersion)}}
	if m.key != "" {
		service.Options = append(service.Options, option.WithHeader("X-Api-Key", m.key))
	}
	stream := service.NewStreaming(ctx, messagesParams(m, req))
	defer stream.Close()
	var reply messagesReply
	for !reply.ended && stream.Next() {
		piece := reply.add(gjson.Parse(stream.Current().RawJSON()))
		got.tokens = reply.tokens
		got.tokens.Input += got.tokens.CacheRead + got.tokens.CacheWrite // this wire counts them apart
		if err := text.add(piece); err != nil {
			return err
		}
	}
	if inStream, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return classify(0, nil, inStream.RawJSON())
	}
	switch {
	case stream.Err() != nil:
		return stream.Err()
	case !reply.ended:
		return endedEarly()
	case reply.stop == "max_tokens":
		return truncated(text.Len() == 0)
	case reply.stop == "model_context_window_exceeded":
		return &failure{remedy: sendLess, text: "the reply was cut off because the model's context window is full; send less"}
	case reply.stop == "refusal":
		return refused(reply.why)
	}
	got.Unfinished = reply.stop == "pause_turn"
	return reply.finish(m, got)
}

// messagesReply gathers a stream, keeping each block as it came so that it can be sent back.
type messagesReply struct {
	blocks    []*block
	tokens    provider.Tokens
	stop, why string
	ended     bool
}

type block struct {
	index           int64
	start           gjson.Result
	body, signature strings.Builder
}

// add takes in an event, and returns the text that it adds to the reply.
func (r *messagesReply) add(e gjson.Result) string {
	switch e.Get("type").Str {
	case "message_start":
		r.count(e.Get("message.usage"))
	case "message_delta":
		r.count(e.Get("usage"))
		r.stop, r.why = cmp.Or(e.Get("delta.stop_reason").Str, r.stop), e.Get("delta.stop_details.explanation").Str
	case "message_stop":
		r.ended = true
	case "content_block_start":
		r.blocks = append(r.blocks, &block{index: e.Get("index").Int(), start: e.Get("content_block")})
		return r.blocks[len(r.blocks)-1].extend(e.Get("content_block"))
	case "content_block_delta":
		for _, b := range r.blocks {
			if b.index == e.Get("index").Int() {
				return b.extend(e.Get("delta"))
			}
		}
	}
	return ""
}

func (b *block) extend(piece gjson.Result) string {
	text := piece.Get("text").Str
	b.body.WriteString(cmp.Or(text, piece.Get("thinking").Str, piece.Get("partial_json").Str))
	b.signature.WriteString(piece.Get("signature").Str)
	return text
}

// count overwrites: the stream's figures are totals so far.
func (r *messagesReply) count(usage gjson.Result) {
	set := func(n *int64, name string) {
		if value := usage.Get(name); value.Type == gjson.Number {
			*n = value.Int()
		}
	}
	set(&r.tokens.Input, "input_tokens")
	set(&r.tokens.Output, "output_tokens")
	set(&r.tokens.CacheRead, "cache_read_input_tokens")
	set(&r.tokens.CacheWrite, "cache_creation_input_tokens")
}

func (r *messagesReply) finish(m Model, got *result) error {
	echo := &Echo{Model: m.String()}
	for _, b := range r.blocks {
		var part any = json.RawMessage(b.start.Raw)
		switch b.start.Get("type").Str {
		case "text":
			if strings.TrimSpace(b.body.String()) == "" {
				continue // the API sends such blocks, but refuses them
			}
			part = anthropic.NewTextBlock(b.body.String())
		case "thinking":
			part = anthropic.NewThinkingBlock(b.signature.String(), b.body.String())
		case "tool_use":
			call := ToolCall{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str,
				Arguments: cmp.Or(strings.TrimSpace(b.body.String()), b.start.Get("input").Raw, "{}")}
			got.Calls = append(got.Calls, call)
			part = anthropic.NewToolUseBlock(call.ID, call.object(), call.Name)
		}
		raw, err := json.Marshal(part)
		if err != nil {
			return err
		}
		echo.Parts = append(echo.Parts, raw)
	}
	if len(got.Calls) > 0 || got.Unfinished {
		got.Echo = echo
	}
	return nil
}

func messagesParams(m Model, req *Request) anthropic.MessageNewParams {
	p := anthropic.MessageNewParams{Model: m.Name, MaxTokens: cmp.Or(req.MaxTokens, provider.ReplyLimit(m.Name))}
	for _, tool := range req.Tools {
		p.Tools = append(p.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{Name: tool.Name,
			Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema)}})
	}
	// Writing to the cache costs extra, so only what will be sent again is marked: the tools and
	// the system prompt, which every item shares, and a conversation that is under way.
	if req.System != "" {
		p.System = []anthropic.TextBlockParam{{Text: req.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	if req.Situation != "" {
		p.System = append(p.System, anthropic.TextBlockParam{Text: req.Situation})
	}
	if len(req.Messages) > 1 {
		p.CacheControl = anthropic.NewCacheControlEphemeralParam()
	}
	for _, msg := range req.Messages {
		switch blocks, last := messageBlocks(m, msg), len(p.Messages)-1; {
		case len(blocks) == 0:
		case msg.Role == Assistant:
			p.Messages = append(p.Messages, anthropic.NewAssistantMessage(blocks...))
		case last >= 0 && p.Messages[last].OfUser != nil: // the results of one round of calls must share a message
			p.Messages[last].OfUser.Content = append(p.Messages[last].OfUser.Content, blocks...)
		default:
			p.Messages = append(p.Messages, anthropic.NewUserMessage(blocks...))
		}
	}
	switch req.ToolChoice {
	case "", ChooseAuto:
	case ChooseRequired:
		p.ToolChoice.OfAny = &anthropic.ToolChoiceAnyParam{}
	case ChooseNone:
		p.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	default:
		p.ToolChoice = anthropic.ToolChoiceParamOfTool(req.ToolChoice)
	}
	extra := map[string]any{}
	if req.Temperature != nil {
		extra["temperature"] = *req.Temperature
	}
	if req.Schema != nil {
		extra["output_config"] = json.RawMessage(`{"format":{"type":"json_schema","schema":` + string(req.Schema) + `}}`)
	}
	p.SetExtraFields(extra)
	return p
}

func messageBlocks(m Model, msg Message) (blocks []anthropic.ContentBlockParamUnion) {
	if msg.Role == Tool {
		return append(blocks, anthropic.NewToolResultBlock(msg.CallID, msg.Text, msg.Failed))
	}
	for _, part := range msg.echoFor(m).Parts {
		blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](part))
	}
	if blocks != nil {
		return blocks
	}
	if msg.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(msg.Text))
	}
	for _, call := range msg.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, call.object(), call.Name))
	}
	return blocks
}
