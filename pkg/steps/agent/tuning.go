package agent

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow"
)

// tune adds to a choice of model how the agent wants it called.
func (d *Definition) tune(outer *expander, choice *llm.Choice) {
	x, config := &expander{render: outer.render}, &d.models
	choice.Tuning = llm.Tuning{Effort: strings.ToLower(x.text(config.Effort))}
	if effort := choice.Tuning.Effort; effort != "" && !slices.Contains(provider.Efforts(), effort) {
		x.fail("reasoning_effort is %q; use %s", effort, workflow.OneOf(provider.Efforts()))
	}
	if text := x.text(config.TopP.Template); text != "" {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(value >= 0 && value <= 1) {
			x.fail("top_p is %q, not a number from 0 to 1", text)
		}
		choice.Tuning.TopP = &value
	}
	if text := x.text(config.Seed.Template); text != "" {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			x.fail("seed is %q, not a whole number", text)
		}
		choice.Tuning.Seed = &value
	}
	for _, stop := range config.Stops() {
		if text := x.exact(stop); text != "" {
			choice.Tuning.Stop = append(choice.Tuning.Stop, text)
		}
	}
	choice.Endpoint = llm.Endpoint{API: provider.Wire(config.API), Headers: map[string]string{}}
	for i, name := range config.Headers.Keys {
		choice.Endpoint.Headers[name.Text] = strings.TrimSpace(x.exact(config.Headers.Items[i]))
	}
	choice.Endpoint.ExtraBody, _ = config.ExtraBody.Encode(func(leaf workflow.Value) (string, error) { // x keeps the fault
		return jsontext.Quote(x.exact(leaf)), nil
	})
	if outer.err == nil && !errors.Is(x.err, ErrLater) { // the model can still be checked
		outer.err = x.err
	}
}

// exact expands a scalar, and keeps the white space at its ends.
func (x *expander) exact(v workflow.Value) string {
	if v.Form != workflow.Text || v.Template.Static() || x.err != nil {
		return v.Text
	}
	var text string
	text, x.err = x.render(v.Template)
	return text
}
