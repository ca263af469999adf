package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent/external"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// checkExternal reports what would keep Claude Code or Codex from working as the run asks.
func (a *Agent) checkExternal() error {
	switch client := a.rt.Client; {
	case client.Mocked():
		return nil
	case a.AgentType() == workflow.Codex && client.CapsCost():
		return errors.New("codex reports no cost, so --max-cost cannot hold it; use --max-tokens")
	}
	return external.Installed(a.AgentType(), a.settings)
}

// handOver has Claude Code or Codex give the next reply. Each start of one knows nothing of the last.
func (c *conversation) handOver(ctx context.Context, system string, messages []llm.Message) (reply llm.Reply, err error) {
	last := len(messages) - 1
	request := external.Request{Type: c.AgentType(), System: system, Prompt: messages[last].Text, Setup: c.setup(), Settings: c.settings, Key: c.key,
		OnTool: func(name, arguments string) {
			c.step.Emit(event.Event{Type: event.ToolCall, Name: name, Text: arguments})
		}}
	if last > 0 {
		request.Prompt = Paragraphs("The conversation so far:", transcript(messages[:last]), "Now answer this:", request.Prompt)
	}
	program := strings.TrimSuffix(c.Type.Text, "_agent")
	err = c.work(ctx, func(ctx context.Context) error {
		return c.rt.Client.Outside(ctx, program, func() (event.Usage, error) {
			began := time.Now()
			answer, err := external.Run(ctx, c.rt.Host, request)
			c.notice(tools.Notice(c.Name, answer.HeldBack))
			if used := answer.Usage; err == nil || used.Input+used.Output > 0 {
				c.step.Emit(event.Event{Type: event.ModelCall, Name: program + "/" + cmp.Or(answer.Model, "default"), Usage: &used,
					DurationMS: time.Since(began).Milliseconds()})
			}
			reply = llm.Reply{Message: llm.Message{Role: llm.Assistant, Text: strings.TrimSpace(answer.Text)}, Usage: answer.Usage}
			return answer.Usage, err
		})
	})
	return reply, err
}
