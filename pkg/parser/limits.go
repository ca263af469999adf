package parser

import (
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/limit"
	"braidrun/pkg/workflow/diag"
)

// The limits on one file, besides its size.
const (
	maxSteps = 100_000
	maxDepth = 200
	// Aliases may add aliasFloor nodes, and aliasFactor more for each node that is written.
	aliasFloor    = 100_000
	aliasFactor   = 20
	maxAliasBytes = 256 << 20
)

func reportTooDeep(r diag.Reporter, pos diag.Pos) {
	r.Errorf(pos, diag.Limit, "nested deeper than the limit of %d levels", maxDepth)
}

func fewEnoughValues(src *diag.Source, r diag.Reporter) bool {
	at, past := limit.PastValues(src.Text)
	if past {
		r.Errorf(point(src.At(at)), diag.Limit, "%v", limit.ErrValues).Fix("pass large data with --var-file")
	}
	return !past
}

// isTooDeep reports the error of the YAML or the JSON library for its own, far higher, limit.
func isTooDeep(err error) bool { return strings.Contains(err.Error(), "exceeded max depth") }

// weight is the size of a node with its aliases expanded.
type weight struct{ nodes, bytes, depth int }

type scale struct {
	r        diag.Reporter
	anchored map[*yaml.Node]weight
	written  int
	added    weight
}

// withinLimits reports a tree that would be too deep or too large once its aliases are followed.
func withinLimits(root *yaml.Node, r diag.Reporter) bool {
	_, ok := (&scale{r: r, anchored: map[*yaml.Node]weight{}}).weigh(root, 0)
	return ok
}

func (s *scale) weigh(n *yaml.Node, depth int) (weight, bool) {
	s.written++
	total := weight{nodes: 1, bytes: len(n.Value)}
	if n.Kind == yaml.AliasNode {
		var finished bool
		total, finished = s.anchored[n.Alias]
		if !finished {
			s.r.Errorf(position(n), diag.Limit, "the alias *%s stands inside its own anchor", n.Value)
			return total, false
		}
		s.added.nodes += total.nodes
		s.added.bytes += total.bytes
		if s.added.nodes > aliasFloor+aliasFactor*s.written || s.added.bytes > maxAliasBytes {
			s.r.Errorf(position(n), diag.Limit, "aliases expand to more than the limit of %d times the file", aliasFactor).Fix("use a loop or a sub-workflow for the repeated part")
			return total, false
		}
	}
	if depth+total.depth > maxDepth {
		reportTooDeep(s.r, position(n))
		return total, false
	}
	for _, child := range n.Content {
		w, ok := s.weigh(child, depth+1)
		if !ok {
			return total, false
		}
		total = weight{total.nodes + w.nodes, total.bytes + w.bytes, max(total.depth, w.depth+1)}
	}
	if n.Anchor != "" {
		s.anchored[n] = total
	}
	return total, true
}
