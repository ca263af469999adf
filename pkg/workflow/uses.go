package workflow

import (
	"strings"

	"braidrun/pkg/workflow/diag"
)

// Uses is what a step reads, writes, chooses and runs. Each kind and modifier fills in its share.
type Uses struct {
	Workflow *Workflow
	Step     string // the step's name
	Body     *Body

	Texts      []Reading
	Conditions []*Condition
	Writes     []string // variables
	Results    []string // those of Writes that hold what the step found, so that a failure leaves them unknown
	Copies     []string // those of Writes that each item sets only for itself
	Locals     []string // variables that the step sets for itself before it reads them
	Outputs    []string // further outputs, by what follows the step's name: ":evaluate"
	Routes     []Name   // steps that the kind may choose
	Agents     []Name
	Inline     []*Agent // agents that the step defines itself
	Sessions   []string // agent sessions that outlive the step
	Bodies     [][]*Step
	Child      *Workflow
	Hosted     []Name // features that need the hosted service

	Isolated bool // what Bodies write stays inside them
	Waits    bool // the kind runs no process or call itself, or takes a slot for each one
	Loops    bool // the step may read its own outputs, from an earlier round
	Acts     bool // the kind may change something outside the run; so may any step with an agent
	Untyped  bool // the strings at the top of its output are texts of any type, as variables are
	Searches bool // the step may search the knowledge base
	Open     bool // the step may set variables whose names only the run will tell
}

// Reading is a text whose references the step reads.
type Reading struct {
	Template
	// Language is set for a script, whose text may also name values in the environment.
	Language Language
	// After is set for an action's text, which also sees how the step itself ended.
	After bool
	// List is set for the text that gives the step its items, which the items themselves do not read.
	List bool
}

// Read notes templates.
func (u *Uses) Read(templates ...Template) {
	for _, t := range templates {
		if !t.Static() {
			u.Texts = append(u.Texts, Reading{Template: t})
		}
	}
}

// ReadList notes the templates that give the step its items.
func (u *Uses) ReadList(templates ...Template) {
	from := len(u.Texts)
	u.Read(templates...)
	for i := from; i < len(u.Texts); i++ {
		u.Texts[i].List = true
	}
}

// ReadAll notes the templates of a map.
func (u *Uses) ReadAll(templates Map[Template]) {
	for _, entry := range templates {
		u.Read(entry.Value)
	}
}

// Test notes a condition, which may be nil.
func (u *Uses) Test(c *Condition) {
	if c != nil {
		u.Conditions = append(u.Conditions, c)
	}
}

// Write notes variables that the step may set. Blank names are left out.
func (u *Uses) Write(names ...string) {
	for _, name := range names {
		if name != "" {
			u.Writes = append(u.Writes, name)
		}
	}
}

// Call notes declared agents, and what their settings read. Blank names are left out.
func (u *Uses) Call(names ...Name) {
	for _, name := range names {
		if name.Blank() {
			continue
		}
		u.Agents = append(u.Agents, name)
		if agent, _ := u.Workflow.Agents.Get(name.Text); agent != nil {
			u.Read(agent.templates...)
		}
	}
}

// NeedHost notes a feature that only the hosted service has.
func (u *Uses) NeedHost(feature string, pos diag.Pos) {
	u.Hosted = append(u.Hosted, Name{feature, pos})
}

// Word replaces each run of characters that a variable's name usually lacks with "_".
func Word(name string) string {
	var b strings.Builder
	gap := false
	for _, r := range name {
		word := r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r > 0x7f
		if word {
			b.WriteRune(r)
		} else if !gap {
			b.WriteByte('_')
		}
		gap = !word
	}
	return b.String()
}
