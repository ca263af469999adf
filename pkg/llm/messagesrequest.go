package llm

import (
	"encoding/json"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"braidrun/pkg/internal/jsontext"
)

// messagesParams leaves the messages and the tools to setList.
func messagesParams(o *outgoing) anthropic.MessageNewParams {
	p := anthropic.MessageNewParams{Model: o.model.Name, MaxTokens: o.longestReply(), StopSequences: o.Stop, Messages: []anthropic.MessageParam{}}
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
		wanted := map[string]int64{"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 32_000}[o.Effort]
		fields["thinking"] = thinking{"enabled", max(min(wanted, o.longestReply()/2), leastThinking)}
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

type messagesTool struct {
	Schema      json.RawMessage `json:"input_schema,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Type        string          `json:"type,omitempty"`
	MaxUses     int             `json:"max_uses,omitempty"`
}

func messagesTools(o *outgoing) (tools []messagesTool) {
	for _, tool := range o.Tools {
		tools = append(tools, messagesTool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	if o.Search {
		tools = append(tools, messagesTool{Name: searchTool, Type: "web_search_20250305", MaxUses: maxSearches})
	}
	return tools
}

type messagesTurn struct {
	Content []any `json:"content"` // each a contentBlock, or a part of an Echo
	Role    Role  `json:"role"`
}

type contentBlock struct {
	Text   string          `json:"text,omitempty"`
	ID     string          `json:"id,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Name   string          `json:"name,omitempty"`
	CallID string          `json:"tool_use_id,omitempty"`
	Failed bool            `json:"is_error,omitempty"`
	Result []any           `json:"content,omitempty"`
	Source *blockSource    `json:"source,omitempty"`
	Type   string          `json:"type"`
}

type blockSource struct {
	Data      string `json:"data"`
	MediaType string `json:"media_type"`
	Type      string `json:"type"`
}

func messagesTurns(o *outgoing) (turns []messagesTurn) {
	for _, msg := range o.Messages {
		switch blocks, last := messageBlocks(msg), len(turns)-1; {
		case len(blocks) == 0:
		case msg.Role == Assistant:
			turns = append(turns, messagesTurn{blocks, Assistant})
		case last >= 0 && turns[last].Role == User: // the results of one round of calls must share a message
			turns[last].Content = append(turns[last].Content, blocks...)
		default:
			turns = append(turns, messagesTurn{blocks, User})
		}
	}
	return turns
}

func messageBlocks(msg Message) (blocks []any) {
	if msg.Echo != nil && len(msg.Echo.Parts) > 0 {
		for _, part := range msg.Echo.Parts {
			blocks = append(blocks, part)
		}
		return blocks
	}
	for _, a := range msg.Attachments {
		shown := contentBlock{Type: "image", Source: &blockSource{a.base64(), a.MediaType, "base64"}}
		if a.MediaType == PDF {
			shown.Type = "document"
		}
		blocks = append(blocks, shown)
	}
	if msg.Role == Tool {
		text := contentBlock{Type: "text", Text: msg.Text}
		if strings.TrimSpace(msg.Text) == "" {
			text.Text = "(no output)" // the API refuses a blank text
		}
		return []any{contentBlock{Type: "tool_result", CallID: msg.CallID, Failed: msg.Failed, Result: append([]any{text}, blocks...)}}
	}
	if msg.Text != "" {
		blocks = append(blocks, contentBlock{Type: "text", Text: msg.Text})
	}
	for _, call := range msg.Calls {
		blocks = append(blocks, contentBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: call.object()})
	}
	return blocks
}
