package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent/tools"
)

// answerTries is how often a model is asked for an answer that passes the checks.
const answerTries = 3

// conversation is one question, from its prompt to its answer.
type conversation struct {
	*Agent
	q        Question
	parallel bool
	// parent is set for a sub-agent, which works with its tools.
	parent *conversation

	set      *tools.Set
	offered  []tools.Tool
	asker    llm.Asker
	request  llm.Request
	opening  int       // the messages up to the prompt, which compression leaves alone
	digest   hash.Hash // of all that was said: a recorded call holds only while it is the same
	rounds   int       // model calls that led to more work
	rejected int       // answers that failed the checks

	compactions int    // since the last reply
	folders     string // as the model was last told them
}

func (c *conversation) run(ctx context.Context, history []llm.Message) (string, error) {
	c.digest, c.asker = sha256.New(), c.newAsker()
	c.note(c.Name, c.Type.Text, c.instructions(), fmt.Sprint(c.models, c.settings), strconv.FormatBool(c.rt.Client.Mocked()))
	if t := c.limits.temperature; t != nil {
		c.note(fmt.Sprint(*t))
	}
	c.say(history...)
	c.say(llm.Message{Role: llm.User, Text: Paragraphs(c.q.Documents, c.q.Prompt), Attachments: c.q.Attachments})
	c.request.System = c.instructions()
	c.opening = len(c.request.Messages)
	for _, attachment := range c.q.Attachments {
		if err := c.sees(attachment.MediaType); err != nil {
			return "", fmt.Errorf("cannot attach %s: %w", attachment.Name, err)
		}
	}
	defer c.closeTools()
	// Made-up answers call no tools, so servers wait until a scripted one does.
	if err := c.openTools(ctx, !c.rt.Client.Mocked()); err != nil {
		return "", err
	}
	c.recordSystem(c.request.System)
	for n := 1; ; n++ {
		key := c.q.Suffix + c.q.Key + ":" + strconv.Itoa(n)
		reply, err := c.next(ctx, key)
		if err != nil {
			return "", err
		}
		if reply.Overflow {
			if err := c.compact(ctx, key); err != nil {
				return "", err
			}
			continue
		}
		c.compactions = 0
		c.say(reply.Message)
		if len(reply.Calls) > 0 || reply.Unfinished {
			c.rounds++
			finish, err := c.callTools(ctx, key, reply.Calls)
			if err != nil {
				return "", err
			}
			if finish == nil {
				if err := c.compress(ctx, key); err != nil {
					return "", err
				}
				continue
			}
			reply.Text = cmp.Or(strings.TrimSpace(finish.answer), reply.Text)
		}
		answer, fault := c.check(reply.Text)
		if fault == nil {
			return answer, nil
		}
		c.rejected++
		c.asker.Refuse() // one that came through a tool has been kept
		if c.rejected == answerTries {
			c.step.Forget() // it came through a tool, so next has recorded it
			return "", c.unusable(fault, reply.Text)
		}
		c.step.Emit(event.Event{Type: event.Log, Text: fmt.Sprintf("the reply cannot be used: %v; asking again", fault)})
		c.say(llm.Message{Role: llm.User, Text: fmt.Sprintf("Your reply cannot be used: %v. Give your whole answer again, put right, and nothing else.", fault)})
	}
}

func (c *conversation) note(texts ...string) {
	for _, text := range texts {
		_, _ = fmt.Fprintf(c.digest, "%d:%s", len(text), text) // a hash takes every write
	}
}

func (c *conversation) say(messages ...llm.Message) {
	for _, m := range messages {
		c.note(string(m.Role), m.Text)
		for _, call := range m.Calls {
			c.note(call.Name, call.Arguments)
		}
		for _, attachment := range m.Attachments {
			_, _ = c.digest.Write(attachment.Data)
		}
	}
	c.request.Messages = append(c.request.Messages, messages...)
}

func (c *conversation) said() string { return hex.EncodeToString(c.digest.Sum(nil)) }

// instructions is the part of the system prompt that stays the same on another day or machine.
func (c *conversation) instructions() string {
	format := ""
	if c.q.Schema != nil {
		format = "Your final reply must be only JSON that fits this JSON Schema:\n" + c.q.Schema.JSON
	}
	return Paragraphs(c.system, c.q.Instructions, format)
}

// Paragraphs joins the texts that are not empty, with a blank line between.
func Paragraphs(texts ...string) string {
	var b strings.Builder
	for _, text := range texts {
		if text != "" && b.Len() > 0 {
			b.WriteString("\n\n")
		}
		b.WriteString(text)
	}
	return b.String()
}

func (c *conversation) check(reply string) (answer string, err error) {
	if reply == "" {
		if c.q.AllowEmpty {
			return "", nil
		}
		return "", errors.New("it is empty")
	}
	switch {
	case c.q.Check != nil:
		return c.q.Check(reply)
	case c.q.Schema != nil:
		return c.q.Schema.Extract(reply)
	}
	return reply, nil
}

