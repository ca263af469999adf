package workflow

import (
	"strings"

	"braidrun/pkg/workflow/diag"
)

// Agent is a model with a prompt and tools. Its preset is the base, keys written on the agent go
// over that, and overrides go over both.
type Agent struct {
	Place
	Preset       Name             `key:"preset" doc:"A built-in set of settings; see braidrun presets"`
	Agent        Name             `key:"agent" doc:"For an orchestrator: the declared agent to start from"`
	Description  string           `key:"description" doc:"What the agent is for"`
	MediaType    string           `key:"media_type" is:"inert"`
	Translations Map[Translation] `key:"translations" doc:"Name and description by locale"`
	LLM          *LLM             `key:"llm" doc:"The model; the same as overrides.llm_config"`
	Tools        []Name           `key:"tools" doc:"Tool groups; the same as overrides.tool_set"`
	Settings
	Overrides *Overrides `key:"overrides" is:"verbatim" doc:"Settings merged over the preset. An unknown key gets a warning, and a near miss is an error"`

	templates []Template
}

// Settings may stand on an agent or in its overrides. Ask the enclosing Place whether a flag is set.
type Settings struct {
	Type               Name            `key:"type" doc:"universal_agent, or claude_code_agent or codex_agent to hand the step to that program"`
	SystemPrompt       Template        `key:"system_prompt" doc:"The system prompt"`
	Strategy           Name            `key:"strategy" doc:"A name with parallel in it runs a reply's tool calls at once"`
	SubAgentStrategy   Name            `key:"sub_agent_strategy" doc:"The same for sub-agents"`
	MaxIterations      Number          `key:"max_iterations" doc:"The most model calls in one step; running out is a failure"`
	WorkingDir         Template        `key:"working_dir" alias:"workspace_dir" doc:"The directory that the agent's tools work in"`
	ProviderKeys       Map[Template]   `key:"llm_provider_keys" doc:"API keys by provider; use secret references"`
	RetryMaxAttempts   Number          `key:"retry_max_attempts" doc:"Attempts for one model call"`
	RetryInitialDelay  Number          `key:"retry_initial_delay" doc:"The first pause between them, in milliseconds"`
	RetryMaxDelay      Number          `key:"retry_max_delay" doc:"The longest pause, in milliseconds"`
	SessionStrategy    Name            `key:"session_id_strategy" doc:"Who shares a history: auto (no one), per_execution (the agent's steps in a run), per_agent (all runs) or fixed"`
	SessionID          Template        `key:"session_id" doc:"For fixed: the session"`
	RestoreSessionID   Template        `key:"restore_session_id" doc:"Start from this session's history"`
	HistoryEnabled     bool            `key:"history_enabled" is:"null" doc:"Set to false, no history is replayed"`
	HistoryMaxMessages Number          `key:"history_max_messages" doc:"The most messages replayed; 50 unless set, and 0 is all"`
	HistoryRoot        Template        `key:"history_storage_root" doc:"Where histories that outlive a run are kept"`
	Compression        *Compression    `key:"history_compression" is:"verbatim" doc:"Sum up the history after each round of tool calls"`
	MCPServers         Map[*MCPServer] `key:"mcp_servers" is:"null" doc:"MCP servers whose tools the agent gets, by name"`
	Skills             *Skills         `key:"skills_config" is:"verbatim" doc:"Where skills are found"`
	InertSettings
}

// Overrides are merged over an agent's preset.
type Overrides struct {
	Place
	LLMConfig   *LLMConfig `key:"llm_config" doc:"The model"`
	Model       Template   `key:"model" is:"late" doc:"The model in short: PROVIDER/NAME, or a name alone"`
	Provider    Template   `key:"provider" is:"late" doc:"The provider of model"`
	Temperature Number     `key:"temperature" is:"late" doc:"The same as llm_config.temperature"`
	ToolSet     []Name     `key:"tool_set" is:"null" doc:"Tool groups. Naming shell or web here allows them"`
	Settings
	MaxTokens     Number    `key:"max_tokens" doc:"The most tokens in one reply"`
	ToolChoice    Template  `key:"tool_choice" doc:"auto, required, none, or a tool's name"`
	Cascade       bool      `key:"cascade_fallback_enabled" is:"null" doc:"Try llm_config.cascade_fallbacks when the model fails"`
	OutputDir     Template  `key:"output_dir" doc:"The directory that the agent may write in"`
	DisableSkills bool      `key:"disable_skills" is:"null" doc:"Offer no skills"`
	Rest          Map[Data] `key:"*" doc:"language (of the replies), PROVIDER_api_key, and external_agent_claude_* and external_agent_codex_*"`
}

