package llm

import (
	"slices"
	"strings"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/provider"
)

// answerIn returns a reply's text without the model's reasoning, up to the first stop sequence.
func (o *outgoing) answerIn(text string, reasonedApart bool) string {
	// A server's template may write the first opening tag itself.
	mayBeOpen := !reasonedApart && !o.has(provider.ReasonsApart)
	for found := true; found; mayBeOpen = false {
		text, found = o.afterReasoning(strings.TrimSpace(text), mayBeOpen)
	}
	for _, stop := range o.model.tuning.Stop {
		text, _, _ = strings.Cut(text, stop)
	}
	return strings.TrimSpace(text)
}

// afterReasoning returns what follows the block of reasoning that text starts with, if there is one.
func (o *outgoing) afterReasoning(text string, mayBeOpen bool) (rest string, found bool) {
	for _, tags := range [...][2]string{{"<think>", "</think>"}, {"<seed:think>", "</seed:think>"}, {"<mm:think>", "</mm:think>"}, {"[THINK]", "[/THINK]"},
		{"◁think▷", "◁/think▷"}, {"<|channel>thought", "<channel|>"}, {"<|channel|>analysis", "<|channel|>final<|message|>"}} {
		before, answer, closes := strings.Cut(text, tags[1])
		// Reasoning that never ends has no answer.
		if strings.HasPrefix(text, tags[0]) || closes && mayBeOpen && !strings.Contains(before, tags[0]) && !o.quotes(before, tags[1], answer) {
			return answer, true
		}
	}
	// This is gpt-oss at a server that drops its special tokens.
	if _, answer, closes := strings.Cut(text, "assistantfinal"); closes && strings.HasPrefix(text, "analysis") {
		return answer, true
	}
	// Some models reason in these tags unasked. A prompt may also ask for them as a part of the answer.
	for _, name := range [...]string{"thinking", "thought", "reasoning"} {
		before, answer, closes := strings.Cut(text, "</"+name+">")
		opens := strings.HasPrefix(text, "<"+name+">") || mayBeOpen && strings.HasSuffix(before, "\n") && !strings.Contains(before, "<") && !inCode(before)
		if closes && opens && answer != "" && !o.asksFor(name) {
			return answer, true
		}
	}
	return text, false
}

// asksFor reports whether the prompts speak of a tag, or of XML, in which it may be any element.
func (o *outgoing) asksFor(tag string) bool {
	names := func(text string) bool { return mentions(strings.ToLower(text), "<"+tag, tag+">", tag+" tag", "xml") }
	return names(o.System) || slices.ContainsFunc(o.Messages, func(msg Message) bool { return msg.Role != Assistant && names(msg.Text) })
}

// quotes reports whether a tag between two texts is part of an answer that speaks of it.
func (o *outgoing) quotes(before, tag, after string) bool {
	given := 0
	for _, msg := range o.Messages {
		if msg.Role != Assistant {
			given += strings.Count(msg.Text, tag)
		}
	}
	inSentence := strings.HasSuffix(before, " ") && strings.HasPrefix(after, " ")
	return inSentence || inCode(before) || given > strings.Count(after, tag) || jsontext.Valid(before+tag+after) ||
		strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`) || strings.HasSuffix(before, "'") && strings.HasPrefix(after, "'")
}

// inCode reports whether Markdown ends inside a code fence or span.
func inCode(text string) bool {
	line := text[strings.LastIndex(text, "\n")+1:]
	return strings.Count(text, "```")%2 == 1 || strings.Count(strings.ReplaceAll(line, "```", ""), "`")%2 == 1
}
