package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/llm"
)

const summaryPrompt = "Below are a task and part of the work done on it. Sum that work up for the agent that will go on with it. " +
	"Keep every result, name, path, figure and error that it may need, and say what has been tried. Reply with the summary alone."

const goOnPrompt = "Go on with the task."

// compress replaces the work since the prompt with a summary, if history_compression asks for that.
func (c *conversation) compress(ctx context.Context, key string) error {
	work := c.request.Messages[c.opening:]
	if c.Compression == nil || c.rt.Client.Mocked() || work[len(work)-1].Role != llm.Tool {
		return nil
	}
	size := len(work)
	switch c.Compression.Strategy {
	case "from_last_n":
		work = work[max(len(work)-c.Compression.N, 0):]
	case "chunked":
		size = c.Compression.ChunkSize
	}
	var summaries []string
	for chunk := range slices.Chunk(work, size) {
		reply, err := c.summary(ctx, key+".summary"+strconv.Itoa(len(summaries)+1), transcript(chunk), false)
		if err != nil {
			return fmt.Errorf("history_compression: %w", err)
		}
		summaries = append(summaries, reply.Text)
	}
	c.startOver(Paragraphs(summaries...), llm.Message{Role: llm.User, Text: goOnPrompt})
	return nil
}

// summary has the model sum up a piece of the work.
func (c *conversation) summary(ctx context.Context, key, work string, mayShorten bool) (turn, error) {
	return c.once(key, func() (turn, error) {
		text := Paragraphs("The task:", c.q.Prompt, "The work:", work)
		system := summaryPrompt
		if most := c.limits.maxTokens; most > 0 { // a summary that is cut short fails the step
			system += fmt.Sprintf(" Use fewer than %d words.", most/2)
		}
		reply, err := c.send(ctx, llm.Request{System: system, Messages: []llm.Message{{Role: llm.User, Text: text}}}, false, hasText)
		if err == nil && reply.Text == "" {
			err = errors.New("the summary is empty")
		}
		return turnOf(reply, err, mayShorten)
	})
}

// startOver puts a summary, and the message that follows it, in place of the work since the prompt.
func (c *conversation) startOver(summary string, next llm.Message) {
	c.request.Messages = c.request.Messages[:c.opening:c.opening]
	c.say(llm.Message{Role: llm.Assistant, Text: "A summary of my work so far:\n\n" + summary}, next)
}

// transcript writes messages out as one text.
func transcript(messages []llm.Message) string {
	var b strings.Builder
	for _, m := range messages {
		if m.Text != "" {
			fmt.Fprintf(&b, "[%s]\n%s\n", m.Role, m.Text)
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&b, "[%s calls %s]\n%s\n", m.Role, call.Name, call.Arguments)
		}
	}
	return strings.TrimSpace(b.String())
}
