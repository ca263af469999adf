package executor

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
)

// Stub stands in for the work of a step: it gives Output, or fails with Error if that is set.
type Stub struct {
	Output string `json:"output,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Stubs are the stubs of one run. The zero value has none.
type Stubs struct {
	// ByStep has each under a step's name, or the end of its path: "one", "each/one", "each[3]/one" or
	// "each[3]". Of several that fit, the one with most items in it holds, then the longest.
	ByStep map[string]Stub

	used sync.Map
}

// Digest returns a text that changes with any of the stubs, or "" if there are none.
func (all *Stubs) Digest(mask func(string) string) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(all.ByStep)) {
		texts = append(texts, name, mask(all.ByStep[name].Output), mask(all.ByStep[name].Error))
	}
	return keys.Digest(texts...)
}

// Unused returns the names of the stubs that no step has taken, in order.
func (all *Stubs) Unused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all.ByStep)), func(name string) bool {
		_, used := all.used.Load(name)
		return used
	})
}

// stubName returns the name of the stub that stands in for the scope, or "".
func (s *Scope) stubName() (best string) {
	for name := range s.frame.x.Stubs.ByStep {
		fits := event.Names(name, event.Outline(s.Path))
		for at := s; at != nil && !fits; at = at.parent {
			fits = event.Names(name, at.Path)
		}
		closer := strings.Count(name, "[") - strings.Count(best, "[")
		if fits && (closer > 0 || closer == 0 && len(name) > len(best)) {
			best = name
		}
	}
	return best
}

// Stub returns the stub that is to stand in for the step's work, if there is one. The step is then
// recorded as stubbed, and so is each step around it.
func (s *Scope) Stub() (Stub, bool) {
	name := s.stubName()
	if name == "" {
		return Stub{}, false
	}
	s.frame.x.Stubs.used.Store(name, true)
	s.work.Stub()
	return s.frame.x.Stubs.ByStep[name], true
}
