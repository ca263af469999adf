// Package llm calls models. Client.Complete is the place to begin: retries, the idle deadline,
// fallbacks, pacing and the budget are written once there, above the three wires. fit.go
// shapes a request for one model, and concede.go reshapes it when a server refuses.
package llm

import (
	"encoding/json"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// Role says who a Message is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one turn of a conversation. Its JSON is part of a run's record.
type Message struct {
	Role  Role       `json:"role"`
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"`
	// Attachments are shown with the text of a User or Tool message.
	Attachments []Attachment `json:"attachments,omitempty"`
	// CallID is the call that a Tool message answers, and Failed says that the tool failed.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Echo   *Echo  `json:"echo,omitempty"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // as the model wrote them, which may not be JSON
	// Extra is Gemini's extra_content, which holds a signature that it wants back.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Echo is the reasoning that came with tool calls. The model that wrote it demands it back
// unchanged, and any other would refuse it.
type Echo struct {
	Model     string            `json:"model"`
	Reasoning string            `json:"reasoning,omitempty"`
	Parts     []json.RawMessage `json:"parts,omitempty"` // content blocks, output items, or reasoning_details
	// Field is the name under which Reasoning came, if that was not reasoning_content.
	Field     string `json:"field,omitempty"`
	Responses bool   `json:"responses,omitempty"` // it came through the Responses API
	// Before is what Complete said, ahead of this reply, to get it. Claude's signatures cover it.
	Before []Message `json:"before,omitempty"`
}

// ToolSpec describes a tool to a model. Its JSON is that of Chat Completions.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"parameters"`
}

// The values of Request.ToolChoice besides a tool's name.
const (
	ChooseAuto     = "auto"
	ChooseRequired = "required"
	ChooseNone     = "none"
)

// Request is one call, in no provider's spelling. What is not set is not sent.
type Request struct {
	// Step is the path of the step that asks. It is not sent: the caps expect like replies of one step's items.
	Step   string
	System string
	// Situation ends the system prompt. It differs from call to call, so it is kept out of the cache.
	Situation  string
	Messages   []Message
	Tools      []ToolSpec
	ToolChoice string
	// Schema is a JSON Schema for the reply, enforced by providers that can. The caller still checks it.
	Schema      json.RawMessage
	MaxTokens   int64
	Temperature *float64
	// SoftTemperature marks a temperature that the user did not set: a model that refuses it is asked without.
	SoftTemperature bool
	// Search lets the model use its provider's own web search, if it has one. If not, the run says so.
	Search bool
}

// size guesses the request's tokens, for reservations and for servers that report none.
func (r *Request) size() int64 {
	n := len(r.System) + len(r.Situation) + len(r.Schema)
	var attached int64
	for _, m := range r.Messages {
		n += m.size()
		if m.Echo != nil {
			n += m.Echo.size()
		}
		for _, a := range m.Attachments {
			attached += a.tokens()
		}
	}
	for _, t := range r.Tools {
		n += len(t.Description) + len(t.Schema)
	}
	return tokensIn(n) + attached
}

func (e *Echo) size() int {
	n := len(e.Reasoning)
	for _, part := range e.Parts {
		n += len(part)
	}
	return n
}

func (m Message) size() int {
	n := len(m.Text)
	for _, call := range m.Calls {
		n += len(call.Name) + len(call.Arguments)
	}
	return n
}

func tokensIn(bytes int) int64 { return int64(bytes+3) / 4 }

// Reply is a model's whole answer. A reply that was cut short is an error, never a Reply.
type Reply struct {
	Message
	// Unfinished is set when the model paused its turn: send the reply back for it to go on.
	Unfinished bool        `json:"unfinished,omitempty"`
	Usage      event.Usage `json:"usage"`
}

// Listener hears how a call goes. Text may be nil.
type Listener struct {
	// Emit gets events with no Path: ModelCall, Waiting, Log, Notice, Warning, and ToolCall for a web search.
	Emit func(event.Event)
	// Text gets the reply as it arrives. An empty piece drops what came before.
	Text func(piece string)
}

func (l Listener) drop() {
	if l.Text != nil {
		l.Text("")
	}
}

// result is what a wire got, also when it fails: tokens may have been spent by then.
type result struct {
	Reply
	tokens provider.Tokens
	billed *float64 // the provider's own figure, in US dollars
	// written and reasoned are the bytes of text, and of the reasoning that came apart from it.
	written, reasoned int
	// abandoned says that the call was stopped once it had been sent, so its input is paid for.
	abandoned bool
	searches  []*search
}
