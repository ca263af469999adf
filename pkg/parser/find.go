package parser

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/testfile"
)

// notFound is a child that no file is named after.
type notFound string

func (n notFound) Error() string   { return "no workflow is named \"" + string(n) + "\"" }
func (notFound) Is(err error) bool { return err == fs.ErrNotExist }

// findChild returns the file of the workflow that a step calls.
func (l *loader) findChild(w *workflow.Workflow, call *workflow.SubWorkflow, r diag.Reporter) (path, text string, err error) {
	target := call.Target()
	path = beside(w, target.Text)
	if call.Path.Blank() {
		if _, ok := l.bundle.Found[target.Text]; !ok && !l.sealed {
			l.search(target, r)
		}
		path = l.bundle.Found[target.Text]
		if path == "" {
			return "", "", notFound(target.Text)
		}
	}
	text, err = l.read(path)
	return path, text, err
}

// search looks for a workflow by name or file stem below the top file's folder, then the current one.
func (l *loader) search(target workflow.Name, r diag.Reporter) {
	l.bundle.Found[target.Text] = ""
	cwd, _ := os.Getwd() // without one, only the first folder is searched
	for _, dir := range slices.Compact([]string{filepath.Dir(l.bundle.Root), cwd}) {
		if l.catalog == nil {
			l.catalog = map[string]*catalog{}
		}
		if l.catalog[dir] == nil {
			l.catalog[dir] = readCatalog(dir)
		}
		matches := l.catalog[dir].byName[target.Text]
		if len(matches) > 1 {
			r.Errorf(target.Pos, diag.DuplicateName, "%d workflows are named %q, such as %s and %s", len(matches), target.Text, l.display(matches[0]), l.display(matches[1])).
				Fix("call it by path")
		}
		if len(matches) > 0 {
			l.bundle.Found[target.Text] = matches[0]
			return
		}
	}
}

// catalog lists the workflow files below a folder under their names and stems.
type catalog struct{ byName map[string][]string }

func readCatalog(dir string) *catalog {
	c := &catalog{byName: map[string][]string{}}
	paths, _ := Find(dir) // what cannot be read holds no child
	for _, path := range paths {
		text, err := textfile.Read(path)
		if err != nil {
			continue
		}
		names := []string{stem(path)}
		if w, _ := Parse(&diag.Source{Name: path, Text: text}); w != nil && w.Name != names[0] {
			names = append(names, w.Name)
		}
		for _, name := range names {
			c.byName[name] = append(c.byName[name], path)
		}
	}
	return c
}

// Find returns the workflow files below a folder, in lexical order: the YAML files with a
// "workflow" key at the top. It passes over node_modules, .git and the folders that runs write,
// and over any others that it is given.
func Find(dir string, passed ...fs.FileInfo) ([]string, error) {
	return find(dir, passed, func(path, text string) bool { return IsWorkflow(text) && !IsTest(path, text) })
}

// FindTests is Find for the files named *.test.yaml that are test files.
func FindTests(dir string) ([]string, error) {
	paths, err := find(dir, nil, IsTest)
	return slices.DeleteFunc(paths, func(path string) bool { return testfile.WorkflowOf(path) == "" }), err
}

func find(dir string, passed []fs.FileInfo, wanted func(path, text string) bool) ([]string, error) {
	var paths []string
	// The separator makes the walk follow dir itself if it is a link.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv", ".braidrun", ".workflow-runs"}, entry.Name()) && filepath.Clean(path) != filepath.Clean(dir) {
			return filepath.SkipDir
		}
		if entry.IsDir() && len(passed) > 0 {
			info, err := entry.Info()
			if err == nil && slices.ContainsFunc(passed, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				return filepath.SkipDir
			}
		}
		if ext := strings.ToLower(filepath.Ext(path)); ext != ".yaml" && ext != ".yml" || !isFile(path) {
			return nil
		}
		// A file that cannot be read is kept, so that the command that wants it says why.
		if text, err := textfile.Read(path); err != nil || wanted(path, text) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// IsWorkflow reports whether a YAML text is meant as a workflow, even if it is broken.
func IsWorkflow(text string) bool {
	if !strings.Contains(text, "workflow") && !strings.Contains(text, "step:") {
		return false
	}
	looksSo := strings.Contains("\n"+text, "\nworkflow:")
	if _, past := limit.PastValues(text); past {
		return looksSo
	}
	docs, err := documents(text)
	if err != nil || len(docs) == 0 {
		return looksSo
	}
	for i, n := range docs[0].Content {
		if i%2 == 1 || i+1 == len(docs[0].Content) {
			continue
		}
		// GitLab CI has a workflow key too, but its value is a mapping of rules.
		value := follow(docs[0].Content[i+1])
		first := value
		if value.Tag == "!!seq" && len(value.Content) > 0 {
			first = follow(value.Content[0])
		}
		hasStep := len(first.Content) > 0 && first.Content[0].Value == "step"
		if n.Value == "workflow" && (value.Tag != "!!map" || hasStep) || hasStep && diag.Nearest(n.Value, []string{"workflow", "step"}) != "" {
			return true
		}
	}
	return false
}
