package workflow

// Prompt is the agent kind: one message to one agent.
type Prompt struct {
	Agent Name
	Input Template
}

// Describe implements Kind.
func (p *Prompt) Describe(u *Uses) {
	u.Call(p.Agent)
	u.Read(p.Input)
	if agent, _ := u.Workflow.Agents.Get(p.Agent.Text); agent != nil {
		if session := agent.SharedSession(p.Agent.Text); session != "" {
			u.Sessions = append(u.Sessions, session)
		}
	}
}
