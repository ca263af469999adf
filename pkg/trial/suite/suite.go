// Package suite runs test files. Each case is an ordinary run that sends nothing, judged by its events.
//
// Begin at Load, which finds all that can be wrong before a run, then Run. A case passes only on what
// it has seen: a name that means nothing, a value that is not there and a made-up reply that decides
// something all fail it.
package suite

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/llm"
	"braidrun/pkg/parser"
	"braidrun/pkg/runner"
	"braidrun/pkg/steps"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/testfile"
)

// File is a test file that has been read and held against its workflow.
type File struct {
	Source *diag.Source
	Faults diag.List // its own and its workflow's errors; no case runs unless they are all warnings

	workflow *runner.Workflow
	steps    *stepIndex
	cases    []*testCase
	replies  map[string]*llm.Replies // by path
}

type testCase struct {
	*testfile.Case
	file    *File
	replies *llm.Replies
}

// Load reads a test file, its workflow and the replies that it names.
func Load(src *diag.Source) *File {
	parsed, faults := parser.ParseTest(src)
	f := &File{Source: src, Faults: faults, replies: map[string]*llm.Replies{}}
	r := diag.Reporter{Source: src, List: &f.Faults}
	if parsed != nil && f.loadWorkflow(parsed, r) {
		for _, c := range parsed.Cases {
			f.cases = append(f.cases, f.loadCase(c, r))
		}
	}
	f.Faults = f.Faults.Sorted()
	return f
}

func (f *File) broken() bool { return f.Faults.Count(diag.Error) > 0 }

// beside resolves a path that the file gives.
func (f *File) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Source.Name), path)
}

func (f *File) loadWorkflow(parsed *testfile.File, r diag.Reporter) bool {
	path := testfile.WorkflowOf(f.Source.Name)
	if !parsed.Workflow.Blank() {
		path = f.beside(parsed.Workflow.Text)
	}
	if path == "" {
		r.Errorf(parsed.Pos, diag.MissingKey, "the file names no workflow").Fix(`add "workflow: FILE", or end its name with .test.yaml`)
		return false
	}
	w, err := runner.Load(path)
	if err != nil {
		r.Errorf(parsed.At("workflow"), diag.MissingFile, "%v", err).Fix(`"workflow" gives its path, from this file's folder`)
		return false
	}
	// A run may start with some errors, and skip their steps. A case could then pass because of the fault.
	if w.Plan == nil || w.Faults.Count(diag.Error) > 0 {
		f.Faults = append(f.Faults, w.Faults...)
		return false
	}
	f.workflow, f.steps = w, indexSteps(w.Plan)
	return true
}

func (f *File) loadCase(c *testfile.Case, r diag.Reporter) *testCase {
	t := &testCase{Case: c, file: f}
	t.checkSettings(r)
	t.checkExpectations(r)
	var err error
	if t.replies, err = f.loadReplies(c.Replies); err == nil {
		err = steps.CheckReplies(f.workflow.Plan, t.replies)
	}
	if err != nil {
		r.Errorf(c.KeyAt("replies"), diag.BadValue, "%v", err)
	}
	return t
}

func (f *File) loadReplies(given testfile.Replies) (_ *llm.Replies, err error) {
	if given.Form != workflow.Text {
		return llm.NewReplies(f.Source.Name, given.Node)
	}
	path := f.beside(given.Text)
	if f.replies[path] == nil {
		if f.replies[path], err = llm.LoadReplies(path); err != nil {
			delete(f.replies, path)
		}
	}
	return f.replies[path], err
}

