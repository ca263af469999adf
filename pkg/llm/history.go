package llm

import (
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/llm/provider"
)

// echo starts the Echo of a reply to the request.
func (o *outgoing) echo() *Echo {
	return &Echo{Model: o.model.String(), Responses: o.model.wire == provider.Responses}
}

// fitHistory leaves each Echo only to the model that wrote it, and makes what other models wrote
// acceptable to any provider.
func (o *outgoing) fitHistory() {
	own, ids := o.echo(), map[string]string{}
	fitted := make([]Message, 0, len(o.Messages))
	for _, msg := range o.Messages {
		if e := msg.Echo; e != nil && (e.Model != own.Model || e.Responses != own.Responses || o.conceded[noEcho]) {
			msg.Echo = nil
		}
		if o.conceded[noToolImages] && showsImage(msg) {
			msg.Text, msg.Attachments = msg.Text+"\n[the server refused the images, so they are left out]", nil
		}
		switch {
		case msg.Role == Tool && ids[msg.CallID] != "":
			msg.CallID = ids[msg.CallID]
		case msg.Role != Assistant:
		case msg.Echo != nil:
			clear(ids)
			fitted = append(fitted, msg.Echo.Before...)
		case msg.Text == "" && len(msg.Calls) == 0:
			continue // most providers refuse an empty turn
		default:
			msg.Calls = slices.Clone(msg.Calls)
			for i, call := range msg.Calls {
				ids[call.ID] = callID(len(fitted), i)
				msg.Calls[i] = ToolCall{ID: ids[call.ID], Name: strings.Map(nameLetter, call.Name), Arguments: call.Arguments}
			}
		}
		fitted = append(fitted, msg)
	}
	o.Messages = fitted
	if o.conceded[noSystem] && len(fitted) > 0 {
		fitted[0].Text = strings.TrimSpace(o.systemText() + "\n\n" + fitted[0].Text)
		o.System, o.Situation = "", ""
	}
}

// callID names a call in a way that all providers take: nine letters and digits is Mistral's rule.
func callID(message, call int) string { return fmt.Sprintf("c%05d%03d", message, call) }

func nameLetter(r rune) rune {
	if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return '_'
}

func (r *Request) systemText() string { return strings.TrimSpace(r.System + "\n\n" + r.Situation) }
