package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/script"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// scripts is what the code steps of a run share.
type scripts struct {
	once     sync.Once
	host     *script.Host
	compiled sync.Map // of *script.Script, by *workflow.Code
}

func (st *Steps) scriptHost() *script.Host {
	st.scripts.once.Do(func() { st.scripts.host = script.NewHost(st.Procs, st.Environ, st.WorkDir) })
	return st.scripts.host
}

// checkCode reports a missing interpreter, unless only the step's own PATH or directory can tell.
func (st *Steps) checkCode(n *plan.Node) error {
	code := n.Step.Code
	_, inStep := n.Step.Env.Get("PATH")
	_, inCode := code.Env.Get("PATH")
	if st.isRemote(n) || inStep || inCode || code.Language == workflow.TypeScript && !code.WorkingDirectory.Static() {
		return nil
	}
	return st.scriptHost().Check(code.Language, st.absolute(code.WorkingDirectory.Source))
}

func (*Steps) codeFingerprint(n *plan.Node) string {
	return n.Plan.Workflow.Preamble(n.Step.Code.Language).Source
}

// runCode gives the script's stdout, trimmed; its stderr is the log.
func (st *Steps) runCode(ctx context.Context, s *executor.Scope) (string, error) {
	compiled, err := st.compile(s)
	if err != nil {
		return "", err
	}
	job, run, err := st.placeScript(ctx, s, compiled)
	if err != nil {
		return "", err
	}
	s.Input(st.scriptInput(s))
	log := &scriptLog{to: s.LogWriter()}
	stdout := s.WatchStdout()
	job.Log, job.Watch = log, stdout
	output, err := run(job)
	_ = log.to.Close()
	stdout.End(ctx.Err() != nil)
	if _, exited := errors.AsType[*proc.ExitError](err); exited {
		err = log.explain(err, s, st.Secrets, output)
	}
	return strings.TrimSpace(output), err
}

// placeScript returns a script's job, and the function that runs it: here, or on a worker.
func (st *Steps) placeScript(ctx context.Context, s *executor.Scope, compiled *script.Script) (script.Job, func(script.Job) (string, error), error) {
	if st.isRemote(s.Node) {
		call, err := st.remoteCall(ctx, s, compiled)
		return call.Job, func(job script.Job) (string, error) {
			call.Job = job
			return st.Workers.Run(ctx, call)
		}, err
	}
	dir, err := st.codeDir(s)
	if err != nil {
		return script.Job{}, nil, err
	}
	job, err := st.codeJob(s, compiled, dir, s.Value)
	return job, func(job script.Job) (string, error) { return st.scriptHost().Run(ctx, compiled, job) }, err
}

func (st *Steps) compile(s *executor.Scope) (*script.Script, error) {
	code := s.Node.Step.Code
	if compiled, ok := st.scripts.compiled.Load(code); ok {
		return compiled.(*script.Script), nil
	}
	compiled, err := script.Compile(s.Node.Name, code, s.Workflow().Preamble(code.Language))
	if err == nil && s.Workflow().Isolated() && hasOwnFolder(s.Workflow().Isolation) && code.WorkingDirectory.Blank() {
		compiled.FollowLink(outputLiteral)
	}
	if err == nil {
		st.scripts.compiled.Store(code, compiled)
	}
	return compiled, err
}

// scriptInput is the script as written, and the start of each value that it reads. A test looks for
// text in the values, so there they are whole, and stand in place of their references.
func (st *Steps) scriptInput(s *executor.Scope) string {
	if st.Outbound.Offline {
		if input, _ := stubInput(s); input != "" { // the step itself reports a reference that leads nowhere
			return input
		}
	}
	var text workflow.Reading // the plan's, which has no reference in a comment
	for _, reading := range s.Node.Uses.Texts {
		if reading.Language != "" { // a preamble comes first
			text = reading
		}
	}
	lines := []string{text.Source}
	seen := map[string]bool{}
	for _, ref := range text.Refs() {
		if seen[ref.Text] {
			continue
		}
		seen[ref.Text] = true
		if value, err := s.Value(ref); err == nil {
			lines = append(lines, ref.Text+" is "+s.Excerpt(value))
		}
	}
	return strings.Join(lines, "\n")
}

