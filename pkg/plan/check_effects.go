package plan

import (
	"slices"
	"strings"

	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// setting returns the value that wins among an agent's overrides, its own keys and the agent that it starts from.
func (b *builder) setting(a *workflow.Agent, get func(*workflow.Settings) string) string {
	base, _ := b.w.Agents.Get(strings.TrimSpace(a.Agent.Text))
	for _, layer := range [...]*workflow.Agent{a, base} {
		if layer == nil {
			continue
		}
		if o := layer.Overrides; o != nil && get(&o.Settings) != "" {
			return get(&o.Settings)
		}
		if value := get(&layer.Settings); value != "" {
			return value
		}
	}
	return ""
}

func typeOf(s *workflow.Settings) string     { return s.Type.Text }
func strategyOf(s *workflow.Settings) string { return s.SessionStrategy.Text }
func restoreOf(s *workflow.Settings) string  { return s.RestoreSessionID.Source }

// checkEffects reports the keys of an agent that its other keys leave without effect.
func (b *builder) checkEffects(a *workflow.Agent) {
	kind := b.setting(a, typeOf)
	program := workflow.AgentType(kind).Program()
	places := []*workflow.Place{&a.Place}
	if o := a.Overrides; o != nil {
		places = append(places, &o.Place)
		b.checkRest(o.Rest, program)
	}
	for _, place := range places {
		idle := func(key, when string) *diag.Diagnostic {
			return b.r.Warnf(place.KeyAt(key), diag.NoEffect, "%q has no effect %s", key, when)
		}
		if place.Has("session_id") && b.setting(a, strategyOf) != "fixed" {
			idle("session_id", "without session_id_strategy: fixed")
		}
		for _, key := range strings.Fields("llm llm_config model temperature max_tokens max_iterations tool_choice history_compression mcp_servers skills_config") {
			if program != "" && place.Has(key) {
				idle(key, "on a "+kind).Fix("that program takes only the keys that start with external_agent_%s_", program)
			}
		}
	}
}

// checkRest reports the keys of overrides that nothing reads.
func (b *builder) checkRest(rest workflow.Map[workflow.Data], program string) {
	for _, entry := range rest {
		key := entry.Key
		owner, isKey := strings.CutSuffix(key.Text, "_api_key")
		kinds := workflow.AgentTypes()
		i := slices.IndexFunc(kinds, func(t workflow.AgentType) bool { return t.External() && strings.HasPrefix(key.Text, t.SettingPrefix()) })
		switch {
		case i >= 0 && kinds[i].Program() != program:
			b.r.Warnf(key.Pos, diag.NoEffect, "%q has no effect without type: %s", key.Text, kinds[i])
		case key.Text == "subprocess_mode" && entry.Value.Text == "docker":
			b.r.Warnf(key.Pos, diag.NoEffect, "%q has no effect: commands run on this machine", key.Text).Fix("run braidrun itself in a container")
		case i < 0 && key.Text != "language" && key.Text != "subprocess_mode" && (!isKey || provider.Find(owner) == nil):
			b.reportStray(key, "remove it; a setting for the provider goes into llm_config.extra_body")
		}
	}
}

// checkRoles reports agents that a step uses in a way that their settings do not fit.
func (b *builder) checkRoles(n *Node) {
	for _, a := range n.Uses.Inline {
		if kind := b.setting(a, typeOf); workflow.AgentType(kind).External() {
			b.r.Errorf(a.Pos, diag.BadValue, "the orchestrator is a %s, which cannot be given the tools that delegate", kind).
				Fix("use an agent with a model; the participants may be of any type")
		}
		b.checkForgetful(a, a.Pos, "the orchestrator")
	}
	var seen []string
	for _, name := range n.Uses.Agents {
		a, _ := b.w.Agents.Get(name.Text)
		startedFrom := slices.ContainsFunc(n.Uses.Inline, func(o *workflow.Agent) bool { return o.Agent.Pos == name.Pos })
		if a != nil && name.Pos != n.Step.Agent.Pos && !startedFrom && !slices.Contains(seen, name.Text) {
			seen = append(seen, name.Text)
			b.checkForgetful(a, name.Pos, "the agent "+name.Text)
		}
	}
}

// checkForgetful reports a session on an agent whose every question here starts afresh.
func (b *builder) checkForgetful(a *workflow.Agent, pos diag.Pos, who string) {
	if strategy := b.setting(a, strategyOf); strategy != "" && strategy != "auto" || b.setting(a, restoreOf) != "" {
		b.r.Warnf(pos, diag.NoEffect, "the session of %s has no effect here: only agent steps read and add to a history", who).
			Fix("use an agent with no session, and put what it must know into the step's text")
	}
}
