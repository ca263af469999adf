package workflow

import "braidrun/pkg/workflow/diag"

// SubWorkflow runs another workflow.
type SubWorkflow struct {
	Place
	Path            Name          `key:"path" doc:"The child's file, beside this one"`
	Name            Name          `key:"name" doc:"The child's name or file stem, looked for below the top workflow's folder, then the current one"`
	WorkflowID      Name          `key:"workflow_id" doc:"The same as name"`
	VersionStrategy string        `key:"version_strategy" default:"latest" enum:"latest pinned range" doc:"pinned insists on pinned_version"`
	PinnedVersion   Name          `key:"pinned_version" doc:"The version that the child must have"`
	VersionRange    Name          `key:"version_range" is:"inert" doc:"Use pinned_version"`
	Inputs          Map[Template] `key:"inputs" doc:"The child's inputs"`
	RequiredInputs  []Name        `key:"required_inputs" doc:"For a child with no contract: inputs that must not be blank"`
	OptionalInputs  []Name        `key:"optional_inputs" doc:"For a child with no contract: further inputs that it takes"`
	Outputs         Map[Template] `key:"outputs" doc:"A variable here to an output of the child's contract, or to a template rendered in the child"`
	OutputFormat    string        `key:"output_format" default:"json" enum:"json text" doc:"The step's output: all outputs as JSON, or the first as text"`
	KBScope         string        `key:"kb_scope" default:"isolated" enum:"isolated inherit extend" doc:"Whether the child searches its own knowledge base, this one, or both"`
	MaxDepth        int           `key:"max_depth" is:"null" min:"1" doc:"How deep sub-workflows may nest"`
	Inheritance     *Inheritance  `key:"agent_inheritance" doc:"Lend agents to the child"`
	MissingPolicy   string        `key:"missing_reference_policy" default:"error" enum:"error warn skip_step" doc:"What a child that is not found does"`

	// Child is the workflow, with the agents that it is lent. The parser sets it; it is nil if there is none.
	Child *Workflow
}

// Inheritance says which agents a child may use as its own.
type Inheritance struct {
	Place
	Mode  string `key:"mode" default:"none" enum:"none inherit_all inherit_named" doc:"Which agents"`
	Named []Name `key:"inherit_named" doc:"The agents, for inherit_named"`
}

// Target returns whichever of path, name and workflow_id is set.
func (s *SubWorkflow) Target() Name {
	for _, name := range [...]Name{s.Path, s.Name, s.WorkflowID} {
		if !name.Blank() {
			return name
		}
	}
	return Name{}
}

// Check reports a call that names no child or several, and keys that lack their companion.
func (s *SubWorkflow) Check(r diag.Reporter) {
	var set []string
	for key, name := range map[string]Name{"path": s.Path, "name": s.Name, "workflow_id": s.WorkflowID} {
		if !name.Blank() {
			set = append(set, key)
		}
	}
	if s.AtMostOne(r, set...) == 0 {
		r.Errorf(s.Pos, diag.MissingKey, "one of path, name, workflow_id is required")
	}
	switch s.VersionStrategy {
	case "pinned":
		s.Needs(r, "pinned_version", s.PinnedVersion.Text, "version_strategy: pinned")
	case "range":
		s.Needs(r, "version_range", s.VersionRange.Text, "version_strategy: range")
		if !s.VersionRange.Blank() {
			r.Warnf(s.VersionRange.Pos, diag.NoEffect, "version ranges are not checked").Fix("use version_strategy: pinned")
		}
	}
	if s.VersionStrategy != "pinned" && !s.PinnedVersion.Blank() {
		r.Warnf(s.KeyAt("pinned_version"), diag.NoEffect, "\"pinned_version\" has no effect without version_strategy: pinned")
	}
	if in := s.Inheritance; in != nil && in.Mode == "inherit_named" && len(in.Named) == 0 {
		in.Needs(r, "inherit_named", "", "mode: inherit_named")
	}
}

// Describe implements Kind.
func (s *SubWorkflow) Describe(u *Uses) {
	u.Waits, u.Child, u.Untyped = true, s.Child, s.OutputFormat != "text"
	u.ReadAll(s.Inputs)
	u.Write(s.Outputs.Keys()...)
}
