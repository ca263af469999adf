package server

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/workflow"
)

// terms returns what the workflow's module contract says of a variable: by default, that any text will do.
func (t *trigger) terms(name string) *workflow.ModuleInput {
	if contract := t.flow.Plan.Workflow.Contract(); contract != nil {
		for _, input := range contract.Inputs {
			if input.Variable().Text == name {
				return input
			}
		}
	}
	return &workflow.ModuleInput{Type: "string"}
}

// sample returns a value that an input accepts, blank if it can be.
func sample(input *workflow.ModuleInput) string {
	for _, value := range append(workflow.Texts(input.AllowedValues), "", "true", "[]", fmt.Sprint(input.Min), fmt.Sprint(input.Max)) {
		if input.Accepts(value) == nil {
			return value
		}
	}
	return ""
}

// takesFile reports whether an input is a file, which a caller uploads and can never name.
func (t *trigger) takesFile(name string) bool {
	kind, _ := t.flow.Plan.Workflow.VariableTypes.Get(name)
	return kind.Text == "file"
}

// inputs returns the variables that a caller may set. A manual trigger may list built-in ones, which
// are folders, for the command line.
func (t *trigger) inputs() []string {
	return slices.DeleteFunc(workflow.Texts(t.Inputs), func(name string) bool { return slices.Contains(workflow.Builtins(), name) })
}

// fallback returns the value that an input has if it is left out.
func (t *trigger) fallback(name string) string {
	if value, ok := t.settings.Variables[name]; ok {
		return value
	}
	if declared, _ := t.flow.Plan.Workflow.Variables.Get(name); strings.TrimSpace(declared.String()) != "" {
		return declared.String()
	}
	return t.terms(name).Default.Text
}

// checkInputs refuses a field that is neither an input nor among also, and then does checkValues.
func (t *trigger) checkInputs(sent submission, also ...string) error {
	if err := onlyFields(sent.fields, append(also, t.inputs()...)...); err != nil {
		return err
	}
	for name := range sent.uploads {
		if !t.takesFile(name) || !slices.Contains(t.inputs(), name) {
			return refuse(http.StatusBadRequest, "%.100q is not an input that takes a file", name)
		}
	}
	return t.checkValues(sent)
}

// checkValues refuses, all at once, the inputs that are required and absent or are not what the contract asks for.
func (t *trigger) checkValues(sent submission) error {
	faults := map[string]string{}
	var all []string
	for _, name := range t.Variables() {
		if err := t.checkValue(name, sent); err != nil {
			faults[name], all = err.Error(), append(all, err.Error())
		}
	}
	if all == nil {
		return nil
	}
	return &refusal{status: http.StatusBadRequest, text: strings.Join(all, "; "), fields: faults}
}

func (t *trigger) checkValue(name string, sent submission) error {
	value, given := sent.fields[name]
	_, uploaded := sent.uploads[name]
	// A page sends every field, so there an empty one is what absent means.
	absent := !uploaded && (!given || value == "" && t.Type != "api" && t.Type != "webhook")
	switch {
	case t.takesFile(name) && value != "":
		return fmt.Errorf("the input %q takes an uploaded file, and no text or path", name)
	case absent && slices.Contains(t.required, name):
		return fmt.Errorf("the input %q is required", name)
	case given && !t.takesFile(name) && !t.terms(name).Omits(value):
		return t.terms(name).Accepts(value)
	}
	return nil
}

// dropBlanks leaves out the empty fields that stand for a default, or for no file.
func (t *trigger) dropBlanks(fields map[string]string, fromPage bool) {
	for _, name := range t.inputs() {
		if fields[name] == "" && (t.takesFile(name) || fromPage && t.fallback(name) != "") {
			delete(fields, name)
		}
	}
}

// field is an input as a page shows it.
type field struct {
	Name, Value, Default, Hint, Example, Fault string
	Control                                    string // text, number, enum, boolean or file
	Choices                                    []string
	Min, Max                                   string
	Required                                   bool
}

// Label is the name as a person would write it.
func (f field) Label() string { return capitalised(strings.ReplaceAll(f.Name, "_", " ")) }

// Ticked reports whether a boolean is true.
func (f field) Ticked() bool { return strings.EqualFold(f.Value, "true") }

// fields has a field for each input, with what was typed or else the value that it would have.
func (t *trigger) fields(typed, faults map[string]string) (fields []field) {
	for _, name := range t.inputs() {
		terms := t.terms(name)
		f := field{Name: name, Default: t.fallback(name), Hint: terms.Description, Example: terms.Example, Fault: faults[name], Control: "text",
			Choices: workflow.Texts(terms.AllowedValues), Required: slices.Contains(t.required, name)}
		switch {
		case t.takesFile(name):
			f.Control, f.Default = "file", "" // a path on the server is no visitor's business
		case terms.Type == "number", terms.Type == "enum", terms.Type == "boolean":
			f.Control = terms.Type
		}
		if terms.Has("min") {
			f.Min = strconv.FormatFloat(terms.Min, 'f', -1, 64)
		}
		if terms.Has("max") {
			f.Max = strconv.FormatFloat(terms.Max, 'f', -1, 64)
		}
		f.Value = cmp.Or(typed[name], f.Default)
		fields = append(fields, f)
	}
	return fields
}
