package plan

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checkLLMConfig reports settings of a model that cannot be sent.
func (b *builder) checkLLMConfig(c *workflow.LLMConfig) {
	if c.Effort.Static() {
		workflow.Among(b.r, "a reasoning_effort", workflow.Name{Text: strings.ToLower(strings.TrimSpace(c.Effort.Source)), Pos: c.Effort.Pos}, provider.Efforts())
	}
	if value, err := strconv.ParseFloat(c.TopP.Source, 64); err == nil && (value < 0 || value > 1) {
		b.r.Errorf(c.TopP.Pos, diag.BadValue, `"top_p" must be a number from 0 to 1`)
	}
	if _, err := strconv.ParseInt(c.Seed.Source, 10, 64); err != nil && c.Seed.Static() && !c.Seed.Blank() {
		b.r.Errorf(c.Seed.Pos, diag.BadValue, `"seed" must be a whole number`)
	}
	for _, stop := range c.Stops() {
		if stop.Form >= workflow.List || stop.Text == "" {
			b.r.Errorf(stop.Pos, diag.BadValue, `"stop" must be a text that is not empty, or a list of such texts`)
		}
	}
	nested := slices.ContainsFunc(c.Headers.Items, func(v workflow.Value) bool { return v.Form >= workflow.List })
	if c.Headers.Form != workflow.Null && c.Headers.Form != workflow.Object || nested {
		b.r.Errorf(c.Headers.Pos, diag.WrongType, `"headers" must be a mapping of names to texts`)
	}
	if c.ExtraBody.Form != workflow.Null && c.ExtraBody.Form != workflow.Object {
		b.r.Errorf(c.ExtraBody.Pos, diag.WrongType, `"extra_body" must be a mapping`)
	}
	for _, entry := range c.Rest {
		if key := entry.Key.Text; key != "agentDefinedSettings" && key != "agent_defined_settings" {
			b.reportStray(entry.Key, "to send it to the provider as it is, move it into llm_config.extra_body")
		}
	}
}

// checkShorthands reports keys of overrides that llm_config says otherwise, or that lack their partner.
func (b *builder) checkShorthands(o *workflow.Overrides) {
	c := o.LLMConfig
	switch {
	case o.Has("model") && c != nil && len(c.Models) > 0:
		b.r.Warnf(o.KeyAt("model"), diag.NoEffect, `"model" has no effect beside llm_config.models`)
	case o.Has("provider") && !o.Has("model"):
		b.r.Warnf(o.KeyAt("provider"), diag.NoEffect, `"provider" has no effect without model`)
	default:
		b.checkProvider(o.Provider)
	}
	if o.Has("temperature") && c != nil && !c.Temperature.Blank() {
		b.r.Warnf(o.KeyAt("temperature"), diag.NoEffect, `"temperature" has no effect beside llm_config.temperature`)
	}
}

// reportStray reports a key at a level that allows unknown keys, where it does nothing.
func (b *builder) reportStray(key workflow.Name, hint string) {
	switch key.Text {
	case "models", "provider", "base_url":
		hint = "write llm_config: {models: [{provider: NAME, model: NAME, base_url: ADDRESS}]}"
	case "api_key":
		hint = "write llm_provider_keys: {PROVIDER: KEY} in overrides"
	case "max_tokens", "tool_choice":
		hint = "move it up, into overrides"
	case "attachments":
		hint = "move it to the step"
	default:
		if slices.ContainsFunc(keysOf[workflow.LLMConfig](), func(k *workflow.Key) bool { return k.Name == key.Text }) {
			hint = "move it into llm_config"
		}
	}
	b.r.Warnf(key.Pos, diag.NoEffect, "%q has no effect here", key.Text).Fix("%s", hint)
}

func keysOf[T any]() []*workflow.Key { return workflow.TypeOf(reflect.TypeFor[T]()).Keys() }

// checkInert reports the keys of T that a place has, and that only the reference engine acts on.
// Names and descriptions are for readers, and need no effect.
func checkInert[T any](b *builder, place *workflow.Place) {
	for _, key := range keysOf[T]() {
		if key.Inert && place.Has(key.Name) && !slices.Contains([]string{"name", "agent_name", "display_name"}, key.Name) {
			b.r.Warnf(place.KeyAt(key.Name), diag.NoEffect, "%q has no effect in braidrun", key.Name).Fix("it can be removed")
		}
	}
}
