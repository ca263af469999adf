package workflow

// AgentType says who does an agent's work.
type AgentType string

// The types. All but UniversalAgent are external: they hand the work to another program.
const (
	UniversalAgent AgentType = "universal_agent"
	ClaudeCode     AgentType = "claude_code_agent"
	Codex          AgentType = "codex_agent"
)

// AgentTypes lists the types that braidrun runs.
func AgentTypes() []AgentType { return []AgentType{UniversalAgent, ClaudeCode, Codex} }

// Program returns the command of an external agent, and "" for any other type.
func (t AgentType) Program() string {
	switch t {
	case ClaudeCode:
		return "claude"
	case Codex:
		return "codex"
	}
	return ""
}

// External reports whether another program does the work.
func (t AgentType) External() bool { return t.Program() != "" }

// SettingPrefix starts the keys, among an agent's overrides, that set up an external agent's program.
func (t AgentType) SettingPrefix() string { return "external_agent_" + t.Program() + "_" }

// AgentType returns the value of the type key.
func (s *Settings) AgentType() AgentType { return AgentType(s.Type.Text) }
