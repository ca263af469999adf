package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

// stream writes one reply as server-sent events.
type stream struct {
	w http.ResponseWriter
	r *http.Request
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
	s.send(object{"choices": []object{}, "usage": object{"prompt_tokens": turn.Input, "completion_tokens": turn.Output,
		"total_tokens": turn.Input + turn.Output, "prompt_tokens_details": object{"cached_tokens": turn.Cached}}})
	_, _ = fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (s stream) messages(turn Turn) {
	s.send(object{"type": "message_start", "message": object{"role": "assistant", "content": []object{},
		"usage": object{"input_tokens": turn.Input - turn.Cached, "cache_read_input_tokens": turn.Cached, "output_tokens": 1}}})
	s.send(object{"type": "ping"})
	block := func(index int, start object, kind, field, text string) {
		s.send(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range halves(text) {
			s.send(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: piece}})
		}
		s.send(object{"type": "content_block_stop", "index": index})
	}
	block(0, object{"type": "text", "text": ""}, "text_delta", "text", turn.Text)
	finish := "end_turn"
	for i, call := range turn.Calls {
		finish = "tool_use"
		block(i+1, object{"type": "tool_use", "id": fmt.Sprint("call_", i), "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	if s.breaks(turn) {
		return
	}
	s.send(object{"type": "message_delta", "delta": object{"stop_reason": cmp.Or(turn.Finish, finish)}, "usage": object{"output_tokens": turn.Output}})
	s.send(object{"type": "message_stop"})
}
