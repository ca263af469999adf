package plan

import (
	"cmp"
	"slices"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// site is one place where a step names a value.
type site struct {
	*builder
	n *Node
	// The text, and the part of it that is the name. Finding its position is left until it is needed.
	text       workflow.Template
	start, end int
	before     bool // read before the step starts, so its own locals and outputs do not exist
	after      bool // read by an action
	list       bool // read to make the step's list
	optional   bool // read only to see whether it is there
}

// named returns where the step keeps what is read here, or nil if that has no bearing on its items.
func (s site) named() *Named {
	switch {
	case !s.n.Step.HasItems() || s.before || s.after:
		return nil
	case s.list:
		return &s.n.List
	}
	return &s.n.Item
}

func (s site) locate() (diag.Reporter, diag.Pos) { return s.text.Locate(s.r, s.start, s.end) }

func (b *builder) linkReads(n *Node) {
	for _, reading := range n.Uses.Texts {
		s := site{builder: b, n: n, text: reading.Template, after: reading.After, list: reading.List}
		s.readTemplate()
		if reading.Language == "" || reading.Language == workflow.FunctionLanguage {
			continue
		}
		for _, name := range template.EnvNames(reading.Source) {
			s.start, s.end = name.Start, name.Start+len(name.Prefix)+len(name.Name)
			s.readEnv(name)
		}
	}
	for _, c := range n.Uses.Conditions {
		s := site{builder: b, n: n, before: c == n.Step.Condition, text: workflow.Template{Pos: c.Pos}}
		s.text.Source = c.Text
		for _, comparison := range slices.Concat(c.Expr...) {
			s.optional = comparison.TestsPresence()
			s.readSide(comparison.Left)
			if comparison.RightIsValue {
				s.readSide(comparison.Right)
			}
		}
	}
	for _, e := range n.Step.Extract {
		s := site{builder: b, n: n, text: workflow.Template{Pos: e.JSONPath.Pos}}
		s.checkPath(Target{Node: n}, e.Path)
	}
}

// linkOutside checks the templates that stand outside any step. They order nothing.
func (b *builder) linkOutside() {
	outside := &Node{Step: &workflow.Step{}, Plan: b.top, Index: -1, Uses: workflow.Uses{Workflow: b.w}}
	for _, a := range b.w.OnError() {
		a.Describe(&outside.Uses)
	}
	if contract := b.w.Contract(); contract != nil {
		for _, output := range contract.Outputs {
			outside.Uses.Read(output.Source)
		}
	}
	b.linkReads(outside)
}

func (s site) readTemplate() {
	for i := range s.text.Parts {
		part := &s.text.Parts[i] // the workflow's own, so that what is settled here holds in the run
		ref := cmp.Or(part.Ref, part.Maybe)
		if ref == nil {
			continue
		}
		s.start, s.end = ref.Start, ref.Start+len(ref.Text)
		if part.Maybe == nil {
			s.readRef(ref)
		} else if s.readMaybe(ref) {
			part.Ref = ref
		}
	}
}

func (s site) readRef(ref *template.Ref) {
	switch ref.Source {
	case template.Secret:
		s.names.Secrets = append(s.names.Secrets, workflow.Name{Text: ref.Name, Pos: s.text.Pos})
	case template.Env:
		s.names.Env = append(s.names.Env, workflow.Name{Text: ref.Name, Pos: s.text.Pos})
	case template.Variable:
		if name, _, ok := jsontext.Split(ref.Name, s.knows); ok {
			s.readVariable(name)
		} else {
			s.unknownVariable(ref.Name, name)
		}
	case template.Bare:
		s.readBare(ref)
	default:
		s.readStep(ref)
	}
}

// readMaybe reads what stands in angle brackets in prose, and reports whether it is a reference.
func (s site) readMaybe(ref *template.Ref) bool {
	if ref.Source != template.Variable {
		_, known := s.n.Plan.Output(ref.Name)
		if known {
			s.readStep(ref)
		} else {
			s.nearMiss(ref, ref.Name, diag.UnknownStep, s.n.Plan.stepNames)
		}
		return known
	}
	name, _, known := jsontext.Split(ref.Name, s.knows)
	if !known {
		s.names.mention(ref.Name) // --var may still give it
		s.nearMiss(ref, name, diag.UnknownVariable, s.names.known)
		ref.OrText = true
	}
	s.readVariable(name)
	return true
}

// nearMiss warns of text that would be a reference if one of its letters were different.
func (s site) nearMiss(ref *template.Ref, name string, code diag.Code, known func() []string) {
	s.suggestions++
	if s.suggestions > maxSuggestions {
		return
	}
	near, written := diag.Nearest(name, known()), strings.TrimLeft(ref.Text, "{< ")
	if near != "" && len(name) > 2 {
		r, pos := s.locate()
		fault := r.Warnf(pos, code, "nothing is named %q, so %s stays as text", name, ref.Text).
			Fix("did you mean %s? For the text itself, write %s", strings.Replace(ref.Text, name, near, 1), strings.Replace(ref.Text, written, "!"+written, 1))
		if code == diag.UnknownVariable {
			fault.Variable = name
		}
	}
}

// knows reports whether a variable has a source, as seen from here.
func (s site) knows(name string) bool {
	if name == workflow.FailedStepVariable || name == workflow.ErrorVariable {
		// Choices are not linked yet, so any step may turn out to be a handler.
		return true
	}
	return s.names.Known(name) || s.isLocal(name) || s.n.Plan.Outer.SeesLocal(name)
}

func (s site) isLocal(name string) bool { return !s.before && s.n.isLocal(name) }

func (s site) readVariable(name string) {
	if named := s.named(); named != nil {
		named.Variables = append(named.Variables, name)
	}
	if !s.isLocal(name) {
		s.n.addRead(Read{Name: name, Pos: s.text.Pos, Optional: s.optional})
	}
}

func (s site) unknownVariable(text, name string) {
	s.names.mention(text)
	s.readVariable(name)
	r, pos := s.locate()
	fault := r.Warnf(pos, diag.UnknownVariable, "nothing declares or sets the variable %q", name).
		Fix("declare it under variables, or give it with --var %s=VALUE", name)
	fault.Variable = name
	s.suggest(fault, name, func() []string { return append(s.names.known(), s.n.Uses.Locals...) })
	if step, ok := strings.CutPrefix(text, "steps."); ok && s.text.Static() {
		fault.Fix("in a condition, a step's output is its name alone: %s", strings.Replace(step, ".output", "", 1))
	} else if _, ok := s.n.Plan.Output(name); ok {
		fault.Fix("for the step's output, write {{steps.%s.output}}", name)
	}
	if !s.optional && !s.top.Open && s.n.Index >= 0 {
		s.names.Needs = append(s.names.Needs, Need{workflow.Name{Text: name, Pos: s.text.Pos}, s.n})
	}
}

// BareTarget returns the output that a bare name reads from this step, if it reads one. A step's
// own name, and that of a step around it, is the variable of that name unless the step loops.
func (n *Node) BareTarget(name string) (Target, bool) {
	target, ok := n.Plan.Output(name)
	if ok && n.Inside(target.Node) && (!target.Node.Uses.Loops || n.Plan.Names.Known(name)) {
		return Target{}, false
	}
	return target, ok && !n.SeesLocal(name)
}

// Inside reports whether the node is other, or is nested in it.
func (n *Node) Inside(other *Node) bool {
	for ; n != nil; n = n.Plan.Outer {
		if n == other || n.Repeats == other {
			return true
		}
	}
	return false
}

func (s site) readBare(ref *template.Ref) {
	name, path, ok := jsontext.Split(ref.Name, func(name string) bool {
		_, isOutput := s.n.BareTarget(name)
		return isOutput || s.knows(name)
	})
	if target, isOutput := s.n.BareTarget(name); isOutput {
		s.checkPath(target, path)
		s.readOutput(target, ReadsOutput)
		return
	}
	if !ok {
		s.names.mention(ref.Name) // --var may still give it
		s.nearMiss(ref, name, diag.UnknownVariable, func() []string {
			return slices.Concat(s.names.known(), s.n.Uses.Locals, s.n.Plan.stepNames())
		})
	}
	s.readVariable(name)
}

// SideTarget returns the output that a bare name in one of the step's conditions reads, if it reads
// one. A variable of that name comes first, but only one that the file knows.
func (n *Node) SideTarget(name string) (Target, bool) {
	target, ok := n.Plan.Output(name)
	return target, ok && !n.Plan.Names.Known(name) && !n.SeesLocal(name)
}

// readSide reads a side of a comparison: a reference, else a variable, an output or a number.
func (s site) readSide(text string) {
	s.start = strings.Index(s.text.Source, text)
	s.end = s.start + len(text)
	if ref := template.Angled(text); ref != nil {
		s.readRef(ref)
		return
	}
	name, path, ok := jsontext.Split(text, func(name string) bool {
		_, isOutput := s.n.SideTarget(name)
		return isOutput || s.knows(name)
	})
	target, isOutput := s.n.SideTarget(name)
	switch {
	case isOutput:
		s.checkPath(target, path)
		s.readOutput(target, ReadsOutput)
	case ok:
		s.readVariable(name)
	case !condition.IsNumber(text):
		s.unknownVariable(text, name)
	}
}

func (s site) readStep(ref *template.Ref) {
	target, ok := s.n.Plan.Output(ref.Name)
	if !ok {
		r, pos := s.locate()
		s.unknownStep(r, s.n.Plan, workflow.Name{Text: ref.Name, Pos: pos})
		return
	}
	if ref.Source == template.HTTP && !slices.Contains(target.Node.Uses.Outputs, workflow.HTTPSuffix) {
		r, pos := s.locate()
		r.Errorf(pos, diag.BadReference, "the step %q makes no HTTP request", ref.Name).Fix("only an api step has .http")
	}
	s.checkPath(target, ref.Path)
	if ref.Source == template.Status || ref.Source == template.Error {
		s.readOutput(target, ReadsStatus)
	} else {
		s.readOutput(target, ReadsOutput)
	}
}

// readOutput makes the reader wait for a step. A nested reader makes its enclosing step wait.
func (s site) readOutput(target Target, kind EdgeKind) {
	from, reader := target.Node, s.n
	if reader.Index < 0 {
		return
	}
	if named := s.named(); named != nil {
		named.Sources = append(named.Sources, from)
	}
	if last := len(reader.Sources) - 1; last < 0 || reader.Sources[last] != from {
		reader.Sources = append(reader.Sources, from)
	}
	for reader.Plan != from.Plan {
		reader = reader.Plan.Outer
	}
	if reader == from && (s.after || from.Uses.Loops && (!s.before || s.n != from)) {
		return
	}
	if s.after {
		kind = ReadsStatus
	}
	connect(from, reader, kind, "", s.text.Pos)
}

// readEnv reads what a script's WF_VAR_ or STEP_OUTPUT_ name stands for. Scripts often test for a
// name that may be absent, so only a near miss is reported.
func (s site) readEnv(name template.EnvName) {
	s.optional = true
	mangled := template.Mangle(name.Name)
	if name.Prefix == template.OutputPrefix {
		targets := s.mangledOutputs(s.n.Plan, mangled)
		for _, target := range targets {
			if target.Node != s.n || s.n.Uses.Loops {
				s.readOutput(target, ReadsOutput)
			}
		}
		if len(targets) == 0 {
			s.nearEnv(name, diag.UnknownStep, s.n.Plan.stepNames)
		}
		return
	}
	s.names.add(template.VariablePrefix+mangled, mentioned)
	variables := s.names.byMangled[mangled]
	for _, variable := range variables {
		s.readVariable(variable)
		s.n.EnvReads = append(s.n.EnvReads, variable)
	}
	if len(variables) == 0 {
		// Given with --var, it must still count as read when a run is resumed.
		s.readVariable(template.VariablePrefix + mangled)
		s.nearEnv(name, diag.UnknownVariable, func() []string {
			known := s.names.known()
			for n := s.n; n != nil; n = n.Plan.Outer {
				known = append(known, n.Uses.Locals...)
			}
			return append(known, workflow.FailedStepVariable, workflow.ErrorVariable)
		})
	}
}

func (s site) nearEnv(name template.EnvName, code diag.Code, known func() []string) {
	s.suggestions++
	if s.suggestions > maxSuggestions {
		return
	}
	spelled := known()
	for i := range spelled {
		spelled[i] = template.Mangle(spelled[i])
	}
	mangled := template.Mangle(name.Name)
	// A name that ends in "_" is the start of one that the script puts together.
	if near := diag.Nearest(mangled, spelled); near != "" && !slices.Contains(spelled, mangled) && !strings.HasSuffix(mangled, "_") {
		r, pos := s.locate()
		r.Warnf(pos, code, "nothing sets %s%s", name.Prefix, name.Name).Fix("did you mean %s%s?", name.Prefix, near)
	}
}

// mangledOutputs returns the outputs that a script in p knows by a mangled name.
func (b *builder) mangledOutputs(p *Plan, mangled string) []Target {
	var targets []Target
	for ; p != nil; p = p.enclosing() {
		if b.mangled[p] == nil {
			index := map[string][]Target{}
			for _, n := range p.Nodes {
				for _, suffix := range append([]string{""}, n.Uses.Outputs...) {
					if key := template.Mangle(n.Name + suffix); !n.Step.Unnamed {
						index[key] = append(index[key], Target{n, suffix})
					}
				}
			}
			b.mangled[p] = index
		}
		targets = append(targets, b.mangled[p][mangled]...)
	}
	return targets
}
