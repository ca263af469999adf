package workflow

import (
	"braidrun/pkg/workflow/diag"
)

// Code runs a script in a process of its own.
type Code struct {
	Place
	Language         Language      `key:"language" is:"required" doc:"The language; cli is the system's shell"`
	WorkingDirectory Template      `key:"working_directory" doc:"Where the script runs; it must exist"`
	Env              Map[Template] `key:"env" doc:"More environment variables"`
	Stdin            Template      `key:"stdin" doc:"The script's standard input; empty unless set"`
	Timeout          int           `key:"timeout" min:"1" doc:"The time limit in seconds; none unless set"`
	RunsOn           string        `key:"runs_on" doc:"The same as the step's own runs_on"`
	Script           Script        `key:"script" doc:"The code"`
	ScriptFile       File          `key:"script_file" doc:"A file with the code, beside the workflow file"`
}

// Check reports a step with no script, or two.
func (c *Code) Check(r diag.Reporter) { c.ExactlyOne(r, "script", "script_file") }

// Text returns the script, wherever it was written.
func (c *Code) Text() Script {
	if c.Has("script_file") {
		return c.ScriptFile.Script
	}
	return c.Script
}

// Preamble returns the code that goes before the scripts of a language; it may be empty.
func (w *Workflow) Preamble(language Language) Script {
	switch p, _ := w.Preambles.Get(string(language)); {
	case p == nil:
		return Script{}
	case p.Has("ref"):
		return p.Ref.Script
	default:
		return p.Inline
	}
}

// Describe implements Kind.
func (c *Code) Describe(u *Uses) {
	u.Acts = true
	if preamble := u.Workflow.Preamble(c.Language); preamble.Source != "" {
		u.Texts = append(u.Texts, Reading{Template: preamble.Template, Language: c.Language})
	}
	u.Texts = append(u.Texts, Reading{Template: c.Text().Template, Language: c.Language})
	u.Read(c.WorkingDirectory, c.Stdin)
	u.ReadAll(u.Body.Env)
	u.ReadAll(c.Env)
}
