package steps

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/workflow"
)

// Under directory_isolation each step starts in a folder of its own, where a relative path would lead
// nowhere. These two rules give such paths the meaning that the format has for them.

// outputLiteral is how a workflow may spell output_dir.
const outputLiteral = "./output"

// StartValue implements executor.Steps. It resolves a path from where braidrun was started. The
// variable itself stays as typed, so that finished work stands when the project moves.
func (st *Steps) StartValue(s *executor.Scope, name, value string) string {
	if !s.Workflow().Isolated() {
		return value
	}
	if _, isFile := st.resolved.Load(value); isFile {
		st.Tools.Offer(value)
	}
	if value == outputLiteral && hasOwnFolder(s.Workflow().Isolation) && !st.fromCaller(s, name, value) {
		if dir, err := st.outputDir(s); err == nil { // find and tar would take the link for a file
			return dir
		}
	}
	if !isRelative(value) || inOutput(value) || strings.HasSuffix(name, workflow.ContentSuffix) || st.fromCaller(s, name, value) {
		return value
	}
	// Only its start is touched: the rest may be a command line, or end in a slash that matters.
	dir := st.WorkDir
	for isRelative(value) {
		var up string
		up, value, _ = strings.Cut(value, "/")
		dir = filepath.Join(dir, up)
	}
	value = strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + value
	st.Tools.Offer(value)
	return value
}

func isRelative(value string) bool {
	return (strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")) && !strings.Contains(value, "\n")
}

func inOutput(value string) bool {
	return value == outputLiteral || strings.HasPrefix(value, outputLiteral+"/")
}

// fromCaller reports whether a server's caller may have chosen a start value. It then stays text.
func (st *Steps) fromCaller(s *executor.Scope, name, value string) bool {
	if declared, _ := s.Workflow().Variables.Get(name); !st.Served || declared.Text == value {
		return false
	}
	return s.Caller() != nil || st.Trigger != nil && slices.Contains(st.Trigger.Variables(), name)
}

// linkOutput makes ./output, in a step's own folder, lead to output_dir. A link serves scripts and
// tools alike, and no text has to be rewritten.
func (st *Steps) linkOutput(s *executor.Scope, dir string) error {
	if !linksOutput(s) {
		return nil
	}
	target, err := st.outputDir(s)
	if err != nil {
		return err
	}
	link := filepath.Join(dir, outputLiteral)
	st.folders.mu.Lock()
	defer st.folders.mu.Unlock()
	former, err := os.Readlink(link)
	if err == nil && former != target {
		_ = os.Remove(link) // the record has moved, or an earlier run made it
	}
	if _, err := os.Lstat(link); err == nil {
		return nil
	}
	if err := os.Symlink(target, link); err != nil {
		return fmt.Errorf("cannot make %s lead to output_dir: %w; write {{var:output_dir}} in its place", outputLiteral, err)
	}
	return nil
}

func linksOutput(s *executor.Scope) bool {
	return s.Workflow().Isolated() && hasOwnFolder(s.Workflow().Isolation) && namesOutput(s)
}

// hasOwnFolder reports whether the steps' folders are of braidrun's making, and not one of the user's.
func hasOwnFolder(isolation *workflow.DirectoryIsolation) bool {
	return slices.ContainsFunc([]string{"{execution_id}", "{step_name}", "{agent_name}"}, func(part string) bool {
		return strings.Contains(isolation.WorkingDirPattern, part)
	})
}

// namesOutput reports whether the workflow, the step's script or a variable spells ./output. The
// folders of other workflows start empty.
func namesOutput(s *executor.Scope) bool {
	if strings.Contains(s.Workflow().Source.Text, outputLiteral) ||
		slices.ContainsFunc(s.Node.Uses.Texts, func(text workflow.Reading) bool { return strings.Contains(text.Source, outputLiteral) }) {
		return true
	}
	for _, value := range s.Variables() {
		if inOutput(value) {
			return true
		}
	}
	return false
}
