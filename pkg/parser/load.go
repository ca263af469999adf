package parser

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"braidrun/pkg/internal/fileset"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// Loaded is a workflow with all that it names.
type Loaded struct {
	Workflow *workflow.Workflow // nil if the file has no usable shape
	Bundle   *Bundle
	Faults   diag.List
}

// Load reads a workflow file and the files that it names. The error is for a top file that cannot be read.
func Load(path string) (*Loaded, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	bundle, err := NewBundle(path, text)
	if err != nil {
		return nil, err
	}
	return bundle.Load(false), nil
}

// Load loads the bundle's workflow. If sealed, it reads no file that the bundle lacks; otherwise
// it adds those that it reads.
func (b *Bundle) Load(sealed bool) *Loaded {
	l := &loader{bundle: b, sealed: sealed, loaded: map[string]*workflow.Workflow{}}
	w := l.workflow(b.Root, b.Files[b.Root], nil)
	return &Loaded{Workflow: w, Bundle: b, Faults: l.faults}
}

type loader struct {
	bundle  *Bundle
	sealed  bool
	faults  diag.List
	loaded  map[string]*workflow.Workflow // by path and lent agents
	calling []string                      // the chain of workflows being loaded
	catalog map[string]*catalog           // by folder
}

func (l *loader) workflow(path, text string, lent workflow.Map[*workflow.Agent]) *workflow.Workflow {
	key := path
	for _, agent := range lent {
		key += fmt.Sprintf(" %p", agent.Value)
	}
	if w, ok := l.loaded[key]; ok {
		return w
	}
	src := &diag.Source{Name: l.display(path), Text: text}
	if path == l.bundle.Root {
		src.Name = l.bundle.Name
	}
	r := diag.Reporter{Source: src, List: &l.faults}
	w, linked := parse(src, r)
	l.loaded[key] = w
	if w == nil {
		return nil
	}
	w.Dir = filepath.Dir(path)
	for _, agent := range lent {
		if _, own := w.Agents.Get(agent.Key.Text); !own {
			w.Agents = append(w.Agents, agent)
			w.Inherited++
		}
	}
	l.calling = append(l.calling, path)
	for _, part := range linked {
		l.link(w, part, r)
	}
	l.calling = l.calling[:len(l.calling)-1]
	return w
}

func beside(w *workflow.Workflow, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(w.Dir, name)
}

const besideHint = "paths are relative to the workflow file"

func (l *loader) link(w *workflow.Workflow, part any, r diag.Reporter) {
	switch part := part.(type) {
	case *workflow.File:
		if src := l.source(w, part.Name, r); src != nil {
			part.Load(beside(w, part.Text), src, r)
		}
	case *workflow.PromptFile:
		if src := l.source(w, part.Name, r); src != nil {
			part.Load(src, r)
		}
	case *workflow.SourceFile:
		part.Dir = w.Dir
		part.Missing = !isFile(beside(w, part.Path.Text)) && !fileset.Many(w.Dir, part.Path.Text)
		if part.Missing && w.Searchable() {
			r.Warnf(part.Path.Pos, diag.MissingFile, "the source file %s does not exist", l.display(beside(w, part.Path.Text))).Fix("run needs it; " + besideHint)
		}
	case *workflow.StructuredOutput:
		l.linkSchema(w, part, r)
	case *workflow.SubWorkflow:
		l.linkChild(w, part, r)
	}
}

// source reads a file that w names, or reports why it cannot.
func (l *loader) source(w *workflow.Workflow, name workflow.Name, r diag.Reporter) *diag.Source {
	path := beside(w, name.Text)
	text, err := l.read(path)
	if err != nil {
		r.Errorf(name.Pos, diag.MissingFile, "%v", err).Fix(besideHint)
		return nil
	}
	return &diag.Source{Name: l.display(path), Text: text}
}

func (l *loader) linkSchema(w *workflow.Workflow, s *workflow.StructuredOutput, r diag.Reporter) {
	schema := s.Schema
	if !s.Has("schema") || s.Builtin() {
		return
	}
	if schema.Form == workflow.Text {
		src := &diag.Source{Name: w.Source.Name + " (schema)", Text: schema.Text}
		if !strings.HasPrefix(strings.TrimSpace(schema.Text), "{") {
			src = l.source(w, workflow.Name{Text: schema.Text, Pos: schema.Pos}, r)
			if src == nil {
				return
			}
		}
		root, _ := Tree(src, r)
		if root == nil {
			return
		}
		schema = (&decoder{r: r.In(src)}).value(root, false)
	}
	if schema.Form != workflow.Object {
		r.Errorf(s.Schema.Pos, diag.WrongType, "a schema is a mapping, or the path of a file that holds one")
		return
	}
	s.JSON = schema.JSON()
}

func (l *loader) linkChild(w *workflow.Workflow, call *workflow.SubWorkflow, r diag.Reporter) {
	target := call.Target()
	if target.Blank() {
		return
	}
	path, text, err := l.findChild(w, call, r)
	if err != nil {
		report := r.Errorf
		if call.MissingPolicy != "error" && errors.Is(err, fs.ErrNotExist) {
			report = r.Warnf
		}
		fault := report(target.Pos, diag.MissingFile, "%v", err).Fix(besideHint)
		if call.Path.Blank() {
			fault.Fix("put its file below this workflow's folder or the current one, or call it by path")
		}
		return
	}
	if first := slices.Index(l.calling, path); first >= 0 {
		var names []string
		for _, file := range slices.Concat(l.calling[first:], []string{path}) {
			names = append(names, l.display(file))
		}
		r.Errorf(target.Pos, diag.Cycle, "sub-workflows call each other in a cycle: %s", strings.Join(names, " -> "))
		return
	}
	call.Child = l.workflow(path, text, lend(w, call.Inheritance, r))
}

// lend returns the agents of w that a child inherits.
func lend(w *workflow.Workflow, inheritance *workflow.Inheritance, r diag.Reporter) workflow.Map[*workflow.Agent] {
	if inheritance == nil || inheritance.Mode == "none" {
		return nil
	}
	if inheritance.Mode == "inherit_all" {
		return w.Agents
	}
	var lent workflow.Map[*workflow.Agent]
	for _, name := range inheritance.Named {
		if agent, ok := w.Agents.Get(name.Text); ok {
			lent = append(lent, workflow.Entry[*workflow.Agent]{Key: name, Value: agent})
		} else {
			r.Errorf(name.Pos, diag.UnknownAgent, "no agent is named %q", name.Text).Suggest(name.Text, w.Agents.Keys())
		}
	}
	return lent
}
