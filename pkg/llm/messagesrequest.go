package llm

import (
	"cmp"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"braidrun/pkg/internal/jsontext"
)

func messagesParams(o *outgoing) anthropic.MessageNewParams {
	p := anthropic.MessageNewParams{Model: o.model.Name, MaxTokens: o.longestReply(), StopSequences: o.Stop}
	for _, tool := range o.Tools {
		p.Tools = append(p.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{Name: tool.Name,
			Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema)}})
	}
	if o.Search {
		p.Tools = append(p.Tools, anthropic.ToolUnionParam{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{MaxUses: anthropic.Int(maxSearches)}})
	}
	// Writing to the cache costs extra, so only what will be sent again is marked: the tools and
	// the system prompt, which every item shares, and a conversation that is under way.
	var cached anthropic.CacheControlEphemeralParam
	if o.caches() {
		cached = anthropic.NewCacheControlEphemeralParam()
	}
	if o.System != "" {
		p.System = []anthropic.TextBlockParam{{Text: o.System, CacheControl: cached}}
	}
	if o.Situation != "" {
		p.System = append(p.System, anthropic.TextBlockParam{Text: o.Situation})
	}
	if len(o.Messages) > 1 {
		p.CacheControl = cached
	}
	for _, msg := range o.Messages {
		switch blocks, last := messageBlocks(msg), len(p.Messages)-1; {
		case len(blocks) == 0:
		case msg.Role == Assistant:
			p.Messages = append(p.Messages, anthropic.NewAssistantMessage(blocks...))
		case last >= 0 && p.Messages[last].OfUser != nil: // the results of one round of calls must share a message
			p.Messages[last].OfUser.Content = append(p.Messages[last].OfUser.Content, blocks...)
		default:
			p.Messages = append(p.Messages, anthropic.NewUserMessage(blocks...))
		}
	}
	switch o.ToolChoice {
	case "":
	case ChooseRequired:
		p.ToolChoice.OfAny = &anthropic.ToolChoiceAnyParam{}
	case ChooseNone:
		p.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	default:
		p.ToolChoice = anthropic.ToolChoiceParamOfTool(o.ToolChoice)
	}
	p.SetExtraFields(messagesSettings(o))
	return p
}

type thinking struct {
	Type   string `json:"type"`
	Budget int64  `json:"budget_tokens,omitempty"`
}

// messagesSettings returns the fields that the SDK lacks, or spells for its own version of the API.
func messagesSettings(o *outgoing) map[string]any {
	fields := map[string]any{}
	if o.Temperature != nil {
		fields["temperature"] = *o.Temperature
	}
	if o.TopP != nil {
		fields["top_p"] = *o.TopP
	}
	var output object
	switch {
	case o.Effort == "":
	case !o.thinks():
		fields["thinking"] = thinking{Type: "disabled"}
	case o.budgetsThinking():
		const least = 1024 // that the API takes
		wanted := map[string]int64{"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 32_000}[o.Effort]
		fields["thinking"] = thinking{"enabled", max(min(wanted, o.longestReply()/2), least)}
	default:
		fields["thinking"], output = thinking{Type: "adaptive"}, output.with("effort", jsontext.Quote(o.Effort))
	}
	if o.Schema != nil {
		output = output.with("format", `{"type":"json_schema","schema":`+string(o.Schema)+"}")
	}
	if output != nil {
		fields["output_config"] = output.json()
	}
	return fields
}

func messageBlocks(msg Message) (blocks []anthropic.ContentBlockParamUnion) {
	if msg.Echo != nil && len(msg.Echo.Parts) > 0 {
		for _, part := range msg.Echo.Parts {
			blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](part))
		}
		return blocks
	}
	for _, a := range msg.Attachments {
		if a.MediaType == PDF {
			blocks = append(blocks, anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: a.base64()}))
		} else {
			blocks = append(blocks, anthropic.NewImageBlockBase64(a.MediaType, a.base64()))
		}
	}
	if msg.Role == Tool {
		result := anthropic.NewToolResultBlock(msg.CallID, cmp.Or(msg.Text, "(no output)"), msg.Failed)
		for _, shown := range blocks {
			result.OfToolResult.Content = append(result.OfToolResult.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: shown.OfImage, OfDocument: shown.OfDocument})
		}
		return []anthropic.ContentBlockParamUnion{result}
	}
	if msg.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(msg.Text))
	}
	for _, call := range msg.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, call.object(), call.Name))
	}
	return blocks
}
