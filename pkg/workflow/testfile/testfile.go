// Package testfile is the model of a *.test.yaml file. As in package workflow, its struct tags are the key table.
package testfile

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

const mark = ".test"

// NameFor returns the name of a workflow's test file.
func NameFor(path string) string {
	ext := filepath.Ext(path)
	if !isYAML(ext) {
		return strings.TrimSuffix(path, ext) + mark + ".yaml"
	}
	return strings.TrimSuffix(path, ext) + mark + ext
}

// WorkflowOf returns a test file's name without .test, or "" for a name that is not that of a test file.
func WorkflowOf(path string) string {
	ext := filepath.Ext(path)
	stem := strings.TrimSuffix(path, ext)
	if !isYAML(ext) || !strings.EqualFold(filepath.Ext(stem), mark) {
		return ""
	}
	return stem[:len(stem)-len(mark)] + ext
}

func isYAML(ext string) bool {
	return strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml")
}

// Root describes File.
func Root() *workflow.Type { return workflow.TypeOf(reflect.TypeFor[File]()) }

// File is a test file.
type File struct {
	workflow.Place
	Workflow workflow.Name `key:"workflow" doc:"The workflow's path, from this file's folder; by default this file's name without .test"`
	Cases    []*Case       `key:"cases" is:"required" min:"1" doc:"The runs to make, each with what it must give"`
}

// Check implements workflow.Checker.
func (f *File) Check(r diag.Reporter) {
	workflow.Unique(r, "case", f.Cases, func(c *Case) workflow.Name { return c.Name })
}

// Case is one run of the workflow.
type Case struct {
	workflow.Place
	Name    workflow.Name                `key:"name" is:"required text" doc:"What the case shows"`
	Trigger workflow.Name                `key:"trigger" doc:"The trigger to start from"`
	Vars    workflow.Map[workflow.Value] `key:"vars" is:"null" doc:"Variables, as with --var; a list or mapping is given as JSON"`
	Env     workflow.Map[string]         `key:"env" is:"null" doc:"Environment variables, secrets among them"`
	Allow   []workflow.Name              `key:"allow" is:"null" doc:"Agents' permissions, as with --allow"`
	Replies Replies                      `key:"replies" doc:"The models' replies, as in --replies, or the path of such a file or of a recording"`
	Stubs   workflow.Map[*Stub]          `key:"stubs" is:"null" doc:"What stands in for a step, or for a channel of notifications, by its name"`
	Approve []workflow.Name              `key:"approve" is:"null" doc:"The steps whose approval is given"`
	Reject  []workflow.Name              `key:"reject" is:"null" doc:"The steps whose approval is refused"`
	Expect  Expect                       `key:"expect" doc:"What the run must give"`
}

// Check implements workflow.Checker.
func (c *Case) Check(r diag.Reporter) {
	for _, name := range c.Reject {
		if slices.Contains(workflow.Texts(c.Approve), name.Text) {
			r.Errorf(name.Pos, diag.Conflict, "%q is both approved and rejected", name.Text).Fix("keep one of them")
		}
	}
}

// Replies is a mapping of steps to replies, or the path of a file that holds one.
type Replies struct {
	workflow.Value `key:"."`
	Node           *yaml.Node // with the tags, which Value lacks
}

// Stub stands in for a step's work.
type Stub struct {
	workflow.Place
	Output workflow.Value `key:"output" doc:"The step's output; a list or mapping is given as JSON"`
	Error  string         `key:"error" is:"text" doc:"The step fails with this message"`
}

// Check implements workflow.Checker.
func (s *Stub) Check(r diag.Reporter) { s.AtMostOne(r, "output", "error") }

// Expect is what a run must give.
type Expect struct {
	workflow.Place
	Status  string                       `key:"status" default:"succeeded" enum:"succeeded failed paused" doc:"How the run ends"`
	Error   string                       `key:"error" is:"text" doc:"Text in the error of a run that failed"`
	Ran     []workflow.Name              `key:"ran" doc:"Steps that did their work, whether it succeeded or failed"`
	Skipped []workflow.Name              `key:"skipped" doc:"Steps that did not run"`
	Failed  []workflow.Name              `key:"failed" doc:"Steps that failed"`
	That    []*workflow.Condition        `key:"that" doc:"Conditions on outputs and variables; output is the run's result"`
	Input   workflow.Map[workflow.Value] `key:"input" doc:"Text, or a list of texts, in what a step or a channel was given"`
}

// Check implements workflow.Checker.
func (e *Expect) Check(r diag.Reporter) {
	if e.Has("error") && e.Status != "failed" {
		r.Errorf(e.KeyAt("error"), diag.Conflict, "only a run that fails has an error").Fix("add status: failed")
	}
	for _, c := range e.That {
		if c.Err == nil {
			continue
		}
		fault := r.Errorf(c.Pos, diag.BadCondition, "the condition cannot be parsed: %s", c.Err.Message).Fix("%s", c.Err.Hint)
		if c.Err.Rewrite != "" {
			fault.Fix("write: %s", c.Err.Rewrite)
		}
	}
	for _, input := range e.Input {
		texts := Texts(input.Value)
		if len(texts) == 0 || slices.ContainsFunc(texts, func(v workflow.Value) bool { return v.Text == "" }) {
			r.Errorf(input.Key.Pos, diag.BadValue, "the input of %q needs a text, or a list of texts", input.Key.Text).Fix("put JSON in quotes")
		}
	}
}

// Texts returns the items of a list, or else the one value.
func Texts(v workflow.Value) []workflow.Value {
	if v.Form == workflow.List {
		return v.Items
	}
	return []workflow.Value{v}
}
