package workflow

import (
	"slices"
	"strings"
	"time"

	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/diag"
)

// Retry tries a failed step again.
type Retry struct {
	Place
	MaxAttempts  int            `key:"max_attempts" default:"3" min:"1" doc:"Attempts in all, the first included"`
	Backoff      backoff.Growth `key:"backoff" default:"exponential" enum:"constant linear exponential" doc:"How the pause grows"`
	InitialDelay int64          `key:"initial_delay" default:"1000" min:"1" doc:"The first pause, in milliseconds"`
	MaxDelay     int64          `key:"max_delay" default:"60000" doc:"The longest pause, in milliseconds"`
}

// Check reports a cap below the first pause.
func (t *Retry) Check(r diag.Reporter) {
	if t.MaxDelay < t.InitialDelay {
		r.Errorf(t.At("max_delay"), diag.Conflict, "max_delay (%d) is below initial_delay (%d)", t.MaxDelay, t.InitialDelay).Fix("both are in milliseconds")
	}
}

// Policy returns the pauses.
func (t *Retry) Policy() backoff.Policy {
	millis := func(n int64) time.Duration { return time.Duration(min(n, 1<<42)) * time.Millisecond }
	return backoff.Policy{Growth: t.Backoff, Initial: millis(t.InitialDelay), Max: millis(t.MaxDelay)}
}

// Extract takes a variable from a step's output.
type Extract struct {
	Place
	Variable Name     `key:"variable" is:"required text" doc:"The variable to set"`
	Pattern  *Pattern `key:"pattern" doc:"A regular expression; the value is group 1 of its first match, or the match"`
	JSONPath Name     `key:"json_path" doc:"A path such as $.items[0].id into the JSON in the output"`
	Default  Template `key:"default" doc:"The value after a miss. With none, a step that then reads the variable fails"`

	Path jsontext.Path
}

// Check parses the path.
func (e *Extract) Check(r diag.Reporter) {
	e.ExactlyOne(r, "pattern", "json_path")
	if !e.Has("json_path") {
		return
	}
	rest, ok := strings.CutPrefix(strings.TrimSpace(e.JSONPath.Text), "$")
	var err error
	e.Path, err = jsontext.ParsePath(rest)
	if !ok {
		r.Errorf(e.JSONPath.Pos, diag.BadValue, "json_path must start with $").Fix("write $.%s", strings.TrimPrefix(rest, "."))
	} else if err != nil {
		r.Errorf(e.JSONPath.Pos, diag.BadValue, "bad json_path: %v", err).Fix("only $, .key and [n] are understood")
	}
}

// Aggregate merges values into a variable.
type Aggregate struct {
	Place
	Sources        []Template `key:"sources" is:"required text" min:"2" doc:"The values"`
	Strategy       string     `key:"strategy" default:"concat" enum:"concat json_array numbered_list pick_longest pick_shortest" doc:"How to merge them"`
	Separator      string     `key:"separator" default:"\n\n---\n\n" doc:"What concat puts between them"`
	OutputVariable Name       `key:"output_variable" is:"required text" doc:"The variable to set"`
}

// Check reports a separator that the strategy does not use.
func (a *Aggregate) Check(r diag.Reporter) {
	// The reference engine's writer spells out the default.
	if a.Strategy != "concat" && a.Has("separator") && a.Separator != "\n\n---\n\n" {
		r.Warnf(a.KeyAt("separator"), diag.NoEffect, "\"separator\" has no effect without strategy: concat")
	}
}

func (a *Aggregate) describe(u *Uses) {
	if a == nil {
		return
	}
	name := a.OutputVariable.Text
	u.Read(a.Sources...)
	u.Write(name)
	if !slices.ContainsFunc(a.Sources, func(t Template) bool { return strings.Contains(t.Source, name) }) {
		u.Locals = append(u.Locals, name)
	}
}

// Iterate runs a step once for each item of a list.
type Iterate struct {
	Place
	Source          Template `key:"source" is:"required text" doc:"The list, as text"`
	Delimiter       string   `key:"delimiter" default:"\n" doc:"What separates items; json_array reads the source as JSON"`
	ItemVariable    string   `key:"item_variable" is:"text" default:"current_item" doc:"Holds the item; with _total added, the count"`
	IndexVariable   string   `key:"index_variable" default:"current_index" doc:"Holds the index, from 0"`
	ResultsVariable string   `key:"results_variable" doc:"Gets the joined outputs"`
	MaxItems        int      `key:"max_items" min:"0" doc:"Take only this many; 0 is all"`
	Parallel        bool     `key:"parallel" doc:"Run items at once"`
	MaxParallel     int      `key:"max_parallel" is:"null" min:"1" doc:"The most items at once"`
}

// Check reports settings that cannot work.
func (it *Iterate) Check(r diag.Reporter) {
	if it.Delimiter == "" {
		r.Errorf(it.At("delimiter"), diag.BadValue, "the delimiter is empty").Fix("leave it out to split at line ends")
	}
	if it.MaxParallel > 1 && !it.Parallel {
		r.Warnf(it.KeyAt("max_parallel"), diag.NoEffect, "\"max_parallel\" has no effect without parallel: true")
	}
}

