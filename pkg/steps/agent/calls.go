package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

const (
	exitTool     = "exit"
	subAgentTool = "sub_agent"
	callsAtOnce  = 16
)

type finished struct{ answer string }

func (*finished) Error() string { return "finished" }

// Finish, as the error of one of Question.Tools, ends the conversation with answer as the reply.
func Finish(answer string) error { return &finished{answer} }

type aborted struct{ error }

// Abort, as the error of one of Question.Tools, fails the question with err. Other errors go back to the model.
func Abort(err error) error { return aborted{err} }

type callKey struct{}

// CallKey returns, inside a tool, a text such as ":2.1" that tells the call from all others of its
// step, and is the same in a resume. It suits Question.Key.
func CallKey(ctx context.Context) string {
	key, _ := ctx.Value(callKey{}).(string)
	return key
}

func (c *conversation) toolGroups() []string {
	if c.q.Decision && !c.namedGroups {
		return nil
	}
	return c.groups
}

func (c *conversation) has(group string) bool { return slices.Contains(c.toolGroups(), group) }

func (c *conversation) setup() tools.Setup {
	return tools.Setup{Agent: c.Name, Groups: c.toolGroups(), Named: c.namedGroups, Extra: c.Tools,
		WorkDir: c.place.WorkDir, OutputDir: c.place.OutputDir, FileDir: c.place.FileDir,
		Skills: c.Skills, DisableSkills: c.noSkills || c.q.Decision && c.Skills == nil && !c.has("skill_tools"), Render: c.step.Render,
		ReadsFile: c.step.ReadsFile, ReadsSkills: c.step.ReadsSkills,
		Warn: func(text string) { c.step.Emit(event.Event{Type: event.Warning, Text: text}) }}
}

func (c *conversation) checkWorkDir() error {
	if c.WorkingDir.Blank() {
		return nil
	}
	if info, err := os.Stat(c.place.WorkDir); err != nil || !info.IsDir() {
		return fmt.Errorf("the working_dir of the agent %s, %s, is not a directory", c.Name, c.place.WorkDir)
	}
	return nil
}

func (c *conversation) openTools(ctx context.Context, servers bool) (err error) {
	if c.AgentType().External() && !c.rt.Client.Mocked() {
		if len(c.q.Tools) > 0 {
			return fmt.Errorf("the agent %s is a %s, which cannot be given this step's tools; use an agent with a model", c.Name, c.Type.Text)
		}
		for _, tool := range c.Tools {
			c.notice(fmt.Sprintf("the agent %s is a %s, which cannot be given the tool %s", c.Name, c.Type.Text, tool.Name))
		}
		return c.checkWorkDir()
	}
	if c.parent != nil {
		c.set = c.parent.set
	} else {
		setup := c.setup()
		if servers {
			setup.Servers = c.MCPServers
		}
		if err := c.checkWorkDir(); err != nil {
			return err
		}
		if c.set, err = c.rt.Host.Open(ctx, setup); err != nil {
			return err
		}
		c.notice(tools.Notice(c.Name, c.set.HeldBack))
	}
	c.request.Search = c.maySearch(ctx)
	c.offer()
	return nil
}

// maySearch reports whether the model may use its provider's web search. The provider runs that
// without asking, so the permission is asked for now.
func (c *conversation) maySearch(ctx context.Context) bool {
	switch {
	case !c.has("web") || c.rt.Client.Mocked():
		return false
	case c.namedGroups || slices.Contains(c.rt.Host.Allowed, tools.Web):
		return true
	}
	return slices.ContainsFunc(c.models, llm.Model.Searches) && c.rt.Host.Require(ctx, tools.Web, c.Name) == nil
}

func (c *conversation) closeTools() {
	if c.set != nil && c.parent == nil {
		c.set.Close()
	}
}

// offer lists the tools for the model. Those of the conversation itself come first, so that they keep their names.
func (c *conversation) offer() {
	c.offered = slices.Clone(c.q.Tools)
	if c.set != nil {
		if c.has(subAgentTool) && c.parent == nil {
			c.offered = append(c.offered, tools.New(subAgentTool,
				"Hand a self-contained task to a copy of yourself that has your tools but not this conversation, and get its answer.", c.delegate))
		}
		// With no other tool, a plain reply already ends the turn.
		if c.has(exitTool) && len(c.offered)+len(c.set.Tools) > 0 {
			c.offered = append(c.offered, tools.New(exitTool, "End your work and give the final answer. A reply with no tool call does the same.", exit))
		}
		own := len(c.offered)
		for _, tool := range c.set.Tools {
			if !slices.ContainsFunc(c.offered[:own], func(t tools.Tool) bool { return t.Name == tool.Name }) {
				c.offered = append(c.offered, tool)
			}
		}
	}
	c.request.Tools = make([]llm.ToolSpec, len(c.offered))
	for i, tool := range c.offered {
		c.request.Tools[i] = llm.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		if !tool.Unkeyed {
			c.note(tool.Name)
		}
	}
}

type exitArgs struct {
	Answer string `json:"answer" jsonschema:"The whole final answer"`
}

func exit(_ context.Context, args exitArgs) (string, error) { return "", Finish(args.Answer) }

