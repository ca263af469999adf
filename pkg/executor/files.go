package executor

import (
	"maps"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
)

// ReadsFile notes that the step is handed the content of the file at an absolute path. A resume does
// the work again if that has changed.
func (s *Scope) ReadsFile(path string) { s.work.ReadsFile(path) }

// ReadsSkills is ReadsFile for the skills in a folder.
func (s *Scope) ReadsSkills(dir string) { s.work.ReadsSkills(dir) }

// noteFileVariables notes the files of the file variables that a step or a part of it names.
func (s *Scope) noteFileVariables() {
	var paths []string // a caller's too, which a child may be given as plain text
	for at := s; at != nil; at = at.enclosing() {
		if f := at.frame; at.parent == nil && f.outer == nil && len(f.plan.Workflow.VariableTypes) > 0 {
			paths = slices.AppendSeq(paths, maps.Values(keys.FileVariables(f.plan.Workflow, f.start)))
		}
	}
	if len(paths) == 0 {
		return
	}
	for _, read := range s.Node.Reads {
		onlyInList := slices.Contains(s.Node.List.Variables, read.Name) && !slices.Contains(s.Node.Item.Variables, read.Name)
		if s.parent != nil && (onlyInList || len(s.Node.Bodies) > 0) { // the steps of a body note their own
			continue
		}
		if value, _ := s.Read(read.Name); slices.Contains(paths, value) {
			s.ReadsFile(value)
		}
	}
}

// noteRewrites records what a script or a tool has just done to the files that its step was handed.
func (s *Scope) noteRewrites() {
	if !s.work.Observed() || s.hasInside() {
		return
	}
	s.work.Rewritten(func(now keys.Files, before string) {
		s.frame.x.Keys.Wrote(now, before)
		s.Emit(event.Event{Type: event.FileWritten, Files: now, Hash: before})
	})
}

// hasInside reports whether the scope's work is all done by steps or parts inside it.
func (s *Scope) hasInside() bool {
	step := s.Node.Step
	inParts := s.parent == nil && (step.Iterate != nil || step.Parallel != nil || step.Repeat != nil)
	return inParts || len(s.Node.Bodies) > 0 || s.Node.Child != nil
}
