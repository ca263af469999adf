package keys

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"braidrun/pkg/internal/recent"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Maker makes the keys of one run. Set its fields before the first use; it is then safe for
// concurrent use.
type Maker struct {
	// Fingerprint returns what decides a step's result besides its own keys and the values that it
	// reads, such as its agent, model or preamble.
	Fingerprint func(*plan.Node) string
	LookupEnv   func(name string) (string, bool)
	Secrets     *secret.Set
	// Dir is the run's folder. It may move, so a value that names it does not count as changed.
	Dir string
	// WorkDir is the folder that the run works in, which may move too.
	WorkDir string
	// Stubs is a digest of the run's stubs, or "".
	Stubs string
	// Moved gives, for a value that is a path in a project that has moved, the path that it was.
	Moved map[string]string
	// Rehearsal says that the run withholds what would publish, so work that did so still stands.
	Rehearsal bool

	definitions sync.Map // of definitionOf to Key
	digests     recent.Cache[largeDigest]
	tokens      atomic.Int64
	files       fileMemory
}

// NewToken returns a token: a text that tells one execution of a step from any other.
func (m *Maker) NewToken() string {
	return strconv.FormatInt(time.Now().UnixMicro(), 36) + "-" + strconv.FormatInt(m.tokens.Add(1), 36)
}

// portable leaves out of a value what may change without changing its meaning: secrets, which are
// rotated, and the run's folder, which is moved.
func (m *Maker) portable(value string) string {
	if was, ok := m.Moved[value]; ok {
		value = was
	}
	value = m.Secrets.Masked(value)
	if m.Dir != "" {
		value = strings.ReplaceAll(value, m.Dir, ".")
	}
	return value
}

// digestFrom is the size in bytes from which a portable value enters a key as its digest.
const digestFrom = 4 << 10

type largeDigest struct {
	once sync.Once
	text string
}

// condensed returns what stands for a value in a key.
func (m *Maker) condensed(value string) string {
	condense := func() string {
		// The portable text is measured, because its size stays the same when the run's folder moves.
		text := m.portable(value)
		if len(text) < digestFrom {
			return text
		}
		return Digest(text)
	}
	if len(value) < recent.Large {
		return condense()
	}
	known := m.digests.For(value)
	known.once.Do(func() { known.text = condense() })
	return known.text
}

// definitionOf is a step, or with item set, any one of its items.
type definitionOf struct {
	node *plan.Node
	item bool
}

// toBeGiven holds the place of Key.given, which depends on where the step runs.
const toBeGiven = "?"

// define returns the parts of a key that are the same wherever the step runs. With remember, they
// are kept for the next time.
func (m *Maker) define(of definitionOf, remember bool) Key {
	if k, ok := m.definitions.Load(of); ok {
		return k.(Key)
	}
	n, step := of.node, of.node.Step
	if of.item {
		step = step.WithoutList()
	}
	var definition strings.Builder
	var setup, env []string
	given := ""
	// These keys decide whether and when a step runs, which a resume works out afresh.
	workflow.Digest(&definition, step, "depends_on", "run_when", "priority", "retry", "timeout", "timeout_seconds",
		"idempotent", "runs_on", "on_success", "on_failure")
	add := func(at *plan.Node) {
		if at != n {
			workflow.Digest(&definition, at.Step)
		}
		if SeesAll(at) && at.Plan.Workflow == n.Plan.Workflow {
			given = toBeGiven
		}
		if at.Child != nil {
			workflow.Digest(&definition, at.Child.Workflow, "workflow", "description")
		}
		if at.Step.Structured != nil {
			definition.WriteString(at.Step.Structured.JSON)
		}
		if fingerprint := m.Fingerprint(at); fingerprint != "" {
			setup = append(setup, m.portable(fingerprint))
		}
		env = append(env, m.environment(at, of.item && at == n)...)
	}
	add(n)
	for _, body := range n.Bodies {
		body.Walk(add)
	}
	if n.Child != nil {
		n.Child.Walk(add)
	}
	k := Key{definition: Digest(definition.String()), setup: Digest(setup...), env: Digest(env...), given: given}
	if remember {
		m.definitions.Store(of, k)
	}
	return k
}

// environment returns the values of a step's {{env:NAME}} references.
func (m *Maker) environment(n *plan.Node, withoutList bool) (values []string) {
	for _, text := range n.Uses.Texts {
		for _, part := range text.Parts {
			if part.Ref != nil && part.Ref.Source == template.Env && !text.After && (!withoutList || !text.List) {
				value, _ := m.LookupEnv(part.Ref.Name)
				values = append(values, m.portable(value))
			}
		}
	}
	return values
}

// Workflow returns the key of a whole plan, with no variables. While a finished row's key is the
// same, a batch need not look at its steps; if it is not, their own keys decide what is done again.
func (m *Maker) Workflow(p *plan.Plan) Key {
	var whole strings.Builder
	workflow.Digest(&whole, p.Workflow)
	definition, setup, env := []string{whole.String()}, []string{}, []string{}
	for _, n := range p.Nodes {
		k := m.define(definitionOf{node: n}, true)
		definition = append(definition, k.definition)
		setup = append(setup, k.setup)
		env = append(env, k.env)
	}
	if m.Rehearsal {
		setup = append(setup, withheldMark)
	}
	return Key{definition: Digest(definition...), setup: Digest(setup...), env: Digest(env...)}
}

// WithVariables returns a key that also covers these variables.
func (m *Maker) WithVariables(k Key, variables map[string]string) Key {
	k.inputs = Digest(m.appendAll([]string{k.inputs}, variables)...)
	return k
}

func (m *Maker) appendAll(inputs []string, variables map[string]string) []string {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		inputs = append(inputs, name, m.portable(variables[name]))
	}
	return inputs
}