func (c *conversation) exits(call llm.ToolCall) bool {
	return call.Name == exitTool && c.has(exitTool) && c.rounds < c.limits.iterations
}

type taskArgs struct {
	Task string `json:"task" jsonschema:"All that it needs to know, and what it should return"`
}

func (c *conversation) delegate(ctx context.Context, args taskArgs) (string, error) {
	strategy := c.Strategy
	over(&strategy, c.SubAgentStrategy)
	call := strings.TrimPrefix(CallKey(ctx), c.q.Suffix+c.q.Key+":")
	child := &conversation{Agent: c.Agent, parent: c, parallel: runsAtOnce(strategy),
		q: Question{Prompt: args.Task, Path: c.q.Path, Suffix: c.q.Suffix + ":" + subAgentTool + "." + call, Key: c.q.Key, Spend: c.q.Spend}}
	answer, err := child.run(ctx, nil)
	if err != nil {
		return "", Abort(fmt.Errorf("a sub-agent: %w", err))
	}
	return answer, nil
}

// outcome is what a tool gave. Its JSON is part of a run's record.
type outcome struct {
	Text   string      `json:"text"`
	Failed bool        `json:"failed,omitempty"`
	Images []keptImage `json:"images,omitempty"`

	finish *finished
}

// callTools runs a reply's calls and adds their results. It returns the answer, if one of them gave it.
func (c *conversation) callTools(ctx context.Context, key string, calls []llm.ToolCall) (finish *finished, err error) {
	if c.rt.Client.Mocked() && c.rounds == 1 && c.set != nil && c.parent == nil &&
		slices.ContainsFunc(c.MCPServers, func(e workflow.Entry[*workflow.MCPServer]) bool { return e.Value != nil && e.Value.Enabled }) {
		if err := c.openTools(ctx, true); err != nil {
			return nil, err
		}
	}
	limit := 1
	if c.parallel {
		limit = callsAtOnce
	}
	said := c.said()
	err = ordered.Map(ctx, slices.Values(calls), limit,
		func(ctx context.Context, i int, call llm.ToolCall) (outcome, error) {
			return c.callTool(ctx, key+"."+strconv.Itoa(i+1), said, call)
		},
		func(i int, got outcome) error {
			if got.finish != nil {
				finish = got.finish
			}
			images, err := c.rt.load(got.Images)
			c.say(llm.Message{Role: llm.Tool, CallID: calls[i].ID, Text: got.Text, Failed: got.Failed, Attachments: images})
			return err
		})
	return finish, err
}

func (c *conversation) callTool(ctx context.Context, key, said string, call llm.ToolCall) (outcome, error) {
	ctx = context.WithValue(ctx, callKey{}, key)
	named := func(t tools.Tool) bool { return t.Name == call.Name }
	tool := c.missing()
	if i := slices.IndexFunc(c.offered, named); i >= 0 {
		tool = c.offered[i]
	}
	// The conversation's own tools may ask models, which take slots and are recorded themselves.
	if c.set == nil || !slices.ContainsFunc(c.set.Tools, named) || slices.ContainsFunc(c.q.Tools, named) ||
		(call.Name == exitTool || call.Name == subAgentTool) && c.has(call.Name) {
		return c.runTool(ctx, tool, call)
	}
	return recorded(c.step, "tool"+key, said, func() (got outcome, err error) {
		if slices.ContainsFunc(c.Tools, named) {
			return c.runTool(ctx, tool, call)
		}
		err = c.work(ctx, func(ctx context.Context) (err error) {
			got, err = c.runTool(ctx, tool, call)
			return err
		})
		return got, err
	})
}

// missing stands in for a tool that the model made up, or that was held back.
func (c *conversation) missing() tools.Tool {
	return tools.Tool{Run: func(context.Context, string) (string, error) {
		names := make([]string, len(c.offered))
		for i, tool := range c.offered {
			names[i] = tool.Name
		}
		return "", fmt.Errorf("there is no such tool; the tools are [%s]", strings.Join(names, ", "))
	}}
}

func (c *conversation) runTool(ctx context.Context, tool tools.Tool, call llm.ToolCall) (outcome, error) {
	began := time.Now()
	var images []keptImage
	text, err := tool.Run(tools.WithViewer(ctx, c.viewer(&images)), call.Arguments)
	if ctx.Err() != nil {
		return outcome{}, context.Cause(ctx)
	}
	if abort, ok := errors.AsType[aborted](err); ok {
		return outcome{}, abort.error
	}
	_, paused := errors.AsType[*event.Pause](err)
	if _, halted := errors.AsType[*llm.Halt](err); paused || halted {
		return outcome{}, err
	}
	got := outcome{Text: text, Images: images}
	e := event.Event{Type: event.ToolCall, Name: call.Name, Text: call.Arguments, Output: text, DurationMS: time.Since(began).Milliseconds()}
	got.finish, _ = errors.AsType[*finished](err)
	if err != nil && got.finish == nil {
		e.Error = err.Error()
		got.Text, got.Failed = Paragraphs("Error: "+e.Error, text), true
	} else if text == "" {
		got.Text = "(no output)" // some providers refuse an empty result
	}
	c.step.Emit(e)
	return got, nil
}
