package llmtest

import (
	"cmp"
	"fmt"
)

// responses follows OpenAI's Responses API. Each reply starts with a reasoning item, whose content
// comes only to a client that asked for it.
func (s stream) responses(turn Turn) {
	s.send(object{"type": "response.created", "response": object{"status": "in_progress", "output": []object{}, "error": nil}})
	var items []object
	done := func(item object) {
		s.send(object{"type": "response.output_item.done", "output_index": len(items), "item": item})
		items = append(items, item)
	}
	reasoning := object{"type": "reasoning", "id": "rs_" + s.id, "summary": []object{}}
	if s.req.Get(`include.#(=="reasoning.encrypted_content")`).Exists() {
		reasoning["encrypted_content"] = sealed(turn.Thinking)
	}
	done(reasoning)
	var cited []object
	if turn.Search != "" {
		done(object{"type": "web_search_call", "id": "ws_" + s.id, "status": "completed",
			"action": object{"type": "search", "query": turn.Search, "sources": []object{{"type": "url", "url": Source}}}})
		cited = append(cited, object{"type": "url_citation", "url": Source, "title": "A page"})
	}
	if turn.Text != "" {
		for _, piece := range halves(turn.Text) {
			s.send(object{"type": "response.output_text.delta", "output_index": len(items), "delta": piece})
		}
		done(object{"type": "message", "id": "msg_" + s.id, "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": turn.Text, "annotations": append([]object{}, cited...)}}})
	}
	for i, call := range turn.Calls {
		done(object{"type": "function_call", "id": fmt.Sprintf("fc_%s_%d", s.id, i), "call_id": fmt.Sprintf("call_%s_%d", s.id, i),
			"name": call.Name, "arguments": call.Arguments, "status": "completed"})
	}
	if s.breaks(turn) {
		return
	}
	response := object{"status": "completed", "output": items, "error": nil, "usage": object{"input_tokens": turn.Input, "output_tokens": turn.Output,
		"total_tokens": turn.Input + turn.Output, "input_tokens_details": object{"cached_tokens": turn.Cached}}}
	if turn.Finish != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": turn.Finish}
	}
	s.send(object{"type": fmt.Sprint("response.", response["status"]), "response": response})
}

// sealed stands for a signature, or for encrypted reasoning.
func sealed(thinking string) string { return "sealed:" + cmp.Or(thinking, "nothing") }