func (c *conversation) unusable(fault error, reply string) error {
	err := fmt.Errorf("the agent %s gave no usable reply in %d tries: %w", c.Name, answerTries, fault)
	if reply != "" {
		err = fmt.Errorf("%w; the last began %.120q", err, c.rt.Host.Secrets.Masked(reply)) // a cut would hide a secret from later masking
	}
	return event.WithCode(event.UnusableReply, &Unusable{err, reply})
}

// deadEnd returns an error if the conversation cannot go on from a reply.
func (c *conversation) deadEnd(reply turn) error {
	switch {
	case reply.Overflow:
	case len(reply.Calls) == 1 && c.exits(reply.Calls[0]):
	case len(reply.Calls) > 0 || reply.Unfinished:
		if c.rounds+1 >= c.limits.iterations {
			return fmt.Errorf("the agent %s was still calling tools after %d model calls; raise its max_iterations", c.Name, c.limits.iterations)
		}
	case c.rejected+1 == answerTries:
		if _, fault := c.check(reply.Text); fault != nil {
			return c.unusable(fault, reply.Text)
		}
	}
	return nil
}

// next gets the next reply. One that ends in failure is not recorded, or a resume would only replay it.
func (c *conversation) next(ctx context.Context, key string) (turn, error) {
	var reply turn
	var err error
	if c.rt.Client.Mocked() {
		reply.Message, err = c.mock()
		if err == nil {
			err = c.deadEnd(reply)
		}
		return reply, err
	}
	got := false
	reply, err = c.once(key, func() (turn, error) {
		setting := c.newSetting()
		c.enter(setting)
		answer, err := c.complete(ctx)
		fresh, err := turnOf(answer, err, c.mayCompact())
		if err != nil {
			return fresh, err
		}
		got, fresh.Setting = true, setting
		c.record(fresh)
		if err = c.deadEnd(fresh); err != nil {
			c.asker.Refuse()
		}
		return fresh, err
	})
	if err == nil && !got {
		c.enter(reply.Setting)
		c.record(reply)
		err = c.deadEnd(reply) // max_iterations may have been lowered since
	}
	return reply, err
}

func (c *conversation) record(reply turn) {
	if c.rt.Recorder != nil && !reply.Unfinished && !reply.Overflow {
		c.rt.Recorder.Add(c.q.Path+c.q.Suffix, c.asked(), reply.Message)
	}
}

// once makes a model call, unless the record has it.
func (c *conversation) once(key string, call func() (turn, error)) (turn, error) {
	reply, err := recorded(c.step, "model"+key, c.said(), call)
	if err == nil && c.q.Spend != nil {
		err = c.q.Spend(reply.Usage)
	}
	return reply, err
}

// recorded is Step.Once for a value that is kept as JSON.
func recorded[T any](step Step, key, inputs string, fn func() (T, error)) (value T, err error) {
	fresh := false
	text, err := step.Once(key, inputs, func() (string, error) {
		var err error
		if value, err = fn(); err != nil {
			return "", err
		}
		fresh = true
		return jsontext.Marshal(value)
	})
	if err == nil && !fresh {
		if err = json.Unmarshal([]byte(text), &value); err != nil {
			err = fmt.Errorf("the record of %s cannot be read: %w", key, err)
		}
	}
	return value, err
}

func (c *conversation) mock() (llm.Message, error) {
	cue := llm.Cue{Path: c.q.Path, Fallback: c.q.Fallback, Suffix: c.q.Suffix, Agent: c.Name, Fitting: c.q.Mock, Asked: c.asked}
	if c.q.Schema != nil {
		cue.Schema = json.RawMessage(c.q.Schema.JSON)
	}
	return c.rt.Client.Mock(cue)
}

func (c *conversation) complete(ctx context.Context) (llm.Reply, error) {
	if c.AgentType().External() {
		return c.handOver(ctx, c.instructions(), c.request.Messages)
	}
	req := c.request
	if c.q.Schema != nil {
		req.Schema = json.RawMessage(c.q.Schema.JSON)
	}
	switch {
	case c.rejected > 0 && c.q.Schema != nil:
		req.ToolChoice = llm.ChooseNone // most providers enforce a schema only while no tool may be called
	case c.rounds == 0 || c.choose == llm.ChooseNone:
		req.ToolChoice = c.choose // a call that is forced every time would never end
	}
	return c.send(ctx, req, c.parent == nil, c.usable)
}

func (c *conversation) send(ctx context.Context, req llm.Request, shown bool, usable func(llm.Reply) bool) (reply llm.Reply, err error) {
	req.Step = c.place.Path + c.q.Suffix
	req.MaxTokens, req.Temperature, req.SoftTemperature = c.limits.maxTokens, c.limits.temperature, c.softTemperature
	if c.q.Decision && c.softTemperature {
		req.Temperature = new(0.0)
	}
	listener := llm.Listener{Emit: c.step.Emit}
	if shown {
		if len(req.Tools) > 0 || req.Search {
			c.step.Emit(event.Event{Type: event.Delta, Code: event.ToolsOffered})
		}
		listener.Text = c.step.Deltas()
		if len(req.Messages) > c.opening {
			listener.Text("")
		}
	}
	err = c.work(ctx, func(ctx context.Context) (err error) {
		reply, err = c.asker.Complete(ctx, c.models, req, c.limits.retry, listener, usable)
		return err
	})
	return reply, err
}
