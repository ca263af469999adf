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

func chatParams(o *outgoing) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: o.model.Name, Messages: chatMessages(o),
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
	if o.MaxTokens > 0 && o.has(provider.CompletionTokens) != o.conceded[otherLimitName] {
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

// chatTool stands in for the SDK's type, which encodes a schema again at each level above it: with
// a preset's tools, that was a quarter of the cost of a call.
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

func chatMessages(o *outgoing) (all []openai.ChatCompletionMessageParamUnion) {
	if system := o.systemText(); system != "" {
		all = append(all, openai.SystemMessage(system))
	}
	// What the user says waits here for the next reply: some templates refuse two such messages in a
	// row, and none may come between the results of one round. Only the user can show an image.
	var said []string
	var shown []Attachment
	flush := func() {
		if said != nil {
			all = append(all, chatUserMessage(o, strings.Join(said, "\n\n"), shown))
		}
		said, shown = nil, nil
	}
	for _, msg := range o.Messages {
		switch msg.Role {
		case User:
			said = append(said, msg.Text)
		case Tool:
			all = append(all, openai.ToolMessage(msg.Text, msg.CallID))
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

func chatUserMessage(o *outgoing, text string, attachments []Attachment) openai.ChatCompletionMessageParamUnion {
	if len(attachments) == 0 {
		return openai.UserMessage(text)
	}
	var parts []openai.ChatCompletionContentPartUnionParam
	for _, a := range attachments {
		if a.MediaType == PDF && !o.has(provider.PDFAsImage) {
			parts = append(parts, openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{Filename: openai.String(a.fileName()), FileData: openai.String(a.dataURL())}))
		} else {
			parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: a.dataURL()}))
		}
	}
	if text != "" {
		parts = append(parts, openai.TextContentPart(text))
	}
	return openai.UserMessage(parts)
}

func chatAssistantMessage(o *outgoing, msg Message) openai.ChatCompletionMessageParamUnion {
	var out openai.ChatCompletionAssistantMessageParam
	if msg.Text != "" || len(msg.Calls) == 0 {
		out.Content.OfString = param.NewOpt(msg.Text)
	}
	for _, call := range msg.Calls {
		sent := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.object())}}
		if call.Extra != nil {
			sent.SetExtraFields(map[string]any{"extra_content": call.Extra})
		} else if msg.Echo == nil && o.has(provider.WantsSignature) {
			sent.SetExtraFields(map[string]any{"extra_content": json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)})
		}
		out.ToolCalls = append(out.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: sent})
	}
	extra := map[string]any{}
	if o.wantsReasoning() {
		extra["reasoning_content"] = " " // the least that passes, for a turn whose reasoning is not at hand
	}
	if echo := msg.Echo; echo != nil && !o.conceded[noReasoning] {
		if echo.Reasoning != "" {
			extra[cmp.Or(echo.Field, "reasoning_content")] = echo.Reasoning
		}
		if echo.Parts != nil {
			extra["reasoning_details"] = echo.Parts
		}
	}
	out.SetExtraFields(extra)
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &out}
}
