package steps

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/plan"
	"braidrun/pkg/textfile"
	"braidrun/pkg/workflow"
)

// StartVariables returns a workflow's declared values under those that a caller gives, with file
// variables resolved.
func (st *Steps) StartVariables(w *workflow.Workflow, given map[string]string) (map[string]string, error) {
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
		if !workflow.IsFile(t.Value.Text) {
			continue
		}
		if err := st.readFileVariable(all, t.Key.Text, t.Value.Text == "file"); err != nil {
			return nil, fmt.Errorf("the file variable %s: %w", t.Key.Text, err)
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
func MissingTexts(p *plan.Plan, variables map[string]string) (warnings []string) {
	for _, t := range p.Workflow.VariableTypes {
		content := t.Key.Text + workflow.ContentSuffix
		if _, set := variables[content]; set || !workflow.IsFile(t.Value.Text) {
			continue
		}
		if slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { _, reads := n.Read(content); return reads }) {
			warnings = append(warnings, fmt.Sprintf("%s is not set, as %s is not a file of UTF-8 text within 16 MiB", content, variables[t.Key.Text]))
		}
	}
	return warnings
}

// readFileVariable makes a variable an absolute path, and puts the file's text beside it. A file
// that is no text, or is past the limit, leaves that unset.
func (st *Steps) readFileVariable(all map[string]string, name string, required bool) error {
	value, content := all[name], name+workflow.ContentSuffix
	path := st.absolute(value)
	info, err := os.Stat(path)
	if value != "" && err != nil && required {
		return err
	}
	if value == "" || err != nil || !info.Mode().IsRegular() && !required {
		if all[content] == "" {
			all[content] = value
		}
		return nil
	}
	all[name] = path
	if !info.Mode().IsRegular() || info.Size() > textfile.MaxSize {
		return nil
	}
	text, err := textfile.Read(path)
	if err == nil && utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
		all[content] = text
	}
	return err
}