// LLMConfig chooses a model.
type LLMConfig struct {
	Place
	Models       []*Model       `key:"models" is:"null" doc:"The first is used"`
	Temperature  Number         `key:"temperature" doc:"Sent to models that take one"`
	Fallback     *Model         `key:"fallback" doc:"Used if the first model's provider has no key"`
	Cascade      []*Model       `key:"cascade_fallbacks" alias:"cascadeFallbacks" is:"null" doc:"Tried in order when the model fails"`
	CustomModels []*CustomModel `key:"custom_models" alias:"customModels" is:"null" doc:"Names for models"`
	Effort       Template       `key:"reasoning_effort" alias:"reasoningEffort" is:"late" doc:"How much the model reasons: none, minimal, low, medium, high, xhigh or max"`
	TopP         Number         `key:"top_p" alias:"topP" is:"late" doc:"From 0 to 1; sent to models that take it"`
	Seed         Number         `key:"seed" is:"late" doc:"A whole number; sent on Chat Completions"`
	Stop         Data           `key:"stop" is:"late" doc:"A text, or a list of texts, at which the reply ends"`
	API          string         `key:"api" is:"late" enum:"responses chat messages" doc:"The API to speak; by default the provider's usual one"`
	Headers      Data           `key:"headers" is:"late" doc:"A mapping of request headers for the first model's server"`
	ExtraBody    Data           `key:"extra_body" alias:"extraBody" is:"late" doc:"A mapping of fields laid over each request to the first model's server"`
	Rest         Map[Data]      `key:"*" doc:"agentDefinedSettings.default names the entry of models to use"`
}

// Stops returns the stop sequences, whether one is written or a list.
func (c *LLMConfig) Stops() []Value {
	if c.Stop.Form == Null || c.Stop.Form == List {
		return c.Stop.Items
	}
	return []Value{c.Stop.Value}
}

// LLM is the older spelling of LLMConfig.
type LLM struct {
	Place
	Provider     Template       `key:"provider" is:"required" doc:"The provider"`
	Model        Template       `key:"model" is:"required" doc:"The model"`
	Temperature  Number         `key:"temperature" doc:"Sent to models that take one"`
	MaxTokens    Number         `key:"max_tokens" doc:"The most tokens in one reply"`
	Models       []*Model       `key:"models" is:"null" doc:"If set, the first is used instead"`
	Fallback     *Model         `key:"fallback" doc:"Used if the first model's provider has no key"`
	CustomModels []*CustomModel `key:"custom_models" is:"null verbatim" doc:"Names for models"`
}

// Model is a model at a provider.
type Model struct {
	Place
	Provider     Template `key:"provider" is:"required" doc:"The provider"`
	Model        Template `key:"model" is:"required" doc:"The model"`
	BaseURL      Template `key:"base_url" alias:"baseUrl" doc:"Another address for the provider. It gets only a key that the workflow names"`
	MaxToken     Number   `key:"max_token" alias:"maxToken" is:"inert"`
	IsVision     bool     `key:"is_vision" alias:"isVision" is:"inert"`
	Capabilities []Name   `key:"capabilities" is:"inert"`
	DisplayName  string   `key:"display_name" alias:"displayName" is:"inert"`
}

// CustomModel gives a model a name.
type CustomModel struct {
	Place
	Name            Template `key:"name" is:"required" doc:"The name that models may use"`
	Provider        Template `key:"provider" is:"required" doc:"The provider"`
	ModelID         Template `key:"modelId" alias:"model_id" is:"required" doc:"The provider's own name for it"`
	BaseURL         Template `key:"baseUrl" alias:"base_url" doc:"Another address for the provider"`
	MaxOutputTokens Number   `key:"maxOutputTokens" alias:"max_output_tokens" doc:"The most tokens in one reply"`
	Description     string   `key:"description" doc:"What it is for"`
	ContextLength   Number   `key:"contextLength" alias:"context_length" is:"inert"`
	IsVision        bool     `key:"isVision" alias:"is_vision" is:"inert"`
	Capabilities    []Name   `key:"capabilities" is:"inert"`
}

// MCPServer is a source of tools.
type MCPServer struct {
	Place
	Description string        `key:"description" doc:"What it is for"`
	Enabled     bool          `key:"enabled" default:"true" doc:"Set to false, it is not started"`
	Command     Template      `key:"command" doc:"The program to start"`
	Args        []Template    `key:"args" is:"null" doc:"Its arguments"`
	Env         Map[Template] `key:"env" is:"null" doc:"Its environment, besides PATH, HOME, the locale, and proxy and certificate settings"`
	Cwd         Template      `key:"cwd" doc:"Its directory"`
	URL         Template      `key:"url" doc:"The address of a server that is already running"`
	Type        Name          `key:"type" doc:"stdio, or with url: http or sse"`
	Headers     Map[Template] `key:"headers" is:"null" doc:"With url: request headers"`
	Timeout     int64         `key:"timeout" default:"30000" min:"1" doc:"The limit on starting and on each call, in milliseconds"`
	Tools       []string      `key:"tools" min:"1" doc:"The tools to offer, by the server's names; by default all"`
	Shared      bool          `key:"shared" doc:"One server serves the whole run, and not one for each step"`
}

