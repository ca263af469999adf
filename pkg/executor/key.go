package executor

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"io"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// key is all that went into a piece of work. A resume reuses the work only under the same key, and
// the part that differs tells the user why not.
//
// How a key is made is part of the record format: a change makes old runs redo finished work.
type key struct {
	definition string // the step's keys and files, and those of the steps inside it
	setup      string // Steps.Fingerprint
	inputs     string // the variables that it reads
	after      string // the executions that came before it
	env        string // the environment variables that it reads
}

func (k key) String() string {
	return k.definition + "." + k.setup + "." + k.inputs + "." + k.after + "." + k.env
}

// change names the difference from a recorded key, or returns "". With lenient, the environment does
// not count, nor does the setup, whose model the environment may choose.
func (k key) change(recorded string, lenient bool) string {
	now := [...]struct {
		part, news string
		counts     bool
	}{
		{k.definition, "its definition changed", true},
		{k.setup, "its agent, model or preamble changed", !lenient},
		{k.inputs, "a value that it reads changed", true},
		{k.after, afterChanged, true},
		{k.env, "an environment variable that it reads changed", !lenient},
	}
	for _, field := range now {
		var part string
		if part, recorded, _ = strings.Cut(recorded, "."); part != field.part && field.counts {
			return field.news
		}
	}
	return ""
}

const afterChanged = "a step before it ran again"

// digest returns a short hash of some texts, or "" for none.
func digest(texts ...string) string {
	if len(texts) == 0 {
		return ""
	}
	h := sha256.New()
	var scratch [sha256.Size]byte
	for _, text := range texts {
		_, _ = h.Write(binary.AppendUvarint(scratch[:0], uint64(len(text)))) // a hash takes every write
		_, _ = io.WriteString(h, text)
	}
	return base64.RawURLEncoding.EncodeToString(h.Sum(scratch[:0])[:9])
}

func (x *Executor) newToken() string {
	return strconv.FormatInt(time.Now().UnixMicro(), 36) + "-" + strconv.FormatInt(x.tokens.Add(1), 36)
}

// portable leaves out of a value what may change without changing its meaning: secrets, which are
// rotated, and the run's folder, which is moved.
func (x *Executor) portable(value string) string {
	if was, ok := x.Moved[value]; ok {
		value = was
	}
	if value = x.Events.Secrets.Masked(value); x.Dir != "" {
		value = strings.ReplaceAll(value, x.Dir, ".")
	}
	return value
}

// after stands for the executions of the steps before this one.
func (s *Scope) after() string { return s.afterAllBut(func(*plan.Node) bool { return false }) }

func (s *Scope) afterAllBut(leftOut func(*plan.Node) bool) string {
	var tokens []string
	if s.frame.upstream != "" {
		tokens = append(tokens, s.frame.upstream)
	}
	for _, e := range s.Node.In {
		if (e.Kind != plan.After || s.Node.OnError) && !leftOut(e.From) {
			tokens = append(tokens, s.frame.result(e.From).token)
		}
	}
	return digest(tokens...)
}

func (s *Scope) stepKey() key {
	x := s.frame.x
	k := x.define(s.Node, s.frame.path != "")
	var inputs []string
	for _, read := range s.Node.Reads {
		inputs = s.appendVariable(inputs, read.Name)
	}
	for _, source := range s.Node.Sources {
		if source != s.Node && s.Node.Inside(source) {
			earlierRound, _ := s.Output(plan.Target{Node: source})
			inputs = append(inputs, x.portable(earlierRound))
		}
	}
	k.inputs, k.after = digest(inputs...), s.after()
	return k
}

func (s *Scope) appendVariable(inputs []string, name string) []string {
	if value, ok := s.read(name); ok {
		return append(inputs, name, s.frame.x.keyed(value))
	}
	return inputs
}

// spells reports whether a name that a step reads is that of a variable, as it is or as a script has it.
func spells(read, variable string) bool {
	return read == variable || read == template.VariablePrefix+template.Mangle(variable)
}

// read returns a variable of Node.Reads. One that only a script names is there in the script's spelling.
func (s *Scope) read(name string) (string, bool) {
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

// define returns the parts of a step's key that are the same wherever it runs. They are kept for a
// step that may run again.
func (x *Executor) define(n *plan.Node, keep bool) key { return x.defineAs(n, false, keep) }

// defined is a step, or with item set, any one of its items.
type defined struct {
	node *plan.Node
	item bool
}

func (x *Executor) defineAs(n *plan.Node, item, keep bool) key {
	if k, ok := x.definitions.Load(defined{n, item}); ok {
		return k.(key)
	}
	step := n.Step
	if item {
		step = withoutList(*step)
	}
	var definition strings.Builder
	var setup, env []string
	// These keys decide whether and when a step runs, which a resume works out afresh.
	workflow.Digest(&definition, step, "depends_on", "run_when", "priority", "retry", "timeout", "timeout_seconds",
		"idempotent", "on_success", "on_failure")
	note := func(at *plan.Node) {
		if at != n {
			workflow.Digest(&definition, at.Step)
		}
		if at.Child != nil {
			workflow.Digest(&definition, at.Child.Workflow, "workflow", "description")
		}
		if at.Step.Structured != nil {
			definition.WriteString(at.Step.Structured.JSON)
		}
		if fingerprint := x.Steps.Fingerprint(at); fingerprint != "" {
			setup = append(setup, x.portable(fingerprint))
		}
		env = append(env, x.environment(at, item && at == n)...)
	}
	note(n)
	for _, body := range n.Bodies {
		body.Walk(note)
	}
	if n.Child != nil {
		n.Child.Walk(note)
	}
	k := key{definition: digest(definition.String()), setup: digest(setup...), env: digest(env...)}
	if keep {
		x.definitions.Store(defined{n, item}, k)
	}
	return k
}

// environment returns the values of a step's {{env:NAME}} references.
func (x *Executor) environment(n *plan.Node, butList bool) (values []string) {
	for _, text := range n.Uses.Texts {
		for _, part := range text.Parts {
			if part.Ref != nil && part.Ref.Source == template.Env && !text.After && (!butList || !text.List) {
				value, _ := x.LookupEnv(part.Ref.Name)
				values = append(values, x.portable(value))
			}
		}
	}
	return values
}
