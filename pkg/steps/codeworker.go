package steps

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/script"
	"braidrun/pkg/steps/script/remote"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// isRemote reports whether a step's script goes to a worker.
func (st *Steps) isRemote(n *plan.Node) bool { return st.Workers != nil && n.Step.WorkerLabel() != "" }

// remoteCall prepares a script for a worker. Its Job has no Log yet.
func (st *Steps) remoteCall(ctx context.Context, s *executor.Scope, compiled *script.Script) (call remote.Call, err error) {
	step, placeholders := s.Node.Step, remote.NewPlaceholders()
	call = remote.Call{Step: s.Node.Name, Label: step.WorkerLabel(), Idempotent: step.Idempotent, TimeLimit: s.HandOverTimeLimit(ctx),
		Code: step.Code, Preamble: s.Workflow().Preamble(step.Code.Language), Refs: compiled.Refs(), Placeholders: placeholders}
	call.SecretNames = slices.Compact(slices.Sorted(slices.Values(workflow.Texts(s.Node.Plan.Names.Secrets))))
	if call.OutputDir, err = st.outputDir(s); err != nil {
		return call, err
	}
	dir := placeholders.Workspace()
	if step.Code.WorkingDirectory.Blank() {
		call.LinkOutput = linksOutput(s)
	} else {
		if dir, err = st.codeDir(s); err != nil {
			return call, err
		}
		if !remote.IsWithin(dir, call.OutputDir) {
			return call, fmt.Errorf("a worker does not have the working directory %s; remove working_directory, or name a folder in output_dir", dir)
		}
	}
	call.Job, err = st.codeJob(s, compiled, dir, func(ref *template.Ref) (string, error) {
		switch {
		case ref.Source == template.Secret:
			return placeholders.Secret(ref.Name), nil
		case ref.Source == template.Variable && ref.Name == workflow.WorkingDirVariable:
			return dir, nil
		}
		return s.Value(ref)
	})
	if err != nil {
		return call, err
	}
	call.Job.Values, call.Files = compiled.WorthSending(call.Job.Values), st.filesInReach(s)
	for _, v := range compiled.Named(call.Job.Values) {
		call.Named = append(call.Named, v.Text)
	}
	var values strings.Builder
	for _, v := range call.Job.Values {
		if v.Text != placeholders.Workspace() {
			_, _ = fmt.Fprintf(&values, "%s%s=%d:%s", v.Prefix, v.Name, len(v.Text), v.Text) // a builder takes every write
		}
	}
	call.Tracker = &tracker{steps: st, scope: s, label: call.Label, values: values.String()}
	return call, checkOutputVariables(s, call)
}

// filesInReach returns the paths of the file variables of a step's workflow and of those that called it,
// and the output_dir of each caller. Any of them may have been passed on as plain text.
func (st *Steps) filesInReach(s *executor.Scope) (paths []string) {
	for ; s != nil; s = s.Caller() {
		paths = append(paths, st.outputPath(s))
		for _, t := range s.Workflow().VariableTypes {
			path, _ := s.Var(t.Key.Text)
			if _, isFile := st.resolved.Load(path); isFile {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// checkOutputVariables refuses a script that reads a variable of the workflow's own in place of the
// built-in output_dir. What it wrote there would stay on the worker.
func checkOutputVariables(s *executor.Scope, call remote.Call) error {
	for _, read := range s.Node.Reads {
		name := strings.ToLower(strings.TrimPrefix(read.Name, template.VariablePrefix))
		if name != "output_dir" && name != "output_dir_abs" {
			continue
		}
		dir, set := s.Var(name)
		if set && !remote.IsWithin(filepath.Clean(dir), call.OutputDir) && (!call.LinkOutput || !inOutput(dir)) {
			return &executor.Permanent{Err: fmt.Errorf("the variable %s is set to %q, and only the built-in output_dir comes back from a worker; "+
				"remove the variable or, for a shared disk, give it another name", name, dir)}
		}
	}
	return nil
}

// tracker puts an attempt's way into the run's events. It implements remote.Tracker.
type tracker struct {
	steps  *Steps
	scope  *executor.Scope
	label  string
	values string // all that the script finds in its environment
}

func (t *tracker) Earlier() string {
	id, same := t.scope.EarlierAttempt(t.values)
	if same || id == "" {
		return id
	}
	t.scope.Warn("running again, though it was sent to a worker before: the step or its values have changed")
	if err := t.steps.Workers.Queue.Cancel(id); err != nil {
		t.scope.Warn("the earlier attempt may still be running: %v", err)
	}
	return ""
}

func (t *tracker) Send() string { return t.scope.SendAttempt(t.steps.RunID, t.label, t.values) }

func (t *tracker) Started(worker string) {
	t.scope.Emit(event.Event{Type: event.AttemptTaken, Name: worker})
}

func (t *tracker) Latest(line string) { t.scope.Emit(event.Event{Type: event.Stdout, Text: line}) }

func (t *tracker) Warn(text string) { t.scope.Warn("%s", text) }
