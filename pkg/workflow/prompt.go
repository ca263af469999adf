package workflow

import (
	"unicode/utf8"

	"braidrun/pkg/workflow/diag"
)

// Prompt is the agent kind: one message to one agent.
type Prompt struct {
	Agent Name
}

// Describe implements Kind.
func (p *Prompt) Describe(u *Uses) {
	u.Call(p.Agent)
	u.Read(u.Body.Message())
	if agent, _ := u.Workflow.Agents.Get(p.Agent.Text); agent != nil {
		if session := agent.SharedSession(p.Agent.Text); session != "" {
			u.Sessions = append(u.Sessions, session)
		}
	}
}

// PromptFile names a file that holds a step's input. The parser reads it.
type PromptFile struct {
	Name
	Content Template
}

// Load gives the file its content.
func (f *PromptFile) Load(src *diag.Source, r diag.Reporter) {
	f.Content.In = src
	f.Content.Set(src.Text, diag.Pos{Line: 1, Col: 1}, r)
	if f.Content.Blank() {
		r.Errorf(f.Pos, diag.BadValue, "%s is empty", src.Name).Fix("write the prompt in it")
	} else if !utf8.ValidString(src.Text) {
		r.Errorf(f.Pos, diag.BadValue, "%s is not UTF-8", src.Name).Fix("save it in that encoding")
	}
}

// String gives the content and not the name, so that a step's key follows what the file says.
func (f *PromptFile) String() string { return f.Content.Source }

// Message returns the step's input, whether it is written in place or in a file.
func (b *Body) Message() Template {
	if b.InputFile != nil {
		return b.InputFile.Content
	}
	return b.Input
}
