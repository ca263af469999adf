package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"braidrun/pkg/llm/provider"
)

func optional[T comparable](value *T) param.Opt[T] {
	if value == nil {
		return param.Opt[T]{}
	}
	return param.NewOpt(*value)
}

// chatParams leaves the messages and the tools to setList.
func chatParams(o *outgoing) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: o.model.Name, Messages: []openai.ChatCompletionMessageParamUnion{},
		Temperature: optional(o.Temperature), TopP: optional(o.TopP), Seed: optional(o.Seed)}
	p.Stop.OfStringArray = o.Stop
	if !o.conceded[noStreamOptions] {
		p.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	switch o.ToolChoice {
	case "":
	case ChooseRequired, ChooseNone:
		p.ToolChoice.OfAuto = openai.String(o.ToolChoice)
	default:
		p.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: o.ToolChoice})
	}
	if o.MaxTokens > 0 && o.takesCompletionTokens() != o.conceded[otherLimitName] {
		p.MaxCompletionTokens = openai.Int(o.MaxTokens)
	} else if o.MaxTokens > 0 {
		p.MaxTokens = openai.Int(o.MaxTokens)
	}
	if o.Schema != nil {
		p.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: "answer", Schema: o.Schema, Strict: openai.Bool(o.strict())}}
	}
	extra := chatEffort(o)
	if o.caches() && len(o.Messages) > 1 {
		extra["cache_control"] = json.RawMessage(`{"type":"ephemeral"}`)
	}
	p.SetExtraFields(extra)
	return p
}

// takesCompletionTokens says which name the limit on a reply has. Many servers that stand in for
// OpenAI pass over its newer name in silence, while those that want it refuse the older one.
func (o *outgoing) takesCompletionTokens() bool {
	p := o.model.Provider
	standsIn := p.ID == provider.OpenAI && !o.model.ownHost && provider.Maker(o.model.Name) != p
	return o.has(provider.CompletionTokens) && !standsIn
}

func (o *outgoing) strict() bool { return closed(parseObject(string(o.Schema)), true) }

// chatEffort returns the fields that carry the reasoning effort.
func chatEffort(o *outgoing) map[string]any {
	fields := map[string]any{}
	switch form := o.model.Provider.Effort; {
	case o.Effort == "":
	case form == provider.EffortObject:
		fields["reasoning"] = map[string]string{"effort": o.Effort}
	case form == provider.EffortThinking && !o.thinks():
		fields["thinking"] = map[string]string{"type": "disabled"}
	case form == provider.EffortEnable && !o.thinks():
		fields["enable_thinking"] = false
	case form == provider.EffortEnable:
		fields["enable_thinking"], fields["reasoning_effort"] = true, o.Effort
	default:
		fields["reasoning_effort"] = o.Effort
	}
	return fields
}

type chatTool struct {
	Type       string         `json:"type"`
	Function   *ToolSpec      `json:"function,omitempty"`
	Parameters map[string]int `json:"parameters,omitempty"`
}

func chatTools(o *outgoing) []chatTool {
	tools := make([]chatTool, len(o.Tools))
	for i := range o.Tools {
		tools[i] = chatTool{Type: "function", Function: &o.Tools[i]}
	}
	if o.Search {
		tools = append(tools, chatTool{Type: "openrouter:" + searchTool, Parameters: map[string]int{"max_uses": maxSearches}})
	}
	return tools
}

type chatMessage struct {
	Content          any               `json:"content,omitempty"` // a text, or a list of chatPart
	CallID           string            `json:"tool_call_id,omitempty"`
	Calls            []chatCall        `json:"tool_calls,omitempty"`
	Role             Role              `json:"role"`
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	Details          []json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Function struct {
		Arguments string `json:"arguments"`
		Name      string `json:"name"`
	} `json:"function"`
	Type  string          `json:"type"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file,omitzero"`
}

func chatMessages(o *outgoing) (all []chatMessage) {
	if system := o.systemText(); system != "" {
		all = append(all, chatMessage{Role: "system", Content: system})
	}
	// What the user says waits here for the next reply: some templates refuse two such messages in a
	// row, and none may come between the results of one round. Only the user can show an image.
	var said []string
	var shown []Attachment
	flush := func() {
		if said != nil {
			all = append(all, chatMessage{Role: User, Content: chatContent(o, strings.Join(said, "\n\n"), shown)})
		}
		said, shown = nil, nil
	}
	for _, msg := range o.Messages {
		switch msg.Role {
		case User:
			said = append(said, msg.Text)
		case Tool:
			all = append(all, chatMessage{Role: Tool, Content: msg.Text, CallID: msg.CallID})
			if len(msg.Attachments) > 0 {
				said = append(said, "Attached is what the tool call "+msg.CallID+" gave.")
			}
		case Assistant:
			flush()
			all = append(all, chatAssistantMessage(o, msg))
		}
		shown = append(shown, msg.Attachments...)
	}
	flush()
	return all
}

func chatContent(o *outgoing, text string, attachments []Attachment) any {
	if len(attachments) == 0 {
		return text
	}
	parts := make([]chatPart, len(attachments))
	for i, a := range attachments {
		if part := &parts[i]; a.MediaType == PDF && !o.has(provider.PDFAsImage) {
			part.Type, part.File.Name, part.File.Data = "file", a.fileName(), a.dataURL()
		} else {
			part.Type, part.Image.URL = "image_url", a.dataURL()
		}
	}
	if text != "" {
		parts = append(parts, chatPart{Type: "text", Text: text})
	}
	return parts
}

func chatAssistantMessage(o *outgoing, msg Message) chatMessage {
	out := chatMessage{Role: Assistant}
	if msg.Text != "" || len(msg.Calls) == 0 {
		out.Content = msg.Text
	}
	for _, call := range msg.Calls {
		sent := chatCall{ID: call.ID, Type: "function", Extra: call.Extra}
		sent.Function.Name, sent.Function.Arguments = call.Name, string(call.object())
		if msg.Echo == nil && o.has(provider.WantsSignature) {
			sent.Extra = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		}
		out.Calls = append(out.Calls, sent)
	}
	switch echo := msg.Echo; {
	case echo == nil || o.conceded[noReasoning]:
	case echo.Field != "":
		out.Reasoning, out.Details = echo.Reasoning, echo.Parts
	default:
		out.ReasoningContent, out.Details = echo.Reasoning, echo.Parts
	}
	if o.wantsReasoning() {
		out.ReasoningContent = cmp.Or(out.ReasoningContent, " ") // the least that passes, for a turn whose reasoning is not at hand
	}
	return out
}
