package llm

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
)

// messagesVersion is the version of the API that this file speaks. The SDK's own is newer and has
// no temperature.
const messagesVersion = "2023-06-01"

// completeMessages speaks Anthropic's Messages.
func completeMessages(ctx context.Context, x *exchange, o *outgoing, text *textSink, got *result) error {
	if err := errors.Join(setList(x, "messages", messagesTurns(o)), setList(x, "tools", messagesTools(o))); err != nil {
		return err
	}
	// A bare service, unlike the SDK's client, takes nothing from the environment or the disk.
	service := anthropic.MessageService{Options: []option.RequestOption{option.WithBaseURL(strings.TrimSuffix(o.model.baseURL, "/v1")),
		option.WithHTTPClient(x.client()), option.WithMaxRetries(0), option.WithHeader("Anthropic-Version", messagesVersion)}}
	stream := service.NewStreaming(ctx, messagesParams(o))
	defer stream.Close()
	if stream.Err() != nil {
		return stream.Err()
	}
	reply := messagesReply{text: text, got: got}
	err := x.pieces(reply.add)
	reply.noteSearches()
	if reply.stop == "" { // the count comes at the end, and what was written is paid for without it
		got.tokens.Output = max(got.tokens.Output, tokensIn(text.Len()+got.reasoned))
	}
	switch {
	case err != nil:
		return err
	case !reply.ended:
		return endedEarly()
	case reply.stop == "refusal":
		return refused(reply.why)
	case reply.stop == "pause_turn":
		got.Unfinished = true
	default:
		if err := finished(reply.stop, text.Len() == 0); err != nil {
			return err
		}
	}
	echo := o.echo()
	for _, b := range reply.blocks {
		if b.kind() == "tool_use" {
			got.Calls = append(got.Calls, b.call())
		}
		if b.kind() != "text" || strings.TrimSpace(b.body.String()) != "" { // the API sends blank texts, but refuses them
			echo.Parts = append(echo.Parts, b.whole().json())
		}
	}
	if len(got.Calls) > 0 || got.Unfinished {
		got.Echo = echo
	}
	return lostCall(reply.stop, got)
}

// messagesReply gathers a stream, keeping each block as it came so that it can be sent back.
type messagesReply struct {
	text      *textSink
	got       *result
	blocks    []*block
	usage     object
	stop, why string
	ended     bool
}

type block struct {
	index           int64
	start           gjson.Result
	body, signature strings.Builder
	citations       []string
}

// add takes in an event, or a whole message that was not streamed.
func (r *messagesReply) add(e gjson.Result) (last bool, err error) {
	switch e.Get("type").Str {
	case "message_start":
		r.count(e.Get("message.usage"))
	case "message_delta":
		r.count(e.Get("usage"))
		r.stop, r.why = cmp.Or(e.Get("delta.stop_reason").Str, r.stop), e.Get("delta.stop_details.explanation").Str
	case "message_stop":
		r.ended = true
	case "content_block_start":
		err = r.begin(e.Get("index").Int(), e.Get("content_block"))
	case "content_block_delta":
		for _, b := range r.blocks {
			if b.index == e.Get("index").Int() {
				return false, r.extend(b, e.Get("delta"))
			}
		}
	case "message":
		r.count(e.Get("usage"))
		r.stop, r.why, r.ended = e.Get("stop_reason").Str, e.Get("stop_details.explanation").Str, true
		for i, content := range e.Get("content").Array() {
			err = cmp.Or(err, r.begin(int64(i), content))
		}
	}
	return r.ended, err
}

func (r *messagesReply) begin(index int64, start gjson.Result) error {
	b := &block{index: index, start: start}
	r.blocks = append(r.blocks, b)
	if b.kind() == "web_search_tool_result" {
		r.text.drop() // what came before only announced the search
	}
	return r.extend(b, start)
}

func (r *messagesReply) extend(b *block, piece gjson.Result) error {
	text, thought := piece.Get("text").Str, piece.Get("thinking").Str
	b.body.WriteString(cmp.Or(text, thought, piece.Get("partial_json").Str))
	b.signature.WriteString(piece.Get("signature").Str)
	if citation := piece.Get("citation"); citation.IsObject() {
		b.citations = append(b.citations, citation.Raw)
	}
	r.got.reasoned += len(thought)
	return r.text.add(text)
}

// count overwrites: the stream's figures are totals so far.
func (r *messagesReply) count(usage gjson.Result) {
	for _, m := range objectOf(usage) {
		if m.value.Type != gjson.Null {
			r.usage = r.usage.with(m.key, m.value.Raw)
		}
	}
	t := &r.got.tokens
	t.CacheRead, t.CacheWrite = r.usage.get("cache_read_input_tokens").Int(), r.usage.get("cache_creation_input_tokens").Int()
	t.Input = r.usage.get("input_tokens").Int() + t.CacheRead + t.CacheWrite // this wire counts them apart
	t.Output, t.Searches = r.usage.get("output_tokens").Int(), r.usage.get("server_tool_use").Get("web_search_requests").Int()
}

func (r *messagesReply) noteSearches() {
	queries := map[string]string{}
	for _, b := range r.blocks {
		switch b.kind() {
		case "server_tool_use":
			queries[b.call().ID] = gjson.Get(b.call().Arguments, "query").Str
		case "web_search_tool_result":
			s := &search{query: queries[b.start.Get("tool_use_id").Str], fault: b.start.Get("content.error_code").Str}
			s.add(b.start.Get("content"))
			r.got.searches = append(r.got.searches, s)
		}
	}
}

func (b *block) kind() string { return b.start.Get("type").Str }

func (b *block) call() ToolCall {
	return ToolCall{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str,
		Arguments: cmp.Or(strings.TrimSpace(b.body.String()), b.start.Get("input").Raw, "{}")}
}

// whole returns the block as it would have come in one piece.
func (b *block) whole() object {
	start := objectOf(b.start)
	switch b.kind() {
	case "text":
		start = start.with("text", jsontext.Quote(b.body.String()))
		if b.citations != nil {
			return start.with("citations", jsontext.Array(b.citations))
		}
		if !start.get("citations").Get("0").Exists() {
			return start.without("citations")
		}
	case "thinking":
		return start.with("thinking", jsontext.Quote(b.body.String())).with("signature", jsontext.Quote(b.signature.String()))
	case "tool_use", "server_tool_use":
		return start.with("input", string(b.call().object()))
	}
	return start
}
