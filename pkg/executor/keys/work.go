package keys

import (
	"strings"
	"sync"
	"sync/atomic"

	"braidrun/pkg/plan"
)

// Values is what a step or an item can read.
type Values interface {
	// Read returns a variable by its name in Node.Reads.
	Read(name string) (string, bool)
	Output(plan.Target) (string, bool)
}

// Site is where a list of steps runs.
type Site struct {
	// Around is the work that runs the list: a round, an item or a call of a child. It is nil at the top.
	Around *Work
	// Repeated says that the same steps may run again in this process, as in a loop or a batch.
	Repeated bool
	// TokenOf returns the token of a step of the list that has ended.
	TokenOf func(*plan.Node) string
}

// After returns a digest of the tokens of all that came before a step.
func (s *Site) After(n *plan.Node) string {
	return s.afterExcept(n, func(*plan.Node) bool { return false })
}

func (s *Site) afterExcept(n *plan.Node, leftOut func(*plan.Node) bool) string {
	var tokens []string
	if s.Around != nil && s.Around.upstream != "" {
		tokens = append(tokens, s.Around.upstream)
	}
	for _, e := range n.In {
		if Follows(n, e) && !leftOut(e.From) {
			tokens = append(tokens, s.TokenOf(e.From))
		}
	}
	return Digest(tokens...)
}

// Follows reports whether a step runs again whenever the step at the other end of its edge does.
func Follows(n *plan.Node, e plan.Edge) bool { return e.Kind != plan.After || n.OnError }

// Work is the identity of one step, or of one item, round or turn of a step.
type Work struct {
	maker  *Maker
	around *Work // the work that this is a part of
	key    Key

	upstream string // what the steps nested in it count as having come before them
	previous string // the token of its last part that ran in sequence
	bodies   string // a digest of the tokens of the steps that ran inside it

	given *given // see Maker.Given

	mu     sync.Mutex
	handed Handed

	// For an item only: see List.
	name      string
	afterList *string
	observed  atomic.Bool

	withheld atomic.Bool
}

// Step returns the work of a step that is about to start.
func (m *Maker) Step(n *plan.Node, site *Site, values Values) *Work {
	var inputs []string
	for _, read := range n.Reads {
		inputs = m.appendVariable(inputs, values, read.Name)
	}
	for _, source := range n.Sources {
		if source != n && n.Inside(source) {
			earlierRound, _ := values.Output(plan.Target{Node: source})
			inputs = append(inputs, m.portable(earlierRound))
		}
	}
	k := m.define(definitionOf{node: n}, site.Repeated)
	k.inputs = Digest(inputs...)
	k.after = site.After(n)
	if k.given == toBeGiven {
		k.given = site.Around.variablesAround().digest
	}
	return &Work{maker: m, around: site.Around, key: k, upstream: k.after}
}

// NoStep returns work that belongs to no step, such as the messages of a workflow that timed out.
func (m *Maker) NoStep(site *Site) *Work { return &Work{maker: m, around: site.Around} }

func (m *Maker) appendVariable(inputs []string, values Values, name string) []string {
	if value, ok := values.Read(name); ok {
		return append(inputs, name, m.condensed(value))
	}
	return inputs
}

// Turn returns a part of w that has w's own key.
func (w *Work) Turn() *Work {
	return &Work{maker: w.maker, around: w, key: w.key, upstream: w.upstream}
}

// Part returns a part of w that depends on all that w reads and on its own locals. With inSequence,
// it also depends on the part before it.
func (w *Work) Part(locals map[string]string, inSequence bool) *Work {
	inputs := []string{w.key.inputs}
	if inSequence {
		inputs = append(inputs, w.previous)
	}
	part := w.Turn()
	part.key.inputs = Digest(w.maker.appendAll(inputs, locals)...)
	return part
}

// Round is Part for a loop of unknown length. If one round is redone, so is every step of the next.
func (w *Work) Round(locals map[string]string) *Work {
	round := w.Part(locals, true)
	round.upstream = Digest(w.upstream, w.previous)
	return round
}

// Follow makes the next part in sequence depend on the execution with this token, or with "" on none.
func (w *Work) Follow(token string) { w.previous = token }

// AddBody notes the tokens of the steps of a body that succeeded inside w.
func (w *Work) AddBody(tokens []string) { w.bodies = Digest(append([]string{w.bodies}, tokens...)...) }

// PartToken returns the token of a part that has ended. One whose nested steps were all reused gets
// the token that it had before, so the parts after it still stand.
func (w *Work) PartToken() string {
	if w.bodies != "" {
		return w.bodies
	}
	return w.maker.NewToken()
}

// Call returns the key of a call that w makes. inputs is what else its result depends on.
func (w *Work) Call(inputs string) Key {
	k := w.key
	k.inputs = Digest(k.inputs, w.maker.portable(inputs))
	return k
}

// Gate returns a digest of what an approval is given on: the message, the step, the work before it and
// the files that it names.
func (w *Work) Gate(message string) string {
	digest := Digest(w.maker.portable(message), w.key.definition, w.key.inputs, w.key.after)
	if files := w.Handed().Files; len(files) > 0 {
		digest += "." + digestOf(files)
	}
	return digest
}

// SameGate reports whether a result of Gate fits a recorded one. The first release recorded no files.
func SameGate(now, recorded string) bool {
	withoutFiles, _, _ := strings.Cut(now, ".")
	return recorded == now || recorded == withoutFiles
}

// Observed reports whether Observe has been called on w, or on work inside it.
func (w *Work) Observed() bool { return w.observed.Load() }

// Observe notes that the result of w, and so of all the work around it, may depend on more than
// the values that it names: on files, or on what a server holds.
func (w *Work) Observe() {
	for ; w != nil && !w.observed.Load(); w = w.around {
		w.observed.Store(true)
	}
}

// Withhold notes that a rehearsal kept back a request or a message of w, and so of all the work around it.
func (w *Work) Withhold() {
	for ; w != nil; w = w.around {
		w.withheld.Store(true)
	}
}

// Key returns the key to record finished work under.
func (w *Work) Key() Key {
	k := w.unobservedKey()
	if w.observed.Load() {
		k = w.key
	}
	k.withheld = w.withheld.Load()
	return k
}

// unobservedKey is the key of work that used nothing but the values that it names.
func (w *Work) unobservedKey() Key {
	k := w.key
	if w.afterList != nil {
		k.after = *w.afterList
	}
	return k
}

// Change is Key.Change, for whichever of its two keys the work was recorded under.
func (w *Work) Change(recorded string, lenient bool) string {
	if strings.HasSuffix(recorded, withheldMark) {
		if !w.maker.Rehearsal {
			return "a rehearsal kept back something that it sends"
		}
		w.Withhold() // or the work around it would be recorded as whole
	}
	if w.key.given != "" {
		recorded = w.variablesAround().update(recorded)
	}
	if w.unobservedKey().Change(recorded, lenient) == "" {
		return ""
	}
	return w.key.Change(recorded, lenient)
}

// Name returns what finds an item wherever it stands in its list. It is "" for an item whose
// position matters, and for all other work.
func (w *Work) Name() string { return w.name }
