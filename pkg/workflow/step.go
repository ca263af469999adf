package workflow

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"braidrun/pkg/workflow/diag"
)

// RunWhen says what the steps on a step's path must have done.
type RunWhen string

// The values of run_when.
const (
	AnySucceeded RunWhen = "any_succeeded"
	AllSucceeded RunWhen = "all_succeeded"
	NoneFailed   RunWhen = "none_failed"
	Always       RunWhen = "always"
)

// Step is a Body with its place in the graph.
type Step struct {
	Name      Name       `key:"step" is:"required text" doc:"The step's name"`
	DependsOn []Name     `key:"depends_on" doc:"Steps to wait for. Reading a step's output or variable waits for it too"`
	RunWhen   RunWhen    `key:"run_when" enum:"any_succeeded all_succeeded none_failed always" doc:"What the steps before this one must have done"`
	Condition *Condition `key:"condition" doc:"Skip the step unless this holds"`
	Priority  int        `key:"priority" doc:"Among ready steps, the highest starts first"`
	Body
	OnSuccess []*Action `key:"on_success" doc:"Actions when the step succeeds"`
	OnFailure []*Action `key:"on_failure" doc:"Actions when the step fails. The steps that they choose are its handlers"`

	// Unnamed is set for a state's step, which references reach only through its state machine.
	Unnamed bool
}

// Check adds the rules for actions to those of the body.
func (s *Step) Check(r diag.Reporter) {
	s.Body.Check(r)
	checkStepActions(r, s.OnSuccess)
	checkStepActions(r, s.OnFailure)
}

// Describe reports everything that the step uses.
func (s *Step) Describe(u *Uses) {
	u.Test(s.Condition)
	s.Body.Describe(u)
	for _, actions := range [...][]*Action{s.OnSuccess, s.OnFailure} {
		for _, a := range actions {
			a.Describe(u)
		}
	}
}

// Body is what a step does: one kind, and modifiers.
type Body struct {
	Place
	Approval  *Approval   `key:"manual_approval" doc:"Ask a person before the step runs"`
	Aggregate *Aggregate  `key:"aggregate" doc:"Merge several values into a variable before the step runs"`
	Iterate   *Iterate    `key:"iterate_over" doc:"Run the step once for each item of a list"`
	Agent     Name        `key:"agent" doc:"Kind: send input to this agent"`
	Input     Template    `key:"input" doc:"The prompt of an agent step, or the topic of a group_chat"`
	InputFile *PromptFile `key:"input_file" doc:"A file that holds input, beside the workflow file"`
	Kinds
	Env            Map[Template]     `key:"env" doc:"More environment variables for a code step"`
	Attachments    []Template        `key:"attachments" doc:"Files that the step's models are shown: images and PDFs as they are, other documents as text"`
	RunsOn         string            `key:"runs_on" doc:"With --workers, run the script of a code step on a worker that has this label"`
	Parallel       *Parallel         `key:"parallel" doc:"Send several prompts to the agent at once"`
	Structured     *StructuredOutput `key:"structured_output" doc:"Make the output JSON that fits a schema"`
	Extract        []*Extract        `key:"extract" is:"null" doc:"Take variables from the output"`
	Repeat         *Repeat           `key:"repeat_until" doc:"Run the step again until a condition holds"`
	Retry          *Retry            `key:"retry" doc:"Try again after a failure"`
	Timeout        Duration          `key:"timeout" doc:"The time limit of one attempt"`
	TimeoutSeconds int               `key:"timeout_seconds" is:"null" min:"1" doc:"The same in seconds; it wins over timeout"`
	Idempotent     bool              `key:"idempotent" doc:"The step is safe to run again after an interruption"`
	Publish        []*Published      `key:"publish_outputs" is:"hosted" doc:"Values offered to other workflows"`
	State          string            `key:"state" is:"inert"`

	// Kind is the step's one kind, and KindName its key. Kind is nil in a step with faults.
	Kind     Kind
	KindName string
}

// Kinds has a line for each kind but agent, whose keys stand on the step itself.
type Kinds struct {
	Code         *Code         `key:"code" doc:"Kind: run a script"`
	Function     *Function     `key:"function" doc:"Kind: run JavaScript on the embedded engine; what it returns is the output"`
	API          *API          `key:"api" doc:"Kind: make an HTTP request; the body is the output"`
	Classifier   *Classifier   `key:"classifier" doc:"Kind: have a model pick a category"`
	Switch       *Switch       `key:"switch" min:"1" doc:"Kind: choose the step of the first row whose condition holds"`
	Router       *Router       `key:"router" doc:"Kind: have a model choose the next step"`
	Loop         *Loop         `key:"loop" doc:"Kind: run nested steps many times; the output is a JSON array"`
	Set          *Set          `key:"set" min:"1" doc:"Kind: set variables"`
	Wait         *Wait         `key:"wait" doc:"Kind: pause for a duration"`
	Evaluator    *Evaluator    `key:"evaluator" doc:"Kind: have a model score a text"`
	Knowledge    *Knowledge    `key:"knowledge" doc:"Kind: search the knowledge base"`
	GroupChat    *GroupChat    `key:"group_chat" doc:"Kind: have agents discuss a topic"`
	AgentBased   *AgentBased   `key:"agent_based" doc:"Kind: have one agent delegate to others"`
	StateMachine *StateMachine `key:"state_machine" doc:"Kind: run a state machine"`
	SubWorkflow  *SubWorkflow  `key:"sub_workflow" doc:"Kind: run another workflow"`
	Response     *Response     `key:"response" doc:"Kind: give the run's result"`
	Fail         *Fail         `key:"fail" is:"text" doc:"Kind: fail with this message, as a verdict"`
	OutputRead   *OutputRead   `key:"workflow_output_read" is:"hosted" doc:"Kind: read what another workflow published"`
}

