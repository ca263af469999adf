package executor

import (
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Every write of a variable keeps its own value, and a step reads the one that the plan gave it.
// So no step sees the work of one that may or may not have finished.

// variable is what a step has left in a variable.
type variable struct {
	text  string
	miss  string // if set, it has no value, and this says which extract found nothing
	start bool   // no step has set it
}

// splitVariables returns the variables that have a value, and the misses of the others.
func splitVariables(vars map[string]variable) (values, misses map[string]string) {
	for name, v := range vars {
		if v.miss == "" {
			put(&values, name, v.text)
		} else {
			put(&misses, name, v.miss)
		}
	}
	return values, misses
}

// joinVariables undoes splitVariables.
func joinVariables(values, misses map[string]string) (vars map[string]variable) {
	for name, text := range values {
		put(&vars, name, variable{text: text})
	}
	for name, miss := range misses {
		put(&vars, name, variable{miss: miss})
	}
	return vars
}

// version is a variable after one step that may set it.
type version struct {
	setter *result    // that step or, if it left the variable alone, an earlier one; nil if none set it
	taint  failures   // of earlier steps that should have set it
	unmade *plan.Node // the last of those to fail, if no step has set it since
}

func (f *frame) publishVersions(n *plan.Node, r *result) {
	for _, w := range n.Writes {
		v := &f.versions[w.ID]
		if _, set := r.vars[w.Name]; set {
			v.setter = r
		} else if w.Prev != nil {
			*v = f.versions[w.Prev.ID]
		}
		if slices.Contains(f.unmadeBy(n, r), w.Name) {
			v.unmade = n
		}
		if r.failure != nil || r.status == event.Blocked {
			v.taint = v.taint.with(r.taint)
		}
	}
}

// Var returns a variable, and whether it is set. What users' text reads goes through Need.
func (s *Scope) Var(name string) (string, bool) {
	if v, ok := s.lookup(name); v.start {
		return s.frame.x.Steps.StartValue(s, name, v.text), true
	} else if ok {
		return v.text, v.miss == ""
	}
	if slices.Contains(workflow.Builtins(), name) {
		return s.frame.x.Steps.Builtin(s, name), true
	}
	return "", false
}

// Need is Var, with an error for a variable that ought to have a value which is not known: one that
// an extract missed or a failed step was to set, or the text of a file that could not be read.
func (s *Scope) Need(name string) (value string, set bool, err error) {
	if failed := s.unmade(name); failed != nil {
		return "", false, &condition.Absent{Err: &missError{name, unmadeReason(failed)}}
	}
	value, set = s.Var(name)
	if set {
		return value, true, nil
	}
	if v, ok := s.lookup(name); ok {
		return "", false, &condition.Absent{Err: &missError{name, v.miss}}
	}
	return "", false, s.frame.x.Steps.Unreadable(s, name)
}

// needEnv is Need for each variable that the step's script names in its environment.
func (s *Scope) needEnv() error {
	for _, name := range s.Node.EnvReads {
		if _, set := s.Var(name); !set && s.unmade(name) != nil {
			continue // it is absent, which the script can see
		}
		if _, _, err := s.Need(name); err != nil {
			return &Permanent{Err: err}
		}
	}
	return nil
}

// lookup finds a variable that is not built in.
func (s *Scope) lookup(name string) (variable, bool) {
	for at := s; at != nil; at = at.parent {
		if v, ok := at.vars[name]; ok {
			return v, true
		}
		if text, ok := at.locals[name]; ok {
			return variable{text: text}, true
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
		return f.outer.lookup(name)
	}
	text, ok := f.start[name]
	return variable{text: text, start: ok}, ok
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
		for name, value := range f.start {
			all[name] = f.x.Steps.StartValue(s, name, value)
		}
	}
	apply := func(name string, v variable) {
		if v.miss == "" {
			all[name] = v.text
		} else {
			delete(all, name)
		}
	}
	if s.parent == nil {
		for name, setter := range f.view(s.Node) {
			apply(name, f.result(setter).vars[name])
		}
	}
	maps.Copy(all, s.locals)
	for name, v := range s.vars {
		apply(name, v)
	}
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
	if v, ok := s.lookup(name); ok || !inScript {
		return v.text, ok && v.miss == ""
	}
	var match, found string
	for name, value := range s.Variables() {
		if template.Mangle(name) == mangled && name > match {
			match, found = name, value
		}
	}
	return found, match != ""
}
