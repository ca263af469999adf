// Package agent has a model answer a prompt: presets and their overrides, the tool loop, sessions,
// and answers that are checked and asked for again.
//
// A run has one [Runtime]. [Define] merges an agent's settings, [Runtime.Agent] binds them to a
// step, and [Agent.Ask] gets one answer.
package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsoncheck"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent/external"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// Runtime is what all the agents of a run share. Set its fields before the first use, and do not copy it.
type Runtime struct {
	Client   *llm.Client
	Host     *tools.Host
	Recorder *llm.Recorder // nil without --record
	RunID    string
	RunDir   string // the run's own folder

	noticed  sync.Map // the notices that have been shown
	prompts  sync.Map // the digests of the system prompts that have been recorded
	sessions sync.Map // by file
	rows     sync.Map // of a batch's row to a *sync.Map of the sessions that only it has
}

// Step is the step that an agent works for.
type Step interface {
	Render(workflow.Template) (string, error)
	Emit(event.Event)
	// Deltas returns a function that shows more of a reply. An empty piece drops what came before.
	Deltas() func(piece string)
	// Work runs fn in one of the run's slots.
	Work(ctx context.Context, fn func(context.Context) (string, error)) (string, error)
	// Once returns what fn gave for the key and inputs before a resume, or runs and records it.
	Once(key, inputs string, fn func() (string, error)) (string, error)
	// ReadsFile and ReadsSkills note a file, or a folder of skills, whose change makes a resume redo the step.
	ReadsFile(path string)
	ReadsSkills(dir string)
	// Forget voids what Once has recorded.
	Forget()
}

// Place is where an agent works.
type Place struct {
	Path               string // the step's
	WorkDir, OutputDir string // the step's; absolute
	FileDir            string // the workflow file's folder
	SessionDir         string // holds the histories that outlive a run
	// Conversation, if set, names the chat or form of a server that all the histories belong to.
	Conversation string
	Isolated     bool   // directory_isolation gives OutputDir, and the agent cannot choose another
	Workflow     string // the workflow's name
	// Execution is the path of the batch row or sub-workflow that the step runs in, if any.
	Execution string
	// Apart lists the items around the step that run beside their siblings, by path.
	Apart []string
}

// Agent is a definition bound to a step. It is safe for concurrent use.
type Agent struct {
	*Definition
	// Tools join the agent's own in every Ask, and its sub-agents get them too.
	Tools []tools.Tool

	rt     *Runtime
	step   Step
	place  Place
	system string
	limits limits
	models []llm.Model
	// key and settings are for an external agent.
	key      string
	settings map[string]string
	choose   string // tool_choice
}

// Agent expands a definition's settings for a step, and chooses its model.
func (r *Runtime) Agent(d *Definition, step Step, place Place) (*Agent, error) {
	a := &Agent{Definition: d, rt: r, step: step, place: place}
	x := &expander{render: step.Render}
	a.system, a.choose = x.text(d.SystemPrompt), x.text(d.toolChoice)
	if language, ok := d.rest.Get("language"); ok && language.Text != "" {
		a.system = Paragraphs(a.system, "Reply in this language: "+x.data(language))
	}
	if dir := x.text(d.WorkingDir); dir != "" {
		a.place.WorkDir = within(place.WorkDir, dir)
	}
	if dir := x.text(d.outputDir); dir != "" && !place.Isolated {
		a.place.OutputDir = within(a.place.WorkDir, dir)
	}
	if err := a.configure(x); err != nil {
		return nil, err
	}
	return a, nil
}

// ErrLater is what the Render of Check returns for a value that only the run will tell.
var ErrLater = errors.New("not known before the run")

// Check reports what would keep an agent from being called, as far as render can tell. It returns
// a text that changes whenever another model would answer.
func (r *Runtime) Check(d *Definition, render Render) (models string, err error) {
	a := &Agent{Definition: d, rt: r}
	err = a.configure(&expander{render: render})
	if errors.Is(err, ErrLater) {
		return r.Client.Forced(), nil
	}
	return fmt.Sprint(a.models), err
}

