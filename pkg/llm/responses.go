package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/provider"
)

// completeResponses speaks OpenAI's Responses. The server stores nothing, so each request carries
// the whole conversation, with the model's reasoning in encrypted form.
func completeResponses(ctx context.Context, x *exchange, o *outgoing, text *textSink, got *result) error {
	if err := errors.Join(setList(x, "input", responsesInput(o)), setList(x, "tools", responsesTools(o))); err != nil {
		return err
	}
	service := responses.ResponseService{Options: openAIOptions(x, o.model)}
	stream := service.NewStreaming(ctx, responsesParams(o))
	defer stream.Close()
	if stream.Err() != nil {
		return stream.Err()
	}
	var items []gjson.Result
	var response gjson.Result
	err := x.pieces(func(e gjson.Result) (bool, error) {
		switch e.Get("type").Str {
		case "response.output_text.delta":
			return false, text.add(e.Get("delta").Str)
		case "response.output_item.done":
			items = append(items, e.Get("item"))
		case "response.completed", "response.incomplete":
			response = e.Get("response")
		case "": // not streamed
			if e.Get("output").IsArray() {
				response = e
			}
		}
		return response.Exists(), nil
	})
	if err != nil {
		return err
	}
	usage := response.Get("usage")
	got.tokens = provider.Tokens{Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int(),
		CacheRead: usage.Get("input_tokens_details.cached_tokens").Int(), CacheWrite: usage.Get("input_tokens_details.cache_write_tokens").Int()}
	got.bill(o, usage)
	if all := response.Get("output").Array(); len(all) > 0 {
		items = all
	}
	answer, refusal, status := readItems(items, got)
	if err := finished(cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str), text.Len() == 0 && len(got.Calls) == 0); err != nil {
		return err
	}
	switch {
	case refusal != "":
		return refused(refusal)
	// llama.cpp calls a reply complete although the limit cut it.
	case status == "incomplete", !o.model.ownHost && o.MaxTokens > 0 && got.tokens.Output >= o.MaxTokens:
		return truncated(false)
	case len(got.Calls) > 0:
		got.Echo = responsesEcho(o, items)
	}
	if len(items) == 0 || answer == text.String() {
		return nil
	}
	text.drop()
	return text.add(answer)
}

// readItems notes a reply's calls and searches, and returns what its messages say. status is that of the last item.
func readItems(items []gjson.Result, got *result) (answer, refusal, status string) {
	var texts []string
	for _, item := range items {
		status = item.Get("status").Str
		switch item.Get("type").Str {
		case "reasoning":
			got.reasoned += len(item.Raw)
		case "function_call":
			got.Calls = append(got.Calls, ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str,
				Arguments: cmp.Or(strings.TrimSpace(item.Get("arguments").String()), "{}")})
		case "web_search_call":
			action := item.Get("action")
			s := &search{query: cmp.Or(action.Get("query").Str, action.Get("queries").Raw, action.Get("url").Str)}
			s.add(action.Get("sources"))
			got.searches, texts = append(got.searches, s), nil                  // what came before only announced it
			if kind := action.Get("type").Str; kind == "search" || kind == "" { // to open a page is free
				got.tokens.Searches++
			}
		case "message":
			var text strings.Builder
			for _, part := range item.Get("content").Array() {
				text.WriteString(part.Get("text").Str)
				refusal += part.Get("refusal").Str
				got.cite(part.Get("annotations"))
			}
			if item.Get("phase").Str != "commentary" {
				texts = append(texts, text.String())
			}
		}
	}
	return strings.Join(texts, "\n\n"), refusal, status
}

// responsesEcho keeps a reply's items. Reasoning that is only an id cannot go back to a server that
// stored nothing, and neither can the ids that tie the other items to it.
func responsesEcho(o *outgoing, items []gjson.Result) *Echo {
	echo := o.echo()
	whole := slices.DeleteFunc(slices.Clone(items), func(item gjson.Result) bool {
		return item.Get("type").Str == "reasoning" && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists()
	})
	for _, item := range whole {
		kept := objectOf(item)
		if len(whole) < len(items) {
			kept = kept.without("id")
		}
		if item.Get("type").Str == "function_call" {
			call := ToolCall{Arguments: strings.TrimSpace(item.Get("arguments").String())}
			kept = kept.with("arguments", jsontext.Quote(string(call.object())))
		}
		echo.Parts = append(echo.Parts, kept.json())
	}
	return echo
}

