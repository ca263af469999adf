package workflow

import "braidrun/pkg/workflow/diag"

// Published is a value offered to other workflows through the hosted service.
type Published struct {
	Name            string      `key:"name" is:"required text" doc:"The published name"`
	Description     string      `key:"description" doc:"What it is"`
	Type            string      `key:"type" default:"text" enum:"text markdown json number boolean url file markdown_file json_file artifact_ref" doc:"Its kind"`
	Source          Template    `key:"source" is:"required text" doc:"The value"`
	ContractVersion string      `key:"contract_version" default:"1.0" doc:"Its version"`
	Visibility      *Visibility `key:"visibility" doc:"Who may read it"`
}

// Visibility lists the readers of a Published value.
type Visibility struct {
	Scope   string `key:"scope" default:"private" enum:"private team workflow_allowlist" doc:"Which readers"`
	Allowed []Name `key:"allowed_workflows" doc:"The readers, for workflow_allowlist"`
}

// OutputRead reads Published values.
type OutputRead struct {
	Place
	WorkflowID    string      `key:"workflow_id" is:"required text" doc:"The workflow that published"`
	Selector      *Selector   `key:"selector" doc:"Which of its runs"`
	Outputs       Map[Name]   `key:"outputs" is:"required text" min:"1" doc:"Published name to variable"`
	MissingPolicy string      `key:"missing_policy" default:"fail" enum:"fail skip_step use_default" doc:"What an absent value does"`
	Defaults      Map[string] `key:"defaults" doc:"Values for use_default"`
	RequireStatus string      `key:"require_workflow_status" is:"null" default:"COMPLETED" doc:"The status that the run must have"`
	AllowPartial  bool        `key:"allow_partial_execution" doc:"Accept an unfinished run"`
}

// Selector picks a run of another workflow.
type Selector struct {
	Mode                string `key:"mode" default:"latest_successful" enum:"latest_successful execution_id input_variable" doc:"How"`
	ExecutionID         string `key:"execution_id" doc:"The run"`
	ExecutionIDVariable string `key:"execution_id_variable" doc:"The variable that names the run"`
	Step                string `key:"step" doc:"The step that published"`
}

// Check reports blank published names.
func (o *OutputRead) Check(r diag.Reporter) {
	for _, output := range o.Outputs {
		if output.Key.Blank() {
			r.Errorf(output.Key.Pos, diag.BadValue, "a published name cannot be blank")
		}
	}
}

// Describe implements Kind.
func (o *OutputRead) Describe(u *Uses) {
	u.NeedHost("workflow_output_read", o.Pos)
	for _, output := range o.Outputs {
		u.Write(output.Value.Text)
	}
}
