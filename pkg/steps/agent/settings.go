package agent

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/llm"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow"
)

// Render expands a template.
type Render func(workflow.Template) (string, error)

// expander expands settings, and keeps the first fault so that its callers need no checks between.
type expander struct {
	render Render
	err    error
}

func (x *expander) text(t workflow.Template) string {
	if t.Static() || x.err != nil {
		return strings.TrimSpace(t.Source)
	}
	var text string
	text, x.err = x.render(t)
	return strings.TrimSpace(text)
}

func (x *expander) fail(format string, args ...any) {
	x.err = cmp.Or(x.err, fmt.Errorf(format, args...))
}

func (x *expander) whole(key string, n workflow.Number, least, otherwise int) int {
	text := x.text(n.Template)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(value) < least {
		x.fail("%s is %q, not a whole number of at least %d", key, text, least)
	}
	return int(value)
}

// data expands a free-form setting: a scalar as text, a list as JSON.
func (x *expander) data(d workflow.Data) string {
	if d.Form == workflow.Text {
		return x.text(d.Template)
	}
	if d.Form < workflow.List {
		return d.Text
	}
	text, _ := d.Encode(func(leaf workflow.Value) (string, error) { // x keeps the fault
		return workflow.Value{Form: workflow.Text, Text: x.text(leaf.Template)}.JSON(), nil
	})
	return text
}

const (
	defaultIterations = 8196
	defaultHistory    = 50
)

// limits are an agent's numbers.
type limits struct {
	iterations  int
	history     int
	maxTokens   int64
	temperature *float64
	retry       llm.Retry
}

func (d *Definition) limits(x *expander) limits {
	l := limits{
		iterations: x.whole("max_iterations", d.MaxIterations, 1, defaultIterations),
		history:    x.whole("history_max_messages", d.HistoryMaxMessages, 0, defaultHistory),
		maxTokens:  int64(x.whole("max_tokens", d.maxTokens, 1, 0)),
		retry: llm.Retry{
			Attempts: x.whole("retry_max_attempts", d.RetryMaxAttempts, 1, 0),
			Initial:  time.Duration(x.whole("retry_initial_delay", d.RetryInitialDelay, 1, 0)) * time.Millisecond,
			Max:      time.Duration(x.whole("retry_max_delay", d.RetryMaxDelay, 1, 0)) * time.Millisecond,
		},
	}
	if text := x.text(d.models.Temperature.Template); text != "" {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(value >= 0) || math.IsInf(value, 0) {
			x.fail("temperature is %q, not a number of at least 0", text)
		}
		l.temperature = &value
	}
	return l
}

// keys returns the keys that the workflow names, by provider ID.
func (d *Definition) keys(x *expander) map[string]string {
	keys := map[string]string{}
	for _, entry := range d.ProviderKeys {
		if p := provider.Find(entry.Key.Text); p != nil {
			keys[p.ID] = x.text(entry.Value)
		}
	}
	for _, entry := range d.rest {
		if name, ok := strings.CutSuffix(entry.Key.Text, "_api_key"); ok && provider.Find(name) != nil {
			id := provider.Find(name).ID
			keys[id] = cmp.Or(x.data(entry.Value), keys[id])
		}
	}
	return keys
}

func (d *Definition) choice(x *expander) llm.Choice {
	choice := llm.Choice{Keys: d.keys(x)}
	if len(d.models.Models) > 0 {
		choice.First = new(d.named(x, d.firstModel(x)))
	}
	if !d.model.Blank() {
		choice.First = d.shortModel(x, choice.First)
	}
	if d.models.Fallback != nil {
		choice.Fallback = new(d.named(x, d.models.Fallback))
	}
	if d.cascades {
		for _, m := range d.models.Cascade {
			choice.Cascade = append(choice.Cascade, d.named(x, m))
		}
	}
	d.tune(x, &choice)
	return choice
}

// shortModel reads the model key of overrides. A name alone keeps the provider and the address of
// the model beneath it, if there is one.
func (d *Definition) shortModel(x *expander, beneath *llm.Named) *llm.Named {
	named := d.named(x, &workflow.Model{Provider: d.provider, Model: d.model})
	if named.Provider == "" && beneath != nil {
		named.Provider, named.BaseURL = beneath.Provider, beneath.BaseURL
		// At OpenRouter, and at a gateway, the part before a slash belongs to the name.
		if named.BaseURL != "" || provider.Find(named.Provider) == provider.Find(provider.OpenRouter) {
			return &named
		}
	}
	if whole, err := llm.ParseModel(named.Model); err == nil && d.provider.Blank() && named.Model == x.text(d.model) {
		return &whole
	}
	return &named
}

// firstModel returns the entry of models that agentDefinedSettings.default names, or else the first.
func (d *Definition) firstModel(x *expander) *workflow.Model {
	models := d.models.Models
	for _, key := range [...]string{"agentDefinedSettings", "agent_defined_settings"} {
		settings, _ := d.models.Rest.Get(key)
		name := x.data(workflow.Data{Value: settings.Get("default")})
		if name == "" {
			continue
		}
		if i := slices.IndexFunc(models, func(m *workflow.Model) bool { return x.text(m.Model) == name || m.DisplayName == name }); i >= 0 {
			return models[i]
		}
		x.fail("%s.default is %q, which is not among llm_config.models", key, name)
	}
	return models[0]
}

func (d *Definition) named(x *expander, m *workflow.Model) llm.Named {
	named := llm.Named{Provider: x.text(m.Provider), Model: x.text(m.Model), BaseURL: x.text(m.BaseURL)}
	for _, custom := range d.models.CustomModels {
		if x.text(custom.Name) == named.Model {
			return llm.Named{Provider: x.text(custom.Provider), Model: x.text(custom.ModelID), BaseURL: cmp.Or(named.BaseURL, x.text(custom.BaseURL)),
				MaxTokens: int64(x.whole("max_output_tokens", custom.MaxOutputTokens, 1, 0))}
		}
	}
	return named
}

func (d *Definition) externalSettings(x *expander) map[string]string {
	settings := map[string]string{}
	for _, entry := range d.rest {
		if strings.HasPrefix(entry.Key.Text, "external_agent_") {
			settings[entry.Key.Text] = x.data(entry.Value)
		}
	}
	return settings
}