// Kind is a kind of step. It reports what it uses, so that nothing that plans or schedules needs
// to know one kind from another.
type Kind interface{ Describe(u *Uses) }

var kindTable = sync.OnceValue(func() *Type { return TypeOf(reflect.TypeFor[Kinds]()) })

// KindNames lists the keys that give a step its kind.
func KindNames() []string {
	names := []string{"agent"}
	for _, key := range kindTable().Keys() {
		names = append(names, key.Name)
	}
	return names
}

// Check finds the body's kind, and reports modifiers that do not fit it.
func (b *Body) Check(r diag.Reporter) {
	for _, w := range b.Written {
		var kind Kind
		if key := kindTable().Key(w.Name); key != nil {
			field := reflect.ValueOf(&b.Kinds).Elem().FieldByIndex(key.Index)
			if !field.IsNil() {
				kind = field.Interface().(Kind)
			}
		} else if w.Name == "agent" && !b.Agent.Blank() {
			kind = &Prompt{Agent: b.Agent}
		} else {
			continue
		}
		if b.KindName != "" {
			r.Errorf(w.Key, diag.StepKind, "a step has one kind, but this one is both %q and %q", b.KindName, w.Name).Fix("split it into two steps")
			continue
		}
		b.Kind, b.KindName = kind, w.Name
	}
	if b.KindName == "" {
		r.Errorf(b.Pos, diag.StepKind, "the step has no kind").Fix("add one of %s", OneOf(KindNames()))
		return
	}
	b.checkModifiers(r)
}

func (b *Body) checkModifiers(r diag.Reporter) {
	only := func(key string, fits bool, kinds string) {
		if !fits && b.Has(key) {
			r.Errorf(b.KeyAt(key), diag.Conflict, "%q needs %s, but this is a %s step", key, kinds, b.KindName).Fix("remove it")
		}
	}
	isAgent := b.KindName == "agent"
	if isAgent && !b.Has("input_file") {
		b.Needs(r, "input", b.Input.Source, "an agent step")
	} else if !isAgent && !b.Input.Blank() && (b.GroupChat == nil || !b.GroupChat.InitialMessage.Blank()) {
		r.Warnf(b.KeyAt("input"), diag.NoEffect, "\"input\" has no effect on this %s step", b.KindName).Fix("remove it")
	}
	if b.TimeoutSeconds > 0 && b.Has("timeout") {
		r.Warnf(b.KeyAt("timeout"), diag.NoEffect, "\"timeout\" has no effect beside \"timeout_seconds\"").Fix("keep one of them")
	}
	only("input_file", isAgent || b.GroupChat != nil && b.GroupChat.InitialMessage.Blank(), "an agent step, or a group_chat with no initial_message")
	b.AtMostOne(r, "input", "input_file")
	only("parallel", isAgent, "an agent step")
	only("attachments", b.asksModel(), "a step that asks a model")
	only("env", b.Code != nil, "a code step")
	only("runs_on", b.Code != nil, "a code step")
	b.checkRunsOn(r)
	b.AtMostOne(r, "iterate_over", "parallel")
	b.AtMostOne(r, "iterate_over", "repeat_until")
	if b.Switch != nil || b.Router != nil || b.Response != nil {
		only("iterate_over", false, "a step whose outputs can be joined")
	}
	Unique(r, "variable", b.Extract, func(e *Extract) Name { return e.Variable })
}

func (b *Body) asksModel() bool {
	switch b.Kind.(type) {
	case *Prompt, *Classifier, *Router, *Evaluator, *GroupChat, *AgentBased:
		return true
	}
	return b.Repeat != nil && !b.Repeat.EvaluateAgent.Blank()
}

// Describe reports what the kind and the modifiers use.
func (b *Body) Describe(u *Uses) {
	u.Body = b
	if b.Kind != nil {
		b.Kind.Describe(u)
	}
	if b.Iterate != nil {
		u.Copies = slices.Clone(u.Writes)
	} else if len(u.Bodies) == 0 { // a kind with a body only says where it stands, also when it fails
		u.Results = slices.Clone(u.Writes)
	}
	u.Read(b.Attachments...)
	b.Approval.describe(u)
	b.Aggregate.describe(u)
	b.Iterate.describe(u)
	b.Parallel.describe(u)
	b.Structured.describe(u)
	b.Repeat.describe(u)
	for _, e := range b.Extract {
		u.Read(e.Default)
		u.Write(e.Variable.Text)
		u.Results = append(u.Results, e.Variable.Text)
	}
	if b.Iterate != nil && b.Iterate.ResultsVariable != "" {
		u.Results = append(u.Results, b.Iterate.ResultsVariable)
	}
	if b.Repeat != nil && !b.Repeat.ExtractVariable.Blank() {
		u.Results = append(u.Results, b.Repeat.ExtractVariable.Text)
	}
	for _, p := range b.Publish {
		u.Read(p.Source)
		u.NeedHost("publish_outputs", b.KeyAt("publish_outputs"))
	}
}

// Limit returns the body's own time limit, which may be none, and whether it sets one.
func (b *Body) Limit() (limit time.Duration, set bool) {
	limit, set = time.Duration(b.Timeout), b.Has("timeout")
	if b.TimeoutSeconds > 0 {
		limit, set = time.Duration(b.TimeoutSeconds)*time.Second, true
	}
	if code, ok := b.Kind.(*Code); ok && code.Timeout > 0 {
		if own := time.Duration(min(code.Timeout, 1<<32)) * time.Second; limit == 0 || own < limit {
			return own, true
		}
	}
	return limit, set
}
