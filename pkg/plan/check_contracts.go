package plan

import (
	"slices"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// checkContracts holds a module to its own contract, and each call to its child's.
func checkContracts(b *builder) {
	if contract := b.w.Contract(); contract != nil {
		b.checkModule(contract)
	}
	for _, n := range b.nodes {
		if n.Child != nil {
			b.checkCall(n.Step.SubWorkflow, n.Child)
		}
	}
}

func (b *builder) checkModule(contract *workflow.Module) {
	variables := append(b.w.Variables.Keys(), b.w.VariableTypes.Keys()...)
	for _, input := range contract.Inputs {
		if name := input.Variable(); !name.Blank() && !slices.Contains(variables, name.Text) {
			b.r.Errorf(name.Pos, diag.Contract, "the input %q fills the variable %q, which is not declared", input.Name.Text, name.Text).
				Fix("add it to variables").Suggest(name.Text, variables)
		}
	}
	for _, output := range contract.Outputs {
		b.checkRenderedIn(b.top, output.Source)
	}
}

// settleAngles makes references of the angle brackets that name a step or a variable of the child.
func settleAngles(child *Plan, t workflow.Template) {
	for i, part := range t.Parts {
		if part.Maybe == nil {
			continue
		}
		if _, isStep := child.Output(part.Maybe.Name); isStep || part.Maybe.Source == template.Variable {
			t.Parts[i].Ref = part.Maybe
		}
	}
}

// checkRenderedIn reports the names of a template that a workflow has no value for when it ends.
func (b *builder) checkRenderedIn(p *Plan, t workflow.Template) {
	for _, ref := range t.Refs() {
		r, pos := t.Locate(b.r, ref.Start, ref.Start+len(ref.Text))
		if _, ok := p.Output(ref.Name); ref.OfStep() && !ok && p != b.top {
			r.Errorf(pos, diag.UnknownStep, "%s has no step named %q", p.Workflow.Name, ref.Name).Suggest(ref.Name, p.stepNames())
		}
		if name, _, ok := jsontext.Split(ref.Name, p.Names.Known); ref.Source == template.Variable && !ok && !p.Open {
			r.Errorf(pos, diag.Contract, "%s neither declares nor sets the variable %q", p.Workflow.Name, name).Suggest(name, p.Names.known())
		}
	}
}

func (b *builder) checkCall(call *workflow.SubWorkflow, child *Plan) {
	w, at := child.Workflow, call.Target().Pos
	if call.VersionStrategy == "pinned" && call.PinnedVersion.Text != w.Version && !call.PinnedVersion.Blank() {
		b.r.Errorf(call.PinnedVersion.Pos, diag.Contract, "%s has version %s, not %s", w.Name, w.Version, call.PinnedVersion.Text)
	}
	given := call.Inputs.Keys()
	var outputs []string
	if contract := w.Contract(); contract != nil {
		given = b.checkInputs(call, contract)
		for _, output := range contract.Outputs {
			outputs = append(outputs, output.Name.Text)
		}
		if contract.Deprecated {
			b.r.Warnf(at, diag.Deprecated, "%s is deprecated", w.Name).Fix("%s", contract.DeprecationNote)
		}
	} else {
		b.checkPlainInputs(call, child)
	}
	for _, need := range child.Names.Needs {
		if !slices.Contains(given, need.Text) {
			b.r.Errorf(at, diag.Contract, "%s needs the variable %q", w.Name, need.Text).Fix("pass it under inputs")
		}
	}
	for _, output := range call.Outputs {
		name := output.Value.Source
		_, isStep := child.Output(name)
		switch {
		case !output.Value.Static():
			settleAngles(child, output.Value)
			b.checkRenderedIn(child, output.Value)
		case w.Contract() != nil && !slices.Contains(outputs, name):
			b.r.Errorf(output.Value.Pos, diag.Contract, "%s has no output named %q", w.Name, name).Fix("its outputs are %s", workflow.OneOf(outputs)).Suggest(name, outputs)
		case w.Contract() == nil && !child.Names.Known(name) && !isStep:
			known := append(child.Names.known(), child.stepNames()...)
			b.reportMisspelt(name, known)(output.Value.Pos, diag.Contract, "%s has no contract, and no variable or step named %q, so this is plain text", w.Name, name).
				Fix("write a template such as {{var:%s}}", name).Suggest(name, known)
		}
	}
}

// checkInputs returns the child's variables that the call or a default fills.
func (b *builder) checkInputs(call *workflow.SubWorkflow, contract *workflow.Module) (filled []string) {
	var names []string
	for _, input := range contract.Inputs {
		names, filled = append(names, input.Name.Text), append(filled, input.Variable().Text)
		value, ok := call.Inputs.Get(input.Name.Text)
		if !ok && input.Required {
			b.r.Errorf(call.KeyAt("inputs"), diag.Contract, "the required input %q is missing", input.Name.Text).Fix("%s", input.Description)
		}
		if ok && value.Static() {
			if err := input.Accepts(value.Source); err != nil {
				b.r.Errorf(value.Pos, diag.Contract, "%v", err)
			}
		}
	}
	for _, input := range call.Inputs {
		if !slices.Contains(names, input.Key.Text) {
			b.r.Errorf(input.Key.Pos, diag.Contract, "%s has no input named %q", call.Child.Name, input.Key.Text).
				Fix("its inputs are %s", workflow.OneOf(names)).Suggest(input.Key.Text, names)
		}
	}
	return filled
}

func (b *builder) checkPlainInputs(call *workflow.SubWorkflow, child *Plan) {
	for _, name := range call.RequiredInputs {
		if _, ok := call.Inputs.Get(name.Text); !ok {
			b.r.Errorf(name.Pos, diag.Contract, "the required input %q is missing", name.Text).Fix("add it to inputs")
		}
	}
	listed := workflow.Texts(slices.Concat(call.RequiredInputs, call.OptionalInputs))
	for _, input := range call.Inputs {
		if name := input.Key.Text; !child.Names.Known(name) && !slices.Contains(listed, name) {
			unfilled := slices.DeleteFunc(child.Workflow.Variables.Keys(), func(name string) bool {
				_, given := call.Inputs.Get(name)
				return given
			})
			b.reportMisspelt(name, unfilled)(input.Key.Pos, diag.Contract, "%s does not declare the variable %q", child.Workflow.Name, name).
				Fix("add it to the child's variables").Suggest(name, child.Names.known())
		}
	}
}

// reportMisspelt returns how to report a name that has no effect. One that is nearly a known name is an error,
// as the run would go on without what was meant.
func (b *builder) reportMisspelt(name string, known []string) func(diag.Pos, diag.Code, string, ...any) *diag.Diagnostic {
	if len(name) > 2 && diag.Nearest(name, known) != "" {
		return b.r.Errorf
	}
	return b.r.Warnf
}
