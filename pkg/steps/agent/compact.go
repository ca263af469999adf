package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"braidrun/pkg/event"
	"braidrun/pkg/llm"
)

const (
	// compactTries is how often in a row a conversation is made shorter, before its overflow stands.
	compactTries = 3
	// leastPiece is the size in bytes below which a text is not split further to be summed up.
	leastPiece = 1000
)

// mayCompact reports whether there is anything to sum up. The prompt itself is never shortened.
func (c *conversation) mayCompact() bool {
	return len(c.request.Messages) > 1 && c.compactions < compactTries && !c.AgentType().External()
}

// compact replaces all but the prompt with a summary, after the model has found the conversation
// too long. No earlier reply is kept as it was, since its reasoning is signed for what came before it.
func (c *conversation) compact(ctx context.Context, key string) error {
	c.compactions++
	messages := c.request.Messages
	prompt := messages[c.opening-1]
	work := slices.Concat(messages[:c.opening-1], messages[c.opening:])
	whole := len(transcript(work))
	c.step.Emit(event.Event{Type: event.Log, Text: "the conversation has outgrown the model's context window; summing up the work so far"})

	// The model has yet to see what followed its last reply, so that stays whole if it is a small part.
	last, latest := len(work), ""
	for i, m := range work {
		if m.Role == llm.Assistant {
			last = i
		}
	}
	if text := transcript(work[last:]); len(text) <= whole/3 && c.compactions == 1 && len(messages) > c.opening {
		latest = "Your latest step, in full:\n\n" + text
	} else {
		last = len(work)
	}
	summary, err := c.sumUp(ctx, key+".compact", transcript(work[:last]), whole/2)
	if err != nil {
		return fmt.Errorf("the conversation outgrew the model's context window, and could not be summed up: %w", err)
	}
	goOn := llm.Message{Role: llm.User, Text: Paragraphs(latest, goOnPrompt)}
	for _, m := range work[last:] {
		goOn.Attachments = append(goOn.Attachments, m.Attachments...)
	}
	c.request.Messages, c.opening = []llm.Message{prompt}, 1
	c.startOver(summary, goOn)
	return nil
}

// sumUp has the model sum up a text, in pieces of at most size bytes, or smaller ones if it must.
func (c *conversation) sumUp(ctx context.Context, key, text string, size int) (string, error) {
	var summaries []string
	for n := 1; text != ""; n++ {
		end := min(max(size, leastPiece), len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		reply, err := c.summary(ctx, key+strconv.Itoa(n), text[:end], end > 2*leastPiece)
		if err != nil {
			return "", err
		}
		if reply.Overflow {
			size = end / 2
			continue
		}
		summaries, text = append(summaries, reply.Text), text[end:]
	}
	return Paragraphs(summaries...), nil
}

// turnOf turns a call's overflow into a turn for the record, if the caller can make the request shorter.
func turnOf(reply llm.Reply, err error, mayShorten bool) (turn, error) {
	if _, overflow := errors.AsType[*llm.Overflow](err); overflow && mayShorten {
		return turn{Overflow: true}, nil
	}
	return turn{Reply: reply}, err
}
