package cli

import (
	"fmt"
	"io"
	"os"
	"slices"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/parser"
	"braidrun/pkg/runner"
	"braidrun/pkg/workflow/diag"
)

// stdinName stands for "-" in diagnostics.
const stdinName = "stdin"

// workflowFiles replaces each folder among paths with the workflows and test files below it.
func workflowFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, err := parser.Find(path)
		if err != nil {
			return nil, err
		}
		tests, err := parser.FindTests(path)
		if err != nil {
			return nil, err
		}
		found = slices.Compact(slices.Sorted(slices.Values(append(found, tests...))))
		if len(found) == 0 {
			return nil, fmt.Errorf("no workflow is in %s: a workflow is a .yaml or .yml file with a workflow key", path)
		}
		files = append(files, found...)
	}
	return files, nil
}

// source reads a file, or with "-" stdin, and writes its own bytes to raw.
func (a *App) source(path string, raw io.Writer) (*diag.Source, error) {
	if path != "-" {
		text, err := textfile.Tee(path, raw)
		return &diag.Source{Name: path, Text: text}, err
	}
	text, err := textfile.ReadAll(io.TeeReader(a.Stdin, raw))
	if err != nil {
		return nil, fmt.Errorf("cannot read stdin: %w", err)
	}
	return &diag.Source{Name: stdinName, Text: text}, nil
}

// load reads and checks a workflow file, or with "-" stdin.
func (a *App) load(path string) (*runner.Workflow, error) {
	src, err := a.source(path, io.Discard)
	if err != nil {
		return nil, err
	}
	w, err := checkWorkflow(src)
	if err == nil && w.Faults.Fatal() && parser.IsTest(path, src.Text) {
		return nil, fmt.Errorf("%s is a test file; run it with braidrun test", src.Name)
	}
	return w, err
}

func checkWorkflow(src *diag.Source) (*runner.Workflow, error) {
	bundle, err := parser.NewBundle(src.Name, src.Text)
	if err != nil {
		return nil, err
	}
	return runner.Check(bundle.Load(false)), nil
}
