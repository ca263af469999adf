// Package workflow is the typed model of a workflow file. It does no I/O.
//
// Its struct tags are the key table (see keys.go): parsing, key order, DTO names, the JSON Schema
// and the reference page all derive from them. Each step kind has a file of its own, and a line in
// Kinds. A type's Check method holds the rules that need nothing outside it.
package workflow

import (
	"slices"

	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// Workflow is one file.
type Workflow struct {
	Place
	Name          string              `key:"name" is:"text" doc:"The workflow's name; by default the file's stem"`
	Version       string              `key:"version" default:"1.0.0" doc:"Free text, matched by a caller's pinned_version"`
	Description   string              `key:"description" doc:"What the workflow is for"`
	Category      string              `key:"category" doc:"A label for catalogues"`
	Tags          []Name              `key:"tags" doc:"Labels for catalogues"`
	Translations  Map[Translation]    `key:"translations" doc:"Name and description by locale"`
	Module        *Module             `key:"module" doc:"The contract for workflows that call this one"`
	Triggers      []*Trigger          `key:"triggers" doc:"Ways to start the workflow"`
	Variables     Map[Value]          `key:"variables" doc:"Start values. A list or map reads as JSON; one with no value must be given with --var"`
	VariableTypes Map[Name]           `key:"variable_types" doc:"file makes a variable an absolute path, with its text in NAME_content; file_or_text does so if the file exists"`
	VariableTags  Map[Name]           `key:"variable_tags" is:"inert" doc:"Group labels for editors"`
	Agents        Map[*Agent]         `key:"agents" doc:"Agents by name"`
	KnowledgeBase *KnowledgeBase      `key:"knowledge_base" doc:"A search index for knowledge steps and agents"`
	Preambles     Map[*Preamble]      `key:"code_preamble" doc:"Code put before every script, by language"`
	RunWhen       RunWhen             `key:"run_when" default:"any_succeeded" enum:"any_succeeded all_succeeded none_failed always" doc:"The default run_when of the steps"`
	Steps         []*Step             `key:"workflow" is:"required" min:"1" doc:"The steps"`
	Notifications Map[*Notification]  `key:"notifications" doc:"Channels for notify actions, by name"`
	ErrorHandling *ErrorHandling      `key:"error_handling" doc:"What any failure sets off"`
	Timeout       *Timeout            `key:"timeout" doc:"Time limits; there are none unless set"`
	Isolation     *DirectoryIsolation `key:"directory_isolation" doc:"Give each step a directory of its own"`
	Concurrency   *Concurrency        `key:"concurrency" doc:"How many steps run at once"`
	Recovery      *Recovery           `key:"recovery" doc:"What serve does with a run that a crash interrupted"`
	GlobalAgent   *GlobalAgent        `key:"global_agent" is:"inert" doc:"The hosted editor's assistant"`

	Source *diag.Source
	Dir    string // absolute; the files that the workflow names resolve here
	// Inherited counts the agents at the end of Agents that the calling workflow declares.
	Inherited int
}

// Check reports unknown preamble languages, and variables that will not be what they seem.
func (w *Workflow) Check(r diag.Reporter) {
	for _, p := range w.Preambles {
		if !slices.Contains(Language("").Choices(), p.Key.Text) {
			r.Errorf(p.Key.Pos, diag.UnknownName, "unknown language %q", p.Key.Text).
				Fix("use one of %s", OneOf(Language("").Choices())).Suggest(p.Key.Text, Language("").Choices())
		}
	}
	Unique(r, "trigger", w.Triggers, func(t *Trigger) Name { return t.Name })
	for _, v := range w.Variables {
		parsed, _ := template.Parse(v.Value.String(), template.Script)
		if refs := parsed.Refs(); len(refs) > 0 {
			r.Warnf(v.Value.Pos, diag.NoEffect, "a start value is not expanded, so the reference in %q stays as text", v.Key.Text).
				Fix("write the reference where it is used, or give the variable its value in a set step")
		}
	}
	for _, t := range w.VariableTypes {
		if near := diag.Nearest(t.Value.Text, []string{"file", "file_or_text"}); near != "" && !IsFile(t.Value.Text) {
			r.Warnf(t.Value.Pos, diag.NoEffect, "the type %q has no effect", t.Value.Text).Fix("did you mean %q?", near)
		}
	}
}

// IsFile reports whether a variable_types value makes its variable a file.
func IsFile(variableType string) bool {
	return variableType == "file" || variableType == "file_or_text"
}

// ContentSuffix ends the name of the variable that holds a file variable's text.
const ContentSuffix = "_content"

// Translation is display text in one locale.
type Translation struct {
	Name        string `key:"name" doc:"The name in this locale"`
	Description string `key:"description" doc:"The description in this locale"`
}

// Preamble is code shared by the scripts of one language.
type Preamble struct {
	Place
	Description string `key:"description" doc:"What the code is for"`
	Inline      Script `key:"inline" doc:"The code"`
	Ref         File   `key:"ref" doc:"A file with the code, beside the workflow file"`
}

// Check reports a preamble with two sources.
func (p *Preamble) Check(r diag.Reporter) { p.AtMostOne(r, "inline", "ref") }

// Notification is where notify sends messages.
type Notification struct {
	Type string   `key:"type" is:"required" enum:"slack discord webhook" doc:"The shape of the message"`
	URL  Template `key:"url" is:"required text" doc:"Where to post it; usually a secret reference"`
}

// ErrorHandling is the reaction to any failed step.
type ErrorHandling struct {
	Place
	OnError         []*Action `key:"on_error" doc:"Actions for any failure, and for the total timeout. They handle nothing"`
	ContinueOnError bool      `key:"continue_on_error" doc:"Set to false, a failure with no handler cancels the run"`
	MaxRetries      int       `key:"max_retries" is:"inert" doc:"Use a step's retry"`
	RetryDelay      string    `key:"retry_delay" is:"inert" doc:"Use a step's retry"`
	MaxDepth        int       `key:"max_sub_workflow_depth" is:"null" min:"1" doc:"How deep sub-workflows may nest; 8 unless set"`
}

// Check reports actions that belong to state machines, and retries that will not happen.
func (e *ErrorHandling) Check(r diag.Reporter) {
	checkStepActions(r, e.OnError)
	if e.MaxRetries > 0 {
		r.Warnf(e.KeyAt("max_retries"), diag.NoEffect, "\"max_retries\" has no effect: no step is tried again for it").
			Fix("give each step that may be repeated retry: {max_attempts: N}")
	}
}

// OnError returns the actions for any failure.
func (w *Workflow) OnError() []*Action {
	if w.ErrorHandling == nil {
		return nil
	}
	return w.ErrorHandling.OnError
}

// FailsFast reports an explicit continue_on_error: false.
func (w *Workflow) FailsFast() bool {
	e := w.ErrorHandling
	return e != nil && e.Has("continue_on_error") && !e.ContinueOnError
}

// Timeout holds the workflow's time limits.
type Timeout struct {
	Total   Duration `key:"total" doc:"For the whole run, less waits for approval"`
	PerStep Duration `key:"per_step" doc:"For each attempt of a step that sets no timeout of its own"`
}

// Concurrency caps a workflow's running steps.
type Concurrency struct {
	Place
	Enabled bool `key:"enabled" default:"true" doc:"Set to false, one step runs at a time"`
	Max     int  `key:"max_concurrency" min:"0" doc:"The most steps at once; 0 is no cap"`
}

// Check reports a cap that enabled overrides.
func (c *Concurrency) Check(r diag.Reporter) {
	if !c.Enabled && c.Max > 1 {
		r.Warnf(c.KeyAt("max_concurrency"), diag.NoEffect, "\"max_concurrency\" has no effect with enabled: false")
	}
}

// MaxConcurrency returns the cap on running steps, or 0 if there is none.
func (w *Workflow) MaxConcurrency() int {
	switch c := w.Concurrency; {
	case c == nil:
		return 0
	case !c.Enabled:
		return 1
	default:
		return c.Max
	}
}

// DirectoryIsolation gives each step an empty directory to work in.
type DirectoryIsolation struct {
	Place
	Enabled            bool   `key:"enabled" default:"true" doc:"Set to false, the block does nothing"`
	BaseDir            string `key:"base_dir" default:".workflow-runs" doc:"The value of {base_dir}"`
	WorkingDirPattern  string `key:"working_dir_pattern" default:"{base_dir}/{user_id}/{execution_id}/{step_name}/workspace" doc:"A step's directory. May also use {agent_name} and {workflow_name}"`
	OutputDirPattern   string `key:"output_dir_pattern" default:"{base_dir}/{user_id}/{execution_id}/output" doc:"The directory that steps share, as output_dir. Unless this or base_dir is set, that is a folder of the run's record"`
	PersistencePattern string `key:"persistence_dir_pattern" default:"{base_dir}/{user_id}/{execution_id}/.snapshots" doc:"The value of persistence_storage_root"`
	SharedCacheDir     string `key:"shared_cache_dir" default:".prompt_cache" doc:"The value of file_cache_storage"`
	SharedHistoryDir   string `key:"shared_history_dir" default:".agent_history" doc:"The value of history_storage_root"`
	SharedSkillsDir    string `key:"shared_skills_dir" default:"./skills" doc:"The value of skills_dir"`
	Cleanup            bool   `key:"cleanup_on_completion" doc:"Delete the steps' directories when the run succeeds"`
	CleanupAfterHours  int    `key:"cleanup_after_hours" is:"inert" doc:"Use runs --prune"`
}

// Isolated reports whether steps get directories of their own.
func (w *Workflow) Isolated() bool { return w.Isolation != nil && w.Isolation.Enabled }

// The built-in variables that steps use most.
const (
	RunIDVariable      = "run_id"
	WorkingDirVariable = "working_dir"
	OutputDirVariable  = "output_dir"
)

// Builtins lists the variables that every step can read.
func Builtins() []string {
	return []string{RunIDVariable, WorkingDirVariable, OutputDirVariable, "output_dir_abs", "skills_dir",
		"shared_skills_dir", "file_cache_storage", "history_storage_root", "persistence_storage_root"}
}

// Recovery says what a restarted server does with an interrupted run.
type Recovery struct {
	AutoResume  bool `key:"auto_resume_on_restart" doc:"Resume the run, if every step that was interrupted is idempotent"`
	MaxAttempts int  `key:"max_auto_resume_attempts" default:"3" min:"1" doc:"How often one run is resumed this way"`
}

// GlobalAgent configures the hosted editor.
type GlobalAgent struct {
	Enabled        bool   `key:"enabled" default:"true" is:"inert"`
	Agent          *Agent `key:"agent" is:"inert"`
	ToolParameters Value  `key:"tool_parameters" is:"inert verbatim"`
	Multimedia     *Media `key:"multimedia" is:"inert"`
}

// Media configures the hosted editor's image and audio models.
type Media struct {
	APIKey             string `key:"api_key" is:"inert"`
	CredentialProvider string `key:"credential_provider" is:"inert"`
	BaseURL            string `key:"base_url" is:"inert"`
	ImageModel         string `key:"image_model" is:"inert"`
	AudioModel         string `key:"audio_model" is:"inert"`
}