func (t *testCase) checkSettings(r diag.Reporter) {
	p, index := t.file.workflow.Plan, t.file.steps
	if _, err := runner.FindTrigger(p.Workflow, t.Trigger.Text); err != nil {
		r.Errorf(t.Trigger.Pos, diag.UnknownName, "the workflow has no trigger named %q", t.Trigger.Text)
	}
	if _, err := tools.ParsePermissions(workflow.Texts(t.Allow)); err != nil {
		r.Errorf(t.At("allow"), diag.BadValue, "%v", err)
	}
	for _, v := range t.Vars {
		if !p.Names.Mentions(v.Key.Text) {
			r.Errorf(v.Key.Pos, diag.UnknownVariable, "the workflow neither declares nor mentions the variable %q", v.Key.Text).
				Suggest(v.Key.Text, p.Names.All())
		}
	}
	for _, stub := range t.Stubs {
		switch name := stub.Key; {
		case len(index.matches(name.Text)) > 0:
		case !index.channels[name.Text]:
			index.reportUnknown(name, r)
		case len(stub.Value.Written) > 0:
			r.Errorf(name.Pos, diag.NoEffect, "the stub of a channel has no output or error").Fix("write %s: {}", name.Text)
		}
	}
	for _, name := range slices.Concat(t.Approve, t.Reject) {
		if found, ok := index.check(name, r); ok && !found.node.Step.Gated() {
			r.Errorf(name.Pos, diag.NoEffect, "the step %q has no manual_approval", name.Text)
		}
	}
}

func (t *testCase) checkExpectations(r diag.Reporter) {
	e, index := t.Expect, t.file.steps
	for _, name := range slices.Concat(e.Ran, e.Skipped, e.Failed) {
		index.check(name, r)
	}
	for _, input := range e.Input {
		if !index.channels[input.Key.Text] {
			index.check(input.Key, r)
		}
	}
	for _, c := range e.That {
		t.checkCanFail(c, r)
		for _, side := range sidesOf(c) {
			o, known := t.operand(side)
			if !known {
				names := slices.Concat([]string{resultName}, slices.Sorted(maps.Keys(index.byName)), t.file.workflow.Plan.Names.All())
				first, _, _ := strings.Cut(side, ".")
				r.Errorf(c.Pos, diag.UnknownName, "%q is not a step, a variable or %s", cmp.Or(o.variable, side), resultName).
					Fix("the left side is a name; the right side is text, or a reference such as <variable.NAME>").Suggest(first, names)
			} else if o.step != "" {
				index.check(workflow.Name{Text: o.step, Pos: c.Pos}, r)
			}
		}
	}
}

// checkCanFail reports a comparison that would hold whatever the run does.
func (t *testCase) checkCanFail(c *workflow.Condition, r diag.Reporter) {
	for _, comparison := range slices.Concat(c.Expr...) {
		right := comparison.Right
		if right == "" && seeks(comparison.Op) {
			r.Errorf(c.Pos, diag.NoEffect, "every text contains the empty text").Fix("write %s != ''", comparison.Left)
		}
		if comparison.Op != condition.NotEqual || !comparison.IsBare(c.Text) {
			continue
		}
		// A step's name alone is fine: it is what a router gives.
		o, known := t.operand(right)
		if known && o.variable != "" && t.file.steps.byName[right] == nil {
			r.Errorf(c.Pos, diag.BadCondition, "the right side %q is text, and not the variable", right).Fix("write <variable.%s> for its value, or '%[1]s' for that text", right)
		} else if known && o.step != "" && len(o.path) > 0 {
			r.Errorf(c.Pos, diag.BadCondition, "the right side %q is text, and not the field", right).Fix("write <%s.result%s> for its value, or '%s' for that text", o.step, o.path, right)
		}
	}
}

func seeks(op condition.Operator) bool {
	return op == condition.Contains || op == condition.ContainsCS || op == condition.ContainsCI
}

// sidesOf returns the sides of a condition that name values.
func sidesOf(c *workflow.Condition) (sides []string) {
	for _, comparison := range slices.Concat(c.Expr...) {
		if !condition.IsNumber(comparison.Left) {
			sides = append(sides, comparison.Left)
		}
		if comparison.RightIsValue {
			sides = append(sides, comparison.Right)
		}
	}
	return sides
}
