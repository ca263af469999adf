package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/workflow"
)

// Definition is an agent with its preset, its own keys and its overrides merged, before any
// template is expanded. It is immutable, and may serve many steps at once.
type Definition struct {
	Name    string
	Preset  string
	Purpose string // its description, or its preset's

	workflow.Settings
	groups      []string
	namedGroups bool // the file lists them, which grants what they need
	noHistory   bool
	noSkills    bool
	cascades    bool

	models          workflow.LLMConfig
	model, provider workflow.Template // written directly in overrides, over models
	softTemperature bool
	maxTokens       workflow.Number
	toolChoice      workflow.Template
	outputDir       workflow.Template
	rest            workflow.Map[workflow.Data]
}

// Define merges an agent's settings. declared holds the agent that an orchestrator may start from.
func Define(name string, a *workflow.Agent, declared workflow.Map[*workflow.Agent]) *Definition {
	d := &Definition{Name: name}
	if base, _ := declared.Get(strings.TrimSpace(a.Agent.Text)); base != nil {
		d.add(base)
	}
	d.add(a)
	return d
}

func (d *Definition) add(a *workflow.Agent) {
	if p, ok := findPreset(a.PresetName()); ok {
		d.addPreset(p)
	} else if a.Agent.Blank() && (a.LLM != nil || a.Has("tools")) {
		d.Strategy.Text = "just_work_parallel" // the default of the older, inline form
	}
	d.Purpose = cmp.Or(a.Description, d.Purpose)
	d.addSettings(&a.Settings, &a.Place)
	if a.Has("tools") {
		d.groups, d.namedGroups = workflow.Texts(a.Tools), true
	}
	if l := a.LLM; l != nil {
		config := workflow.LLMConfig{Models: l.Models, Temperature: l.Temperature, Fallback: l.Fallback, CustomModels: l.CustomModels}
		if len(l.Models) == 0 {
			config.Models = []*workflow.Model{{Provider: l.Provider, Model: l.Model}}
		}
		d.addModels(&config)
		over(&d.maxTokens, l.MaxTokens)
	}
	if o := a.Overrides; o != nil {
		d.addOverrides(o)
	}
}

func (d *Definition) addPreset(p Preset) {
	d.Preset, d.Purpose, d.groups, d.softTemperature = p.Name, p.Purpose, p.Tools, true
	d.SystemPrompt.Source, d.Strategy.Text = p.Prompt, p.Strategy
	d.MaxIterations.Source = strconv.Itoa(p.MaxIterations)
	d.models.Temperature.Source = strconv.FormatFloat(p.Temperature, 'f', -1, 64)
	switch p.Name {
	case "lightweight":
		d.noHistory = true
		d.RetryMaxAttempts.Source, d.RetryInitialDelay.Source, d.RetryMaxDelay.Source = "2", "500", "5000"
	case "chat":
		d.HistoryMaxMessages.Source = "100"
	}
}

func (d *Definition) addOverrides(o *workflow.Overrides) {
	d.addSettings(&o.Settings, &o.Place)
	d.addModels(&workflow.LLMConfig{Temperature: o.Temperature})
	if !o.Model.Blank() {
		d.model, d.provider = o.Model, o.Provider
	}
	if o.LLMConfig != nil {
		d.addModels(o.LLMConfig)
	}
	if o.Has("tool_set") {
		d.groups, d.namedGroups = workflow.Texts(o.ToolSet), true
	}
	if o.Has("cascade_fallback_enabled") {
		d.cascades = o.Cascade
	}
	if o.Has("disable_skills") {
		d.noSkills = o.DisableSkills
	}
	over(&d.maxTokens, o.MaxTokens)
	over(&d.toolChoice, o.ToolChoice)
	over(&d.outputDir, o.OutputDir)
	d.rest = merged(d.rest, o.Rest)
}

func (d *Definition) addSettings(s *workflow.Settings, written *workflow.Place) {
	if written.Has("system_prompt") { // an empty one removes the preset's
		d.SystemPrompt = s.SystemPrompt
	}
	if written.Has("history_enabled") {
		d.noHistory = !s.HistoryEnabled
	} else if !s.SessionStrategy.Blank() {
		d.noHistory = false // a session that was asked for outweighs a preset that keeps none
	}
	over(&d.Type, s.Type)
	over(&d.Strategy, s.Strategy)
	over(&d.SubAgentStrategy, s.SubAgentStrategy)
	over(&d.MaxIterations, s.MaxIterations)
	over(&d.WorkingDir, s.WorkingDir)
	over(&d.RetryMaxAttempts, s.RetryMaxAttempts)
	over(&d.RetryInitialDelay, s.RetryInitialDelay)
	over(&d.RetryMaxDelay, s.RetryMaxDelay)
	over(&d.SessionStrategy, s.SessionStrategy)
	over(&d.SessionID, s.SessionID)
	over(&d.RestoreSessionID, s.RestoreSessionID)
	over(&d.HistoryMaxMessages, s.HistoryMaxMessages)
	over(&d.HistoryRoot, s.HistoryRoot)
	d.Compression, d.Skills = cmp.Or(s.Compression, d.Compression), cmp.Or(s.Skills, d.Skills)
	d.ProviderKeys, d.MCPServers = merged(d.ProviderKeys, s.ProviderKeys), merged(d.MCPServers, s.MCPServers)
}

func (d *Definition) addModels(c *workflow.LLMConfig) {
	m := &d.models
	if len(c.Models) > 0 {
		m.Models, d.model = c.Models, workflow.Template{}
	}
	if c.Cascade != nil {
		m.Cascade = c.Cascade
	}
	if c.CustomModels != nil {
		m.CustomModels = c.CustomModels
	}
	if !c.Temperature.Blank() {
		m.Temperature, d.softTemperature = c.Temperature, false
	}
	over(&m.Effort, c.Effort)
	over(&m.TopP, c.TopP)
	over(&m.Seed, c.Seed)
	m.API, m.Stop = cmp.Or(c.API, m.API), overlaid(m.Stop, c.Stop)
	m.Headers, m.ExtraBody = overlaid(m.Headers, c.Headers), overlaid(m.ExtraBody, c.ExtraBody)
	m.Fallback, m.Rest = cmp.Or(c.Fallback, m.Fallback), merged(m.Rest, c.Rest)
}

// over replaces a setting with one that is set.
func over[T interface{ Blank() bool }](old *T, value T) {
	if !value.Blank() {
		*old = value
	}
}

// merged returns the entries of both maps; those of top win.
func merged[T any](base, top workflow.Map[T]) workflow.Map[T] {
	base = slices.DeleteFunc(slices.Clone(base), func(e workflow.Entry[T]) bool {
		_, replaced := top.Get(e.Key.Text)
		return replaced
	})
	return append(base, top...)
}

// overlaid is merged for free-form settings: mappings merge, and any other value that is set replaces.
func overlaid(base, top workflow.Data) workflow.Data {
	if top.Form == workflow.Null {
		return base
	}
	for i, key := range base.Keys {
		if top.Form == workflow.Object && !slices.Contains(workflow.Texts(top.Keys), key.Text) {
			top.Keys, top.Items = append(slices.Clip(top.Keys), key), append(slices.Clip(top.Items), base.Items[i])
		}
	}
	return top
}

// Has reports whether the agent's tool_set holds a group.
func (d *Definition) Has(group string) bool { return slices.Contains(d.groups, group) }
