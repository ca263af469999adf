package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

// stream writes one reply as server-sent events.
type stream struct {
	w   http.ResponseWriter
	r   *http.Request
	req Request
	id  string // tells the reply from the others of its conversation
}

func (s stream) send(data object) {
	if name, ok := data["type"]; ok {
		_, _ = fmt.Fprintf(s.w, "event: %s\n", name)
	}
	text, _ := json.Marshal(data) // made of plain values
	_, _ = fmt.Fprintf(s.w, "data: %s\n\n", text)
}

// breaks reports whether the turn ends here, and first stays silent if it says so.
func (s stream) breaks(turn Turn) bool {
	if turn.Hang {
		_ = http.NewResponseController(s.w).Flush()
		<-s.r.Context().Done()
	}
	return turn.Hang || turn.Cut
}

// halves cuts text in two, so that every client has pieces to join.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func (s stream) chat(turn Turn) {
	delta := func(d object) { s.send(object{"choices": []object{{"index": 0, "delta": d}}}) }
	switch {
	case turn.Thinking == "":
	case strings.Contains(s.req.Get("model").Str, "/"): // as OpenRouter sends it
		for _, piece := range halves(turn.Thinking) {
			delta(object{"reasoning": piece, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": piece}}})
		}
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": sealed(turn.Thinking)}}})
	default:
		for _, piece := range halves(turn.Thinking) {
			delta(object{"reasoning_content": piece})
		}
	}
	if turn.Search != "" {
		delta(object{"annotations": []object{{"type": "url_citation", "url_citation": object{"url": Source, "title": "A page"}}}})
	}
	for _, piece := range halves(turn.Text) {
		delta(object{"content": piece})
	}
	finish := "stop"
	for i, call := range turn.Calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{{"index": i, "id": fmt.Sprint("call_", i), "type": "function", "function": object{"name": call.Name}}}})
		for _, piece := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	if s.breaks(turn) {
		return
	}
	s.send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(turn.Finish, finish)}}})
	if s.req.Get("stream_options.include_usage").Bool() {
		s.send(object{"choices": []object{}, "usage": object{"prompt_tokens": turn.Input, "completion_tokens": turn.Output,
			"total_tokens": turn.Input + turn.Output, "prompt_tokens_details": object{"cached_tokens": turn.Cached}}})
	}
	_, _ = fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (s stream) messages(turn Turn) {
	s.send(object{"type": "message_start", "message": object{"role": "assistant", "content": []object{},
		"usage": object{"input_tokens": turn.Input - turn.Cached, "cache_read_input_tokens": turn.Cached, "output_tokens": 1}}})
	s.send(object{"type": "ping"})
	index, usage := -1, object{"output_tokens": turn.Output}
	block := func(start object, kind, field, text string, more ...object) {
		index++
		s.send(object{"type": "content_block_start", "index": index, "content_block": start})
		if kind != "" {
			pieces := halves(text)
			more = append([]object{{"type": kind, field: pieces[0]}, {"type": kind, field: pieces[1]}}, more...)
		}
		for _, delta := range more {
			s.send(object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		s.send(object{"type": "content_block_stop", "index": index})
	}
	if turn.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", turn.Thinking, object{"type": "signature_delta", "signature": sealed(turn.Thinking)})
	}
	if turn.Search != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", "I will search for that.")
		block(object{"type": "server_tool_use", "id": "srvtoolu_" + s.id, "name": "web_search", "input": object{}}, "input_json_delta", "partial_json", fmt.Sprintf(`{"query":%q}`, turn.Search))
		block(object{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_" + s.id,
			"content": []object{{"type": "web_search_result", "url": Source, "title": "A page", "encrypted_content": sealed("page")}}}, "", "", "")
		usage["server_tool_use"] = object{"web_search_requests": 1}
	}
	block(object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	finish := "end_turn"
	for i, call := range turn.Calls {
		finish = "tool_use"
		block(object{"type": "tool_use", "id": fmt.Sprint("call_", i), "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	if s.breaks(turn) {
		return
	}
	s.send(object{"type": "message_delta", "delta": object{"stop_reason": cmp.Or(turn.Finish, finish)}, "usage": usage})
	s.send(object{"type": "message_stop"})
}
