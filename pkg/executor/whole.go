package executor

import (
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// Key is all that goes into a whole workflow. While a finished row's key holds, a batch need not
// look at its steps; when it does not, their own keys still decide what is done again.
type Key struct {
	key
	x *Executor
}

// Key returns the key of a plan with no variables.
func (x *Executor) Key(p *plan.Plan) Key {
	var whole strings.Builder
	workflow.Digest(&whole, p.Workflow)
	definition, setup, env := []string{whole.String()}, []string{}, []string{}
	for _, n := range p.Nodes {
		k := x.define(n, true)
		definition, setup, env = append(definition, k.definition), append(setup, k.setup), append(env, k.env)
	}
	return Key{key{definition: digest(definition...), setup: digest(setup...), env: digest(env...)}, x}
}

// With returns the key with these start variables too.
func (k Key) With(variables map[string]string) Key {
	inputs := []string{k.inputs}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		inputs = append(inputs, name, k.x.portable(variables[name]))
	}
	k.inputs = digest(inputs...)
	return k
}

// Holds reports whether work that was recorded under a key still stands. keep is Record.Keep.
func (k Key) Holds(recorded string, keep bool) bool { return k.change(recorded, keep) == "" }
