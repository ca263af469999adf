package executor

import (
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Every write of a variable keeps its own value, and a step reads the one that the plan gave it.
// So no step sees the work of one that may or may not have finished.

// version is a variable after one step that may set it.
type version struct {
	setter *result  // that step or, if it left the variable alone, an earlier one; nil if none set it
	taint  failures // of earlier steps that should have set it
}

func (f *frame) publishVersions(n *plan.Node, r *result) {
	for _, w := range n.Writes {
		v := &f.versions[w.ID]
		if _, set := r.vars[w.Name]; set {
			v.setter = r
		} else if w.Prev != nil {
			*v = f.versions[w.Prev.ID]
		}
		if r.status == event.Failed || r.status == event.Blocked {
			v.taint = v.taint.with(r.taint)
		}
	}
}

// Var returns a variable, and whether it is set.
func (s *Scope) Var(name string) (string, bool) {
	if value, ok := s.lookup(name, true); ok {
		return value, true
	}
	if slices.Contains(workflow.Builtins(), name) {
		return s.frame.x.Steps.Builtin(s, name), true
	}
	return "", false
}

// lookup finds a variable that is not built in. Without carried, it leaves out what the step and
// those around it have set so far, which is what earlier rounds left.
func (s *Scope) lookup(name string, carried bool) (string, bool) {
	for at := s; at != nil; at = at.parent {
		if value, ok := at.vars[name]; ok && carried {
			return value, true
		}
		if value, ok := at.locals[name]; ok {
			return value, true
		}
	}
	f := s.frame
	if read, ok := s.Node.Read(name); ok && !f.plan.Open {
		if read.From != nil && f.versions[read.From.ID].setter != nil {
			return f.versions[read.From.ID].setter.vars[name], true
		}
	} else if f.plan.Open || f.plan.Names.Known(name) {
		if setter := f.view(s.Node)[name]; setter != nil {
			return f.result(setter).vars[name], true
		}
	}
	if f.outer != nil {
		return f.outer.lookup(name, carried)
	}
	value, ok := f.start[name]
	return value, ok
}

// Variables returns, in a map of the caller's own, every variable that is set. The built-in ones
// are among them only if something has overridden them.
func (s *Scope) Variables() map[string]string {
	f := s.frame
	var all map[string]string
	switch {
	case s.parent != nil:
		all = s.parent.Variables()
	case f.outer != nil:
		all = f.outer.Variables()
	default:
		all = make(map[string]string, len(f.start))
		maps.Copy(all, f.start)
	}
	if s.parent == nil {
		for name, setter := range f.view(s.Node) {
			all[name] = f.result(setter).vars[name]
		}
	}
	maps.Copy(all, s.locals)
	maps.Copy(all, s.vars)
	return all
}

// view holds, for each variable that a step's ancestors set, the last of them to set it.
type view map[string]*plan.Node

// view returns a step's view. It is computed on demand, from the views of the nearest earlier steps
// that have one.
func (f *frame) view(n *plan.Node) view {
	if len(f.plan.Writes) == 0 && !f.plan.Open || len(n.In) == 0 {
		return nil
	}
	f.viewing.Lock()
	defer f.viewing.Unlock()
	if v, ok := f.views[n]; ok {
		return v
	}
	var v view
	shared := false
	note := func(name string, setter *plan.Node) {
		if last := v[name]; last != nil && last.Rank >= setter.Rank {
			return
		}
		if v == nil {
			v = view{}
		} else if shared {
			v, shared = maps.Clone(v), false
		}
		v[name] = setter
	}
	f.ancestors(n, func(from *plan.Node) bool {
		earlier, known := f.views[from]
		if v == nil && len(earlier) > 0 {
			v, shared, earlier = earlier, true, nil
		}
		for name, setter := range earlier {
			note(name, setter)
		}
		for name := range f.result(from).vars {
			note(name, from)
		}
		return !known
	})
	if f.views == nil {
		f.views = map[*plan.Node]view{}
	}
	f.views[n] = v
	return v
}

func (f *frame) dropView(n *plan.Node) {
	f.viewing.Lock()
	defer f.viewing.Unlock()
	delete(f.views, n)
}

// ancestors visits each step before n once, and goes on past those for which visit returns true.
func (f *frame) ancestors(n *plan.Node, visit func(*plan.Node) bool) {
	seen := map[*plan.Node]bool{}
	for stack := []*plan.Node{n}; len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, e := range at.In {
			if !seen[e.From] {
				seen[e.From] = true
				if visit(e.From) {
					stack = append(stack, e.From)
				}
			}
		}
	}
}

// Read returns a variable by its name in Node.Reads, which for a script may be that of its
// environment variable. It implements keys.Values.
func (s *Scope) Read(name string) (string, bool) {
	mangled, inScript := strings.CutPrefix(name, template.VariablePrefix)
	if value, ok := s.lookup(name, true); ok || !inScript {
		return value, ok
	}
	var match, found string
	for name, value := range s.Variables() {
		if template.Mangle(name) == mangled && name > match {
			match, found = name, value
		}
	}
	return found, match != ""
}
