package workflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/diag"
)

// Module is a workflow's contract with its callers.
type Module struct {
	Place
	Enabled         bool             `key:"enabled" default:"true" doc:"Set to false, there is no contract"`
	ContractVersion string           `key:"contract_version" default:"1.0.0" doc:"The contract's version, for readers"`
	DisplayName     string           `key:"display_name" doc:"A name for catalogues"`
	Description     string           `key:"description" doc:"What the module does"`
	Category        string           `key:"category" doc:"A label for catalogues"`
	Icon            string           `key:"icon" doc:"An icon for catalogues"`
	Tags            []Name           `key:"tags" doc:"Labels for catalogues"`
	Deprecated      bool             `key:"deprecated" doc:"Warn callers"`
	DeprecationNote string           `key:"deprecation_note" doc:"What to use instead"`
	Inputs          []*ModuleInput   `key:"inputs" doc:"What callers pass"`
	Outputs         []*ModuleOutput  `key:"outputs" doc:"What they get back"`
	Examples        []*ModuleExample `key:"examples" doc:"Sample calls, for readers"`
}

// Contract returns the workflow's module if it is on, else nil.
func (w *Workflow) Contract() *Module {
	if w.Module == nil || !w.Module.Enabled {
		return nil
	}
	return w.Module
}

// ModuleInput is one parameter.
type ModuleInput struct {
	Place
	Name           Name    `key:"name" is:"required text" doc:"The input's name"`
	Description    string  `key:"description" doc:"What it is for"`
	Type           string  `key:"type" default:"string" enum:"string number boolean path json list enum" doc:"What it must be"`
	Required       bool    `key:"required" doc:"Callers must pass it"`
	Default        Name    `key:"default" doc:"Its value otherwise"`
	MapsToVariable Name    `key:"maps_to_variable" doc:"The variable that it fills; by default its name"`
	AllowedValues  []Name  `key:"allowed_values" is:"null" doc:"For enum: the values"`
	Min            float64 `key:"min" is:"null" doc:"For number: the least"`
	Max            float64 `key:"max" is:"null" doc:"For number: the most"`
	Example        string  `key:"example" doc:"A sample value"`
}

// ModuleOutput is one result.
type ModuleOutput struct {
	Name        Name     `key:"name" is:"required text" doc:"The output's name"`
	Description string   `key:"description" doc:"What it is"`
	Type        string   `key:"type" default:"string" enum:"string number boolean path json list" doc:"Its kind, for readers"`
	Source      Template `key:"source" is:"required text" doc:"Its value, rendered when the module ends"`
}

// ModuleExample is a sample call.
type ModuleExample struct {
	Title       string      `key:"title" is:"required text" doc:"A heading"`
	Description string      `key:"description" doc:"What it shows"`
	Inputs      Map[string] `key:"inputs" doc:"The inputs"`
}

// Check reports repeated names.
func (m *Module) Check(r diag.Reporter) {
	Unique(r, "input", m.Inputs, func(in *ModuleInput) Name { return in.Name })
	Unique(r, "output", m.Outputs, func(out *ModuleOutput) Name { return out.Name })
	if m.Enabled && m.Deprecated {
		r.Warnf(m.At("deprecated"), diag.Deprecated, "this module is deprecated").Fix("%s", m.DeprecationNote)
	}
}

// Variable returns the variable that the input fills.
func (in *ModuleInput) Variable() Name {
	if in.MapsToVariable.Blank() {
		return in.Name
	}
	return in.MapsToVariable
}

// Check reports a default or limits that contradict the input.
func (in *ModuleInput) Check(r diag.Reporter) {
	if in.Type == "enum" && len(in.AllowedValues) == 0 {
		in.Needs(r, "allowed_values", "", "an enum input")
		return
	}
	if in.Has("min") && in.Has("max") && in.Min > in.Max {
		r.Errorf(in.At("max"), diag.Conflict, "max (%v) is below min (%v)", in.Max, in.Min)
		return
	}
	if in.Default.Blank() {
		return
	}
	if in.Required {
		r.Errorf(in.Default.Pos, diag.Conflict, "a required input cannot have a default").Fix("remove one of the two")
	} else if err := in.Accepts(in.Default.Text); err != nil {
		r.Errorf(in.Default.Pos, diag.BadValue, "bad default: %v", err)
	}
}

// Omits reports whether a value stands for none. Blank is what an unset variable renders as, and
// it is no number, list or the like.
func (in *ModuleInput) Omits(value string) bool {
	return !in.Required && in.Type != "string" && blank(value)
}

// Accepts says why a value does not fit the input, or returns nil.
func (in *ModuleInput) Accepts(value string) error {
	wanted := ""
	switch in.Type {
	case "enum":
		if !slices.Contains(Texts(in.AllowedValues), value) {
			wanted = "one of " + OneOf(Texts(in.AllowedValues))
		}
	case "boolean":
		if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			wanted = "true or false"
		}
	case "json":
		if !jsontext.Valid(value) {
			wanted = "JSON"
		}
	case "number":
		switch n, _ := strconv.ParseFloat(strings.TrimSpace(value), 64); {
		case !condition.IsNumber(value):
			wanted = "a number"
		case in.Has("min") && n < in.Min:
			wanted = fmt.Sprint("at least ", in.Min)
		case in.Has("max") && n > in.Max:
			wanted = fmt.Sprint("at most ", in.Max)
		}
	}
	if wanted == "" {
		return nil
	}
	return fmt.Errorf("the input %q must be %s, not \"%s\"", in.Name.Text, wanted, value)
}
