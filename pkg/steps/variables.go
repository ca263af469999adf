package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// StartVariables returns a workflow's declared values under those that a caller gives, with file
// variables resolved.
func (st *Steps) StartVariables(w *workflow.Workflow, given map[string]string) (map[string]string, error) {
	t := st.Trigger
	all, err := st.variables(w, given, func(name string) bool {
		return t != nil && slices.Contains(t.Variables(), name) && !slices.Contains(st.Uploaded, name)
	})
	if err == nil && t != nil && t.Type == "chat" && all[workflow.HistoryVariable] == "" {
		all[workflow.HistoryVariable] = "[]"
	}
	return all, err
}

// childVariables is StartVariables for a sub-workflow. Under a server, any input that is computed may
// hold what a caller sent, so it can name only a file that the run has read or made.
func (st *Steps) childVariables(s *executor.Scope, call *workflow.SubWorkflow, given map[string]string) (map[string]string, error) {
	return st.variables(call.Child, given, func(name string) bool {
		if st.ownsFile(s, st.absolute(given[name])) {
			return false
		}
		key := name
		if contract := call.Child.Contract(); contract != nil {
			for _, input := range contract.Inputs {
				if input.Variable().Text == name {
					key = input.Name.Text
				}
			}
		}
		input, _ := call.Inputs.Get(key)
		return computed(input)
	})
}

// computed reports whether a template may hold what a server's caller sent.
func computed(t workflow.Template) bool {
	return slices.ContainsFunc(t.Refs(), func(ref *template.Ref) bool { return ref.Source != template.Env })
}

// ownsFile reports whether the run has read or made the file at a clean, absolute path.
func (st *Steps) ownsFile(s *executor.Scope, path string) bool {
	_, read := st.resolved.Load(path)
	return read || strings.HasPrefix(path, st.outputPath(s)+string(filepath.Separator))
}

var errComputedPath = errors.New("under serve, a path that is computed must lie in output_dir, or be that of another file variable")

// variables does the work of both. foreign reports whether a server's caller may have chosen a given value.
func (st *Steps) variables(w *workflow.Workflow, given map[string]string, foreign func(name string) bool) (map[string]string, error) {
	all := make(map[string]string, len(w.Variables)+len(given))
	for _, v := range w.Variables {
		// Isolation means its own folders, whatever the file declares for running without it.
		if v.Value.Form != workflow.Null && (!w.Isolated() || !slices.Contains(workflow.Builtins(), v.Key.Text)) {
			all[v.Key.Text] = v.Value.String()
		}
	}
	maps.Copy(all, given)
	if err := holdToContract(w.Contract(), all, given); err != nil {
		return nil, err
	}
	for _, t := range w.VariableTypes {
		name, required := t.Key.Text, t.Value.Text == "file"
		var err error
		switch {
		case !workflow.IsFile(t.Value.Text):
		case !st.Served || given[name] == "" || !foreign(name):
			err = st.readFileVariable(all, name, required)
		case required:
			err = errComputedPath
		default:
			all[name+workflow.ContentSuffix] = given[name]
		}
		if err != nil {
			return nil, fmt.Errorf("the file variable %s: %w", name, err)
		}
	}
	return all, nil
}

// holdToContract lets a module be run by itself: what it is given is checked, and what is left
// blank gets its default.
func holdToContract(contract *workflow.Module, all, given map[string]string) error {
	if contract == nil {
		return nil
	}
	for _, input := range contract.Inputs {
		name := input.Variable().Text
		if value, ok := given[name]; ok && !input.Omits(value) {
			if err := input.Accepts(value); err != nil {
				return err
			}
		} else if strings.TrimSpace(all[name]) == "" && !input.Default.Blank() {
			all[name] = input.Default.Text
		}
	}
	return nil
}

// MissingTexts returns a warning for each file variable whose text a step reads, but which has none.
// The run goes on, as that step may never be reached.
func (st *Steps) MissingTexts(p *plan.Plan, variables map[string]string) (warnings []string) {
	for _, t := range p.Workflow.VariableTypes {
		content := t.Key.Text + workflow.ContentSuffix
		cause, failed := st.unreadable.Load(variables[t.Key.Text])
		if _, set := variables[content]; set || !failed {
			continue
		}
		if slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { _, reads := n.Read(content); return reads }) {
			warnings = append(warnings, fmt.Sprintf("a step that reads %s will fail: %v", content, cause))
		}
	}
	return warnings
}

// Unreadable implements executor.Steps.
func (st *Steps) Unreadable(s *executor.Scope, name string) error {
	file, ok := strings.CutSuffix(name, workflow.ContentSuffix)
	if kind, _ := s.Workflow().VariableTypes.Get(file); !ok || !workflow.IsFile(kind.Text) {
		return nil
	}
	path, _ := s.Var(file)
	if cause, ok := st.unreadable.Load(path); ok {
		st.noteUnreadUpload(s, path, errors.Unwrap(cause.(error))) // the outer error names the path
		return &executor.Permanent{Err: fmt.Errorf("%s has no value: %v", name, cause)}
	}
	return &executor.Permanent{Err: fmt.Errorf("%s has no value: the file that %s named at the start could not be read", name, file)}
}

// readFileVariable makes a variable an absolute path, and puts the file's text beside it. A file
// whose text cannot be read leaves that unset, which fails only the steps that read it.
func (st *Steps) readFileVariable(all map[string]string, name string, required bool) error {
	value, content := all[name], name+workflow.ContentSuffix
	path := st.absolute(value)
	info, err := os.Stat(path)
	if value != "" && err != nil && required {
		return err
	}
	if value == "" || err != nil || !info.Mode().IsRegular() && !required {
		switch {
		case all[content] != "":
		case looksLikePath(value):
			st.unreadable.Store(value, fmt.Errorf("%s is no file; if it is the text itself, give it as %s", value, content))
			delete(all, content)
		default:
			all[content] = value
		}
		return nil
	}
	all[name] = path
	st.resolved.Store(path, true)
	text, err := st.fileText(path, info)
	if err != nil {
		st.unreadable.Store(path, err)
		delete(all, content) // the file may declare it, as an empty placeholder
		return nil
	}
	all[content] = text
	return nil
}

// looksLikePath reports whether a value that may be a file or a text was meant as a file. Were it taken
// as the text, a model would be asked to sum up a mistyped name.
func looksLikePath(value string) bool {
	if strings.Contains(value, "\n") || strings.Contains(value, "://") {
		return false
	}
	anchored := isRelative(value) || strings.HasPrefix(value, "~/")
	named := slices.Contains(strings.Fields(".txt .md .csv .tsv .json .jsonl .xml .yaml .yml .html .log .pdf .docx .pptx .xlsx .png .jpg"),
		strings.ToLower(filepath.Ext(value)))
	if strings.Contains(value, " ") {
		return named && (anchored || filepath.IsAbs(value))
	}
	return named || anchored
}

// fileText returns the text of the file that a file variable names.
func (st *Steps) fileText(path string, info os.FileInfo) (string, error) {
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file; give a pipe's text with --var-file", path)
	}
	doc, err := st.Documents.Read(cmp.Or(st.Interrupt, context.Background()), path)
	if err != nil {
		return "", err
	}
	return doc.Text(), nil
}
