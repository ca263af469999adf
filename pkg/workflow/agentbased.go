package workflow

import "strings"

// AgentBased has one agent delegate work to others.
type AgentBased struct {
	Place
	Orchestrator   *Agent   `key:"orchestrator" is:"required" doc:"The agent that delegates"`
	Participants   []Name   `key:"participants" is:"required" min:"1" doc:"The agents that it delegates to"`
	Goal           Template `key:"goal" is:"required text" doc:"What to achieve"`
	MaxSteps       int      `key:"max_steps" default:"20" min:"1" doc:"The most delegations"`
	BudgetTokens   int64    `key:"budget_tokens" min:"0" doc:"The most tokens, over all its agents; 0 is no cap"`
	TimeoutSeconds int      `key:"timeout_seconds" is:"null" min:"0" doc:"The time limit; 0 is none"`
}

// Describe implements Kind.
func (a *AgentBased) Describe(u *Uses) {
	u.Waits, u.Open = true, true
	u.Call(a.Participants...)
	u.Read(a.Goal)
	if o := a.Orchestrator; o != nil {
		u.Inline = append(u.Inline, o)
		u.Read(o.templates...)
		u.Call(Name{strings.TrimSpace(o.Agent.Text), o.Agent.Pos})
	}
}