func (it *Iterate) describe(u *Uses) {
	if it != nil {
		u.ReadList(it.Source)
		u.Locals = append(u.Locals, it.ItemVariable, it.IndexVariable, it.ItemVariable+"_total")
		u.Write(it.ResultsVariable)
	}
}

// TaskVariable holds, for an input that mentions it, one of parallel.tasks.
const TaskVariable = "task"

// Parallel sends several prompts to one agent.
type Parallel struct {
	Tasks       []Template `key:"tasks" is:"required" min:"1" doc:"The prompts, or with {{task}} in input, what goes there"`
	Aggregate   bool       `key:"aggregate_results" default:"true" doc:"Join the replies; else the output is the last one"`
	MaxParallel int        `key:"max_parallel" is:"null" min:"1" doc:"The most prompts at once"`
}

func (p *Parallel) describe(u *Uses) {
	if p != nil {
		u.ReadList(p.Tasks...)
		u.Locals = append(u.Locals, TaskVariable)
	}
}

// What follows a step's name in the verdict of its repeat_until, and in the variable that says how it ended.
const (
	VerdictSuffix   = ":evaluate"
	ConvergedSuffix = "_converged"
)

// Repeat runs a step until a condition holds.
type Repeat struct {
	Place
	Condition       *Condition `key:"condition" is:"required" doc:"Tested after each round"`
	MaxIterations   int        `key:"max_iterations" default:"5" min:"1" max:"1000" doc:"The most rounds"`
	OnExhausted     string     `key:"on_exhausted" default:"continue" enum:"continue fail" doc:"What running out of rounds does, besides setting STEP_converged to false"`
	EvaluateAgent   Name       `key:"evaluate_agent" doc:"An agent that judges each round; its reply is the output STEP:evaluate"`
	EvaluatePrompt  Template   `key:"evaluate_prompt" doc:"What it is asked; by default, to judge the round's output"`
	ExtractPattern  *Pattern   `key:"extract_pattern" doc:"A regular expression on the verdict, or with no judge on the output"`
	ExtractVariable Name       `key:"extract_variable" doc:"The variable that it sets"`
	Jev             *RepeatJev `key:"jev" is:"hosted" doc:"Judge with the Jev service"`
}

// Check reports keys that belong together or exclude each other.
func (p *Repeat) Check(r diag.Reporter) {
	pattern := ""
	if p.ExtractPattern != nil {
		pattern = p.ExtractPattern.Text
	}
	switch {
	case p.Jev != nil:
		for key, value := range map[string]string{"evaluate_agent": p.EvaluateAgent.Text, "evaluate_prompt": p.EvaluatePrompt.Source,
			"extract_pattern": pattern, "extract_variable": p.ExtractVariable.Text} {
			if !blank(value) {
				p.AtMostOne(r, "jev", key)
			}
		}
		checkJevNames(r, p.Jev.Writes(nil))
		return
	case !blank(pattern):
		p.Needs(r, "extract_variable", p.ExtractVariable.Text, "extract_pattern")
	case !p.ExtractVariable.Blank():
		p.Needs(r, "extract_pattern", pattern, "extract_variable")
	}
	if !p.EvaluatePrompt.Blank() && p.EvaluateAgent.Blank() {
		r.Warnf(p.KeyAt("evaluate_prompt"), diag.NoEffect, "\"evaluate_prompt\" has no effect without \"evaluate_agent\"")
	}
}

func (p *Repeat) describe(u *Uses) {
	if p == nil {
		return
	}
	u.Loops = true
	u.Test(p.Condition)
	u.Call(p.EvaluateAgent)
	u.Read(p.EvaluatePrompt)
	u.Write(p.ExtractVariable.Text, u.Step+ConvergedSuffix)
	u.Outputs = append(u.Outputs, VerdictSuffix)
	if p.Jev != nil {
		u.Read(p.Jev.State)
		p.Jev.describe(u, nil)
	}
}

// StructuredOutput makes a step's output JSON that fits a schema.
type StructuredOutput struct {
	Place
	Schema      Value    `key:"schema" is:"required" doc:"A JSON Schema, inline or as the path of a file beside the workflow"`
	WriteTo     Template `key:"write_to" doc:"Also save the JSON to this file"`
	Format      string   `key:"format" default:"json" enum:"json" is:"anycase" doc:"Always json"`
	FailOnEmpty bool     `key:"fail_on_empty" default:"true" doc:"Fail on an empty reply; else the output is empty"`

	// JSON is the schema, wherever it was written. The parser sets it.
	JSON string
}

// Builtin reports whether the schema names the hosted service's own report type.
func (s *StructuredOutput) Builtin() bool {
	name := s.Schema.Text
	return name == "ai_commentary_parts" || name == "ai_commentary_parts_v1" || name == "periodic_ai_commentary_parts"
}

func (s *StructuredOutput) describe(u *Uses) {
	if s == nil {
		return
	}
	u.Read(s.WriteTo)
	if s.Builtin() {
		u.NeedHost("the schema "+s.Schema.Text, s.Schema.Pos)
	}
}
