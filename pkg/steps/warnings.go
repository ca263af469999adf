package steps

import (
	"fmt"
	"slices"

	"braidrun/pkg/plan"
	"braidrun/pkg/steps/agent"
)

// Warnings returns what the user should know at the start of a run that has passed Check.
func (st *Steps) Warnings(p *plan.Plan) []string {
	warnings := st.unsearched()
	note := func(d *agent.Definition) {
		if d.Lacks() == "" {
			return
		}
		text := fmt.Sprintf("the agent %s has the preset %s, but braidrun has no tool that %s; give it one with mcp_servers, or have a later step do that", d.Name, d.Preset, d.Lacks())
		if !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	p.Walk(func(n *plan.Node) {
		w := n.Plan.Workflow
		for _, name := range n.Uses.Agents {
			declared, _ := w.Agents.Get(name.Text)
			note(st.define(w, name.Text, declared))
		}
		for _, inline := range n.Uses.Inline {
			note(st.define(w, inlineName, inline))
		}
	})
	return warnings
}