// Check reports a server with no way to reach it, and keys that belong to the other way.
func (s *MCPServer) Check(r diag.Reporter) {
	if !s.Enabled {
		return
	}
	s.ExactlyOne(r, "command", "url")
	for _, w := range s.Written {
		switch {
		case w.Name == "headers" && len(s.Headers) > 0 && !s.Has("url"):
			r.Warnf(w.Key, diag.NoEffect, "%q has no effect without url", w.Name).Fix("give a command its settings in env")
		case (w.Name == "args" && len(s.Args) > 0 || w.Name == "env" && len(s.Env) > 0 || w.Name == "cwd") && !s.Has("command"):
			r.Warnf(w.Key, diag.NoEffect, "%q has no effect without command", w.Name).Fix("give a server at a url its settings in headers")
		}
	}
}

// Compression sums up an agent's history.
type Compression struct {
	Strategy       string `key:"strategy" default:"whole_history" enum:"whole_history whole_history_multi_system from_last_n chunked" doc:"What is summed up"`
	N              int    `key:"n" default:"10" min:"1" doc:"For from_last_n: how many messages"`
	ChunkSize      int    `key:"chunkSize" alias:"chunk_size" default:"5" min:"1" doc:"For chunked: messages in one summary"`
	PreserveMemory bool   `key:"preserveMemory" alias:"preserve_memory" is:"inert"`
}

// Skills says which folders with a SKILL.md an agent is offered.
type Skills struct {
	Enabled           bool       `key:"enabled" default:"true" doc:"Set to false, none"`
	Path              Template   `key:"skillsPath" doc:"The folder of skills; ./skills unless set"`
	AdditionalPaths   []Template `key:"additionalSkillPaths" is:"null" doc:"More folders"`
	ScanStandardPaths bool       `key:"scanStandardPaths" default:"true" doc:"Also look in .braidrun/skills, .agents/skills and .claude/skills"`
	WhitelistMode     bool       `key:"skillWhitelistMode" doc:"Offer only enabledSkills"`
	EnabledSkills     []Name     `key:"enabledSkills" is:"null" doc:"The skills for skillWhitelistMode"`
	DisabledSkills    []Name     `key:"disabledSkills" is:"null" doc:"Skills to leave out"`
	NotLoadSkills     []Name     `key:"notLoadSkills" is:"null" doc:"The same as disabledSkills"`
	MaxPerRequest     int        `key:"maxSkillsPerRequest" is:"inert" min:"1" max:"20"`
	MaxAttachmentSize int64      `key:"maxAttachmentSize" is:"inert" min:"1"`
	MaxContentSize    int64      `key:"maxSkillContentSize" min:"1" doc:"The largest skill, in bytes"`
	Rest              Map[Data]  `key:"*" is:"inert"`
}

// Presets lists the names of the built-in presets.
func Presets() []string {
	return strings.Fields(`universal universal_reasoning lightweight chat coder devops researcher writer data_analyst
		web_scraper communication multimedia_creator office_document word_document excel_workbook
		powerpoint_presentation pdf_processor computer_operator marketing`)
}

// PresetName returns the agent's preset under its present name.
func (a *Agent) PresetName() string {
	if name := strings.TrimSpace(a.Preset.Text); name != "asa" {
		return name
	}
	return "marketing"
}

// Check reports an unknown preset, and notes what the settings read.
func (a *Agent) Check(r diag.Reporter) {
	a.templates = templatesIn(a)
	for _, t := range a.templates {
		for _, ref := range t.Refs() {
			ref.Optional = true
		}
	}
	Among(r, "a preset", Name{a.PresetName(), a.Preset.Pos}, Presets())
	if !a.Preset.Blank() && !a.Agent.Blank() {
		a.AtMostOne(r, "preset", "agent")
	}
}

// SharedSession returns a key that the steps sharing the agent's history have in common, or "" if
// each step has its own. name is the agent's.
func (a *Agent) SharedSession(name string) string {
	strategy, id := a.SessionStrategy, a.SessionID
	if o := a.Overrides; o != nil {
		if !o.SessionStrategy.Blank() {
			strategy = o.SessionStrategy
		}
		if !o.SessionID.Blank() {
			id = o.SessionID
		}
	}
	switch strategy.Text {
	case "fixed":
		if !id.Blank() {
			return "id:" + id.Source
		}
		fallthrough
	case "per_execution", "per_agent":
		return "agent:" + name
	}
	return ""
}