func (a *Agent) configure(x *expander) error {
	a.limits = a.Definition.limits(x)
	if errors.Is(x.err, ErrLater) {
		x.err = nil // the model can still be checked
	}
	choice := a.choice(x)
	if a.AgentType().External() {
		a.key, a.settings = choice.Keys[external.Provider(a.AgentType())], a.externalSettings(x)
	}
	if x.err == nil {
		for id, key := range choice.Keys {
			a.rt.hide(a.Name+"."+id+"_api_key", key)
		}
		for name, value := range a.settings {
			if strings.HasSuffix(name, "_api_key") {
				a.rt.hide(a.Name+"."+name, value)
			}
		}
		if a.AgentType().External() {
			x.err = a.checkExternal()
		} else {
			a.models, x.err = a.rt.Client.Choose(choice)
		}
	}
	if x.err != nil {
		return fmt.Errorf("the agent %s: %w", a.Name, x.err)
	}
	return nil
}

// shortestKey keeps a stand-in such as "ollama" or "none" from being masked wherever the word occurs.
const shortestKey = 8

func (r *Runtime) hide(name, key string) {
	if len(key) >= shortestKey {
		r.Host.Secrets.AddUnlessHeld(name, key)
	}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Question is one prompt, and what its answer must be.
type Question struct {
	Prompt string
	// Attachments are images and PDFs that go with the prompt, and Documents is the text of other files.
	// A session keeps neither.
	Attachments []llm.Attachment
	Documents   string
	// Instructions follow the agent's own system prompt.
	Instructions string
	// Path, if set, stands for the step's path in a replies file. Fallback is a path whose replies
	// serve, with no Suffix, if the file has none under that.
	Path, Fallback string
	// Suffix follows the step's name in a replies file, such as ":evaluate". Questions of one step
	// that are asked at the same time need different ones.
	Suffix string
	// Key tells apart the questions of one step that share a Suffix, in the run's record.
	Key string

	// Schema, if set, is shown to the model. The answer is the JSON in the reply, which must fit it.
	Schema *jsoncheck.Schema
	// Check, if set, takes the place of that test. It turns the reply into the answer, or says what
	// is wrong, for the model to read. It may be given a reply twice.
	Check func(reply string) (string, error)
	// AllowEmpty accepts an empty reply, unchecked.
	AllowEmpty bool
	// Mock is a reply that passes the checks, for --mock. With none, one is made from Schema.
	Mock string

	// Decision marks a question that is answered from its prompt, and alike each time: the tools and
	// the temperature of a preset do not apply. Those that the file names do.
	Decision bool
	// Tools are for this question alone. They take no slot and are not recorded, so they may ask
	// other agents (see CallKey), and they run again in a resume. See also Finish and Abort.
	Tools []tools.Tool
	// InOrder runs the tool calls of a reply one after another, whatever the agent's strategy.
	InOrder bool
	// Session lets the agent's session_id_strategy apply.
	Session bool
	// Spend, if set, hears what each model call used, those of sub-agents and those taken from the
	// record too, perhaps concurrently. Its error fails the question.
	Spend func(event.Usage) error
}

// Unusable reports that the model answered each time, but never in a way that passed the checks.
type Unusable struct {
	error
	Reply string // the last one
}

// Ask returns the agent's answer. A reply that fails the checks is asked for again, with the fault.
func (a *Agent) Ask(ctx context.Context, q Question) (string, error) {
	q.Path = cmp.Or(q.Path, a.place.Path)
	c := &conversation{Agent: a, q: q, parallel: runsAtOnce(a.Strategy) && !q.InOrder}
	var history *thread
	if q.Session {
		var err error
		if history, err = a.thread(q); err != nil {
			return "", fmt.Errorf("the session of the agent %s: %w", a.Name, err)
		}
	}
	answer, err := c.run(ctx, history.messages())
	if err == nil {
		err = history.add(q.Prompt, answer)
	}
	return answer, err
}

// work runs fn in one of the run's slots.
func (a *Agent) work(ctx context.Context, fn func(context.Context) error) error {
	_, err := a.step.Work(ctx, func(ctx context.Context) (string, error) { return "", fn(ctx) })
	return err
}

func runsAtOnce(strategy workflow.Name) bool { return strings.Contains(strategy.Text, "parallel") }

// recordSystem records a system prompt. Every item of a list has the same one, so its text is given once.
func (a *Agent) recordSystem(text string) {
	if text == "" {
		return
	}
	e := event.Event{Type: event.SystemPrompt, Hash: fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))}
	if _, known := a.rt.prompts.LoadOrStore(e.Hash, true); !known {
		e.Text = text
	}
	a.step.Emit(e)
}

// notice shows a text once in a run.
func (a *Agent) notice(text string) {
	if _, shown := a.rt.noticed.LoadOrStore(text, true); !shown && text != "" {
		a.step.Emit(event.Event{Type: event.Notice, Text: text})
	}
}