func (st *Steps) codeJob(s *executor.Scope, compiled *script.Script, dir string, resolve func(*template.Ref) (string, error)) (job script.Job, err error) {
	step := s.Node.Step
	job.Dir, job.Resolve, job.Strings = dir, resolve, compiled.Strings(s.IsString)
	if job.Stdin, err = step.Code.Stdin.Expand(resolve); err != nil {
		return job, err
	}
	for _, entry := range slices.Concat(step.Env, step.Code.Env) {
		text, err := entry.Value.Expand(resolve)
		if err != nil {
			return job, fmt.Errorf("env %s: %w", entry.Key.Text, err)
		}
		job.Env = append(job.Env, script.Value{Name: entry.Key.Text, Text: text})
	}
	if job.Values, err = st.codeVariables(s, job.Dir); err != nil {
		return job, err
	}
	job.Values = appendOutputs(job.Values, s)
	if compiled.Mentions(template.AllInputs) {
		job.Values = append(job.Values, script.Value{Name: template.AllInputs, Text: allInputs(s)})
	}
	return job, nil
}

func (st *Steps) codeDir(s *executor.Scope) (string, error) {
	named := s.Node.Step.Code.WorkingDirectory
	if named.Blank() {
		return st.workDir(s)
	}
	dir, err := named.Expand(s.Value)
	if err != nil {
		return "", fmt.Errorf("working_directory: %w", err)
	}
	// Empty, it would have the script do its work wherever braidrun was started.
	if strings.TrimSpace(dir) == "" {
		return "", fmt.Errorf("the working directory %s is empty text", named.Source)
	}
	dir = st.absolute(dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working directory %s does not exist; make it in an earlier step", dir)
	}
	return dir, nil
}

// codeVariables returns the variables, the built-in ones among them, and what tells a script where it is.
func (st *Steps) codeVariables(s *executor.Scope, dir string) ([]script.Value, error) {
	outputDir, err := st.outputDir(s)
	if err != nil {
		return nil, err
	}
	variables := s.Variables()
	values := make([]script.Value, 0, len(variables)+len(s.Node.In)+20)
	// Of two names that are spelled alike in the environment, the first here is the one that is found.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(variables))) {
		values = append(values, script.Value{Prefix: template.VariablePrefix, Name: name, Text: variables[name]})
	}
	for _, name := range workflow.Builtins() {
		if _, overridden := variables[name]; overridden {
			continue
		}
		text := dir
		if name != workflow.WorkingDirVariable {
			text = st.Builtin(s, name)
		}
		values = append(values, script.Value{Prefix: template.VariablePrefix, Name: name, Text: text})
	}
	values = append(values,
		script.Value{Name: script.RunIDName, Text: st.RunID},
		script.Value{Name: "BRAIDRUN_EXECUTION_ID", Text: st.RunID},
		script.Value{Name: "BRAIDRUN_STEP_NAME", Text: s.Node.Name},
		script.Value{Name: "BRAIDRUN_WORKSPACE", Text: dir},
		script.Value{Name: "BRAIDRUN_OUTPUT_DIR", Text: outputDir},
		script.Value{Name: "BRAIDRUN_SKILLS_DIR", Text: st.Builtin(s, "skills_dir")})
	if s.Caller() != nil { // a child is part of its parent's run
		values = append(values, script.Value{Name: script.ParentIDName, Text: st.RunID}, script.Value{Name: script.RootIDName, Text: st.RunID})
	}
	return values, nil
}

// appendOutputs adds the outputs of the step's dependencies, and of the steps that it names.
func appendOutputs(values []script.Value, s *executor.Scope) []script.Value {
	nodes := slices.Clone(s.Node.Sources)
	for _, e := range s.Node.In {
		if e.Kind&plan.Depends != 0 {
			nodes = append(nodes, e.From)
		}
	}
	for _, n := range nodes {
		own, _ := s.Output(plan.Target{Node: n}) // that of a skipped step is empty
		values = append(values, script.Value{Prefix: template.OutputPrefix, Name: n.Name, Text: own})
		for _, suffix := range n.Uses.Outputs {
			if text, ok := s.Output(plan.Target{Node: n, Suffix: suffix}); ok {
				values = append(values, script.Value{Prefix: template.OutputPrefix, Name: n.Name + suffix, Text: text})
			}
		}
	}
	return values
}

// allInputs returns the outputs of the step's ancestors as a JSON object of strings.
func allInputs(s *executor.Scope) string {
	var members []string
	for _, n := range s.Ancestors() {
		if text, ok := s.Output(plan.Target{Node: n}); ok {
			members = append(members, jsontext.Quote(n.Name)+":"+jsontext.Quote(text))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
