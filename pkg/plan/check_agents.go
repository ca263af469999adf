package plan

import (
	"math"
	"slices"
	"strings"

	"braidrun/pkg/internal/jsoncheck"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checkAgents reports settings of agents that cannot work, and schemas that cannot check a reply.
func checkAgents(b *builder) {
	for _, entry := range b.w.Agents[:len(b.w.Agents)-b.w.Inherited] {
		b.checkAgent(entry.Value)
	}
	for _, n := range b.nodes {
		for _, a := range n.Uses.Inline {
			b.checkAgent(a)
		}
		b.checkRoles(n)
		if s := n.Step.Structured; s != nil && s.JSON != "" {
			b.checkSchema(s)
		}
	}
}

func (b *builder) checkSchema(s *workflow.StructuredOutput) {
	if _, err := jsoncheck.Compile(s.JSON); err != nil {
		b.r.Errorf(s.Schema.Pos, diag.BadValue, "bad schema: %v", err)
		return
	}
	checks := slices.DeleteFunc(jsoncheck.Keywords(), func(keyword string) bool { // less those that only describe
		return keyword[0] == '$' || slices.Contains([]string{"title", "description", "default", "deprecated", "examples", "definitions"}, keyword)
	})
	for _, key := range jsoncheck.Unknown(s.JSON) {
		fault := b.reportMisspelt(key, checks)(s.Schema.Pos, diag.UnknownKey, "%q is not a keyword of JSON Schema, so it checks nothing", key).
			Fix("the members of an object go under properties")
		b.suggest(fault, key, jsoncheck.Keywords)
	}
}

func (b *builder) checkAgent(a *workflow.Agent) {
	b.checkEffects(a)
	b.checkSettings(&a.Settings)
	checkInert[workflow.InertSettings](b, &a.Place)
	b.checkGroups(a.Tools)
	if l := a.LLM; l != nil {
		l.MaxTokens.CheckWhole(b.r, "max_tokens", 1, math.MaxInt32)
		own := &workflow.Model{Provider: l.Provider, Model: l.Model}
		b.checkModels(slices.Concat(l.Models, []*workflow.Model{own, l.Fallback}), l.CustomModels)
	}
	o := a.Overrides
	if o == nil {
		return
	}
	b.checkSettings(&o.Settings)
	b.checkGroups(o.ToolSet)
	o.MaxTokens.CheckWhole(b.r, "max_tokens", 1, math.MaxInt32)
	b.checkShorthands(o)
	checkInert[workflow.InertSettings](b, &o.Place)
	if c := o.LLMConfig; c != nil {
		b.checkLLMConfig(c)
		b.checkModels(slices.Concat(c.Models, c.Cascade, []*workflow.Model{c.Fallback}), c.CustomModels)
		if len(c.Cascade) > 0 && !o.Has("cascade_fallback_enabled") && a.Agent.Blank() {
			b.r.Warnf(c.Cascade[0].Pos, diag.NoEffect, "cascade_fallbacks are not tried").Fix("add cascade_fallback_enabled: true to overrides")
		}
	}
}

func (b *builder) checkSettings(s *workflow.Settings) {
	var types []string
	for _, t := range workflow.AgentTypes() {
		types = append(types, string(t))
	}
	workflow.Among(b.r, "a type of agent that braidrun runs", s.Type, types)
	workflow.Among(b.r, "a session_id_strategy", s.SessionStrategy, []string{"auto", "per_execution", "per_agent", "fixed"})
	s.MaxIterations.CheckWhole(b.r, "max_iterations", 1, math.MaxInt32)
	s.RetryMaxAttempts.CheckWhole(b.r, "retry_max_attempts", 1, math.MaxInt32)
	s.RetryInitialDelay.CheckWhole(b.r, "retry_initial_delay", 1, math.MaxInt32)
	s.RetryMaxDelay.CheckWhole(b.r, "retry_max_delay", 1, math.MaxInt32)
	s.HistoryMaxMessages.CheckWhole(b.r, "history_max_messages", 0, math.MaxInt32)
	if k := s.Skills; k != nil && len(k.EnabledSkills) > 0 && !k.WhitelistMode {
		b.r.Warnf(k.EnabledSkills[0].Pos, diag.NoEffect, "\"enabledSkills\" has no effect without skillWhitelistMode: true")
	}
	for _, entry := range s.ProviderKeys {
		if provider.Find(entry.Key.Text) == nil {
			b.r.Warnf(entry.Key.Pos, diag.UnknownName, "no provider is named %q, so its key is not used", entry.Key.Text).Suggest(entry.Key.Text, provider.IDs())
		}
	}
}

func (b *builder) checkGroups(groups []workflow.Name) {
	builtIn := strings.Fields("exit file_system shell web git code_execution skill_tools sub_agent rag_tools")
	for _, group := range groups {
		if group.Text == "rag_tools" && b.isTop && !b.w.Searchable() {
			b.r.Warnf(group.Pos, diag.NoEffect, "there is no knowledge base for rag_tools to search").Fix("add knowledge_base at the top of the file")
		} else if !slices.Contains(builtIn, group.Text) {
			b.r.Warnf(group.Pos, diag.NoEffect, "the tool group %q is not built in, so the agent does not get it", group.Text).
				Fix("add a server with such tools under mcp_servers").Suggest(group.Text, builtIn)
		}
	}
}

func (b *builder) checkModels(models []*workflow.Model, custom []*workflow.CustomModel) {
	for _, m := range custom {
		b.checkProvider(m.Provider)
		checkInert[workflow.CustomModel](b, &m.Place)
	}
	for _, m := range models {
		if m != nil {
			checkInert[workflow.Model](b, &m.Place)
		}
		// A custom model brings its own provider.
		if m != nil && !slices.ContainsFunc(custom, func(c *workflow.CustomModel) bool { return c.Name.Source == m.Model.Source }) {
			b.checkProvider(m.Provider)
		}
	}
}

func (b *builder) checkProvider(name workflow.Template) {
	if name.Static() && !name.Blank() && provider.Find(name.Source) == nil {
		b.r.Errorf(name.Pos, diag.UnknownName, "unknown provider %q", name.Source).
			Fix("use one of %s; for any other compatible server, openai with a base_url", workflow.OneOf(provider.IDs())).Suggest(name.Source, provider.IDs())
	}
}
