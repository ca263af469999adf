package steps

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"braidrun/pkg/executor"
	"braidrun/pkg/workflow"
)

// folders remembers the folders that a run has made.
type folders struct {
	mu sync.Mutex
	// made is by owner: a batch's row, or "" for the run. True is a workspace that goes when its owner succeeds.
	made map[string]map[string]bool
}

func (f *folders) make(owner, dir string, temporary bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, ok := f.made[owner][dir]; ok {
		return nil
	}
	_, err := os.Stat(dir)
	existed := err == nil // then it may be the user's own
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make a folder: %w", err)
	}
	if f.made == nil {
		f.made = map[string]map[string]bool{}
	}
	if f.made[owner] == nil {
		f.made[owner] = map[string]bool{}
	}
	f.made[owner][dir] = temporary && !existed
	return nil
}

// CleanUp deletes the workspaces of a run that has succeeded, where cleanup_on_completion asks for it.
// It leaves any that holds another of the run's folders, such as output_dir.
func (st *Steps) CleanUp() error { return cleanUp(st.folders.made[""]) }

// EndRow drops what is remembered of a batch's row. After one that succeeded it cleans up, and removes
// its output folder if that is empty.
func (st *Steps) EndRow(origin string, succeeded bool) error {
	st.agents.runtime.EndRow(origin)
	if st.Replies != nil {
		st.Replies.EndRow(origin)
	}
	if st.Recorder != nil {
		st.Recorder.EndRow(origin)
	}
	st.folders.mu.Lock()
	made := st.folders.made[origin]
	delete(st.folders.made, origin)
	st.folders.mu.Unlock()
	if !succeeded || made == nil {
		return nil
	}
	_ = os.Remove(st.recordedOutput(origin)) // it fails for a folder that holds something
	return cleanUp(made)
}

// owner returns the row that has dir to itself, or "".
func (st *Steps) owner(s *executor.Scope, dir string) string {
	if row := s.Origin(); row != "" && (dir == st.recordedOutput(row) || strings.Contains(dir, st.executionID(s))) {
		return row
	}
	return ""
}

func cleanUp(made map[string]bool) (err error) {
	holds := map[string]bool{}
	for dir, temporary := range made {
		for ; !temporary && !holds[dir]; dir = filepath.Dir(dir) {
			holds[dir] = true
		}
	}
	for dir, temporary := range made {
		if temporary && !holds[dir] {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

// workDir returns the folder that a step works in, unless it names another. It exists.
func (st *Steps) workDir(s *executor.Scope) (string, error) {
	if !s.Workflow().Isolated() {
		return st.WorkDir, nil
	}
	isolation := s.Workflow().Isolation
	dir := st.expand(s, isolation.WorkingDirPattern)
	if err := st.folders.make(st.owner(s, dir), dir, isolation.Cleanup); err != nil {
		return dir, err
	}
	return dir, st.linkOutput(s, dir)
}

// outputDir is outputPath, made if it does not exist.
func (st *Steps) outputDir(s *executor.Scope) (string, error) {
	dir := st.outputPath(s)
	return dir, st.folders.make(st.owner(s, dir), dir, false)
}

// outputPath returns the folder that the steps of a run, or of a batch's row, share. It is in the
// run's record, and so moves with it, unless the file says where it should be.
func (st *Steps) outputPath(s *executor.Scope) string {
	if w := s.Workflow(); w.Isolated() && (w.Isolation.Has("base_dir") || w.Isolation.Has("output_dir_pattern")) {
		return st.expand(s, w.Isolation.OutputDirPattern)
	}
	if caller := s.Caller(); caller != nil {
		return st.outputPath(caller)
	}
	return st.recordedOutput(s.Origin())
}

func (st *Steps) recordedOutput(origin string) string {
	return filepath.Join(st.RunDir, "output", strings.Trim(origin, "[]"))
}

func (st *Steps) executionID(s *executor.Scope) string {
	if row := strings.Trim(s.Origin(), "[]"); row != "" {
		return st.RunID + "-" + row
	}
	return st.RunID
}

// expand fills in a pattern of directory_isolation.
func (st *Steps) expand(s *executor.Scope, pattern string) string {
	w, id := s.Workflow(), st.executionID(s)
	return st.absolute(strings.NewReplacer("{base_dir}", w.Isolation.BaseDir, "{user_id}", "default", "{execution_id}", id,
		"{step_name}", folderName(s.Place()), "{agent_name}", folderName(s.Node.Step.Agent.Text),
		"{workflow_name}", folderName(w.Name)).Replace(pattern))
}

// folderName makes a name safe as one folder's, and keeps two names apart.
func folderName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, name)
	if safe != name || strings.HasSuffix(name, ".") || len(name) > 150 {
		return fmt.Sprintf("%.50s-%08x", safe, crc32.ChecksumIEEE([]byte(name)))
	}
	return cmp.Or(name, "default")
}

// absolute resolves a path from where braidrun was started.
func (st *Steps) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(st.WorkDir, path)
}

// Builtin implements executor.Steps. A folder that cannot be made is reported by the step that uses it.
func (st *Steps) Builtin(s *executor.Scope, name string) (value string) {
	w := s.Workflow()
	shared := func(standard string, set func(*workflow.DirectoryIsolation) string) string {
		if w.Isolated() {
			return st.expand(s, set(w.Isolation))
		}
		return st.absolute(standard)
	}
	switch name {
	case workflow.RunIDVariable:
		value = st.RunID
	case workflow.WorkingDirVariable:
		value, _ = st.workDir(s)
	case workflow.OutputDirVariable, "output_dir_abs":
		value, _ = st.outputDir(s)
	case "skills_dir", "shared_skills_dir":
		value = shared("skills", func(d *workflow.DirectoryIsolation) string { return d.SharedSkillsDir })
	case "file_cache_storage":
		value = shared(".prompt_cache", func(d *workflow.DirectoryIsolation) string { return d.SharedCacheDir })
	case "history_storage_root":
		value = shared(".agent_history", func(d *workflow.DirectoryIsolation) string { return d.SharedHistoryDir })
	case "persistence_storage_root":
		value = shared(filepath.Join(st.RunDir, ".snapshots"), func(d *workflow.DirectoryIsolation) string { return d.PersistencePattern })
	}
	return value
}