func responsesParams(o *outgoing) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: o.model.Name, Store: openai.Bool(false), Temperature: optional(o.Temperature), TopP: optional(o.TopP),
		Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffort(o.Effort)}}
	if system := o.systemText(); system != "" {
		p.Instructions = openai.String(system)
	}
	if o.MaxTokens > 0 {
		p.MaxOutputTokens = openai.Int(o.MaxTokens)
	}
	if !o.has(provider.NoReasoning) && !o.conceded[noInclude] {
		p.Include = append(p.Include, responses.ResponseIncludableReasoningEncryptedContent)
	}
	if o.Search {
		p.MaxToolCalls = openai.Int(maxSearches)
	}
	if o.Search && !o.conceded[noInclude] {
		p.Include = append(p.Include, responses.ResponseIncludableWebSearchCallActionSources)
	}
	switch o.ToolChoice {
	case "":
	case ChooseRequired, ChooseNone:
		p.ToolChoice.OfToolChoiceMode = openai.Opt(responses.ToolChoiceOptions(o.ToolChoice))
	default:
		p.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: o.ToolChoice}
	}
	if o.Schema != nil {
		format := &responses.ResponseFormatTextJSONSchemaConfigParam{Name: "answer", Strict: openai.Bool(o.strict())}
		format.SetExtraFields(map[string]any{"schema": o.Schema}) // the SDK's own field is a map, which would lose the order
		p.Text.Format.OfJSONSchema = format
	}
	return p
}

type responsesTool struct {
	Type string `json:"type"`
	*ToolSpec
	// Strict is on unless it is said to be off, and would make every argument a required one.
	Strict *bool `json:"strict,omitempty"`
}

func responsesTools(o *outgoing) []responsesTool {
	tools := make([]responsesTool, len(o.Tools))
	for i := range o.Tools {
		tools[i] = responsesTool{"function", &o.Tools[i], new(false)}
	}
	if o.Search {
		tools = append(tools, responsesTool{Type: searchTool})
	}
	return tools
}

// inputItem is a message, a call or its result.
type inputItem struct {
	Type      string `json:"type"`
	Role      Role   `json:"role,omitempty"`
	Content   any    `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

func responsesInput(o *outgoing) (items []any) {
	for _, msg := range o.Messages {
		switch {
		case msg.Role == User:
			items = append(items, inputItem{Type: "message", Role: User, Content: responsesContent(msg)})
		case msg.Role == Tool:
			items = append(items, inputItem{Type: "function_call_output", CallID: msg.CallID, Output: responsesContent(msg)})
		case msg.Echo != nil:
			for _, part := range msg.Echo.Parts {
				items = append(items, part)
			}
		default:
			if msg.Text != "" {
				items = append(items, inputItem{Type: "message", Role: Assistant, Content: msg.Text})
			}
			for _, call := range msg.Calls {
				items = append(items, inputItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: string(call.object())})
			}
		}
	}
	return items
}

// responsesContent returns a text, or a list of parts if the message has attachments.
func responsesContent(msg Message) any {
	if len(msg.Attachments) == 0 {
		return msg.Text
	}
	var parts []inputPart
	for _, a := range msg.Attachments {
		if a.MediaType == PDF {
			parts = append(parts, inputPart{Type: "input_file", Filename: a.fileName(), FileData: a.dataURL()})
		} else {
			parts = append(parts, inputPart{Type: "input_image", ImageURL: a.dataURL(), Detail: "auto"})
		}
	}
	if msg.Text != "" {
		parts = append(parts, inputPart{Type: "input_text", Text: msg.Text})
	}
	return parts
}
