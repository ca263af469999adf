package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/provider"
)

// openAIOptions are all the options that a service gets. The SDK's NewClient would add keys and
// headers from the environment, whatever the address.
func openAIOptions(x *exchange, m Model) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(m.baseURL), option.WithHTTPClient(x.client()), option.WithMaxRetries(0)}
}

// completeChat speaks Chat Completions.
func completeChat(ctx context.Context, x *exchange, o *outgoing, text *textSink, got *result) error {
	if err := errors.Join(setList(x, "messages", chatMessages(o)), setList(x, "tools", chatTools(o))); err != nil {
		return err
	}
	service := openai.ChatCompletionService{Options: openAIOptions(x, o.model)}
	stream := service.NewStreaming(ctx, chatParams(o))
	defer stream.Close()
	if stream.Err() != nil {
		return stream.Err()
	}
	reply := chatReply{got: got}
	err := x.pieces(func(chunk gjson.Result) (bool, error) {
		countChat(o, chunk.Get("usage"), got)
		return false, text.add(reply.add(chunk.Get("choices.0")))
	})
	if err != nil {
		return err
	}
	if reply.refusal.Len() > 0 {
		return refused(reply.refusal.String())
	}
	if err := finished(reply.finish, text.Len() == 0 && len(reply.calls) == 0); err != nil {
		return err
	}
	for i, call := range reply.calls {
		if call.ID == "" || slices.ContainsFunc(got.Calls, func(c ToolCall) bool { return c.ID == call.ID }) {
			call.ID = callID(len(o.Messages), i)
		}
		call.Arguments = cmp.Or(strings.TrimSpace(call.arguments.String()), "{}")
		got.Calls = append(got.Calls, call.ToolCall)
	}
	if len(got.Calls) > 0 || o.wantsReasoning() && reply.reasoning.Len() > 0 {
		got.Echo = reply.echo(o)
	}
	return lostCall(reply.finish, got)
}

func (o *outgoing) wantsReasoning() bool {
	return (o.has(provider.WantsReasoning) || o.conceded[allReasoning]) && !o.conceded[noReasoning]
}

// chatReply gathers a stream. The SDK's accumulator goes by index alone and drops unknown fields,
// and compatible servers need both done otherwise.
type chatReply struct {
	got                *result
	finish             string
	refusal, reasoning strings.Builder
	field              string // as in Echo
	details            []*detail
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
	if !delta.Exists() {
		delta = choice.Get("message")
	}
	// Some gateways end every stream with "stop", even after another reason.
	if reason := choice.Get("finish_reason").Str; reason != "" && (r.finish == "" || finished(r.finish, false) == nil) {
		r.finish = reason
	}
	// OpenRouter may say "stop" where the provider behind it gave a reason that is worse.
	if native := choice.Get("native_finish_reason").Str; knownBad(native) {
		r.finish = native
	}
	r.refusal.WriteString(delta.Get("refusal").Str)
	thought := delta.Get("reasoning_content").Str
	if other := delta.Get("reasoning").Str; thought == "" && other != "" {
		thought, r.field = other, "reasoning"
	}
	r.reasoning.WriteString(thought)
	r.got.reasoned += len(thought)
	for _, piece := range delta.Get("reasoning_details").Array() {
		r.addDetail(piece)
	}
	for _, piece := range delta.Get("tool_calls").Array() {
		r.addCall(piece)
	}
	r.got.cite(delta.Get("annotations.#.url_citation"))
	content := delta.Get("content")
	if !content.IsArray() && !content.IsObject() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		switch part.Get("type").Str {
		case "text", "output_text", "":
			text.WriteString(cmp.Or(part.Get("text").Str, part.Get("text.value").Str, part.Str))
		case "refusal":
			r.refusal.WriteString(part.Get("refusal").Str)
		case "thinking", "reasoning":
			r.got.reasoned += len(part.Raw)
		}
	}
	return text.String()
}

// detail is a block of OpenRouter's reasoning_details. It comes in pieces, and its signature holds only for the whole.
type detail struct {
	members object
	field   string // the member that holds body
	body    strings.Builder
}

func (r *chatReply) addDetail(piece gjson.Result) {
	members := objectOf(piece)
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[piece.Get("type").Str]
	last := len(r.details) - 1
	if last < 0 || field == "" || r.details[last].field != field || r.details[last].members.get("signature").Str != "" ||
		piece.Get("index").Exists() && r.details[last].members.get("index").Raw != piece.Get("index").Raw {
		r.details = append(r.details, &detail{field: field})
		last++
	}
	d := r.details[last]
	d.body.WriteString(members.get(field).Str)
	for _, m := range members {
		if !d.members.get(m.key).Exists() || m.key != field && m.value.String() != "" {
			d.members = d.members.with(m.key, m.value.Raw)
		}
	}
}

func (r *chatReply) echo(o *outgoing) *Echo {
	echo := o.echo()
	for _, d := range r.details {
		if d.field != "" {
			d.members = d.members.with(d.field, jsontext.Quote(d.body.String()))
		}
		echo.Parts = append(echo.Parts, d.members.json())
	}
	if r.field == "" || echo.Parts == nil { // OpenRouter's reasoning only repeats its details
		echo.Reasoning, echo.Field = r.reasoning.String(), r.field
	}
	return echo
}

// addCall adds a piece to its call. A name with a new id starts a call even at a known index, because some
// servers send no index. So does a name after whole arguments, because some send no id either.
// A new id alone does not: some servers make one for each piece.
func (r *chatReply) addCall(piece gjson.Result) {
	index, id, name := max(piece.Get("index").Int(), 0), piece.Get("id").Str, piece.Get("function.name").Str
	var call *partialCall
	for _, known := range slices.Backward(r.calls) {
		if known.index == index && (id == "" || name == "" && known.Name != "" && !jsontext.Valid(known.arguments.String()) || known.ID == "" || known.ID == id) {
			call = known
			break
		}
	}
	arguments := piece.Get("function.arguments").String()
	if call == nil || id == "" && name != "" && arguments != "" && jsontext.Valid(call.arguments.String()) {
		call = &partialCall{index: index}
		r.calls = append(r.calls, call)
	}
	call.ID, call.Name = cmp.Or(call.ID, id), cmp.Or(call.Name, name)
	call.arguments.WriteString(arguments)
	if extra := piece.Get("extra_content"); extra.IsObject() {
		call.Extra = json.RawMessage(extra.Raw)
	}
}

// countChat overwrites: some servers repeat the totals so far in every chunk.
func countChat(o *outgoing, usage gjson.Result, got *result) {
	input, output := usage.Get("prompt_tokens").Int(), usage.Get("completion_tokens").Int()
	if input+output <= 0 {
		return
	}
	// Gemini leaves its thoughts out of completion_tokens, but not out of the total.
	got.tokens = provider.Tokens{Input: input, Output: max(output, usage.Get("total_tokens").Int()-input),
		CacheRead:  cmp.Or(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int()),
		CacheWrite: usage.Get("prompt_tokens_details.cache_write_tokens").Int(), Searches: usage.Get("server_tool_use.web_search_requests").Int()}
	got.bill(o, usage)
}

func (r *result) bill(o *outgoing, usage gjson.Result) {
	if cost := usage.Get("cost"); cost.Type == gjson.Number && o.has(provider.ReportsCost) {
		r.billed = new(cost.Num)
		if usage.Get("is_byok").Bool() { // the provider behind the gateway bills the user too
			*r.billed += usage.Get("cost_details.upstream_inference_cost").Num
		}
	}
}
