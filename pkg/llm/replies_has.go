package llm

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Has reports whether any entry is for a step of that name, with that suffix.
func (r *Replies) Has(step, suffix string) bool {
	return slices.ContainsFunc(r.keys, func(key *yaml.Node) bool {
		path, ok := strings.CutSuffix(key.Value, suffix)
		names, _ := splitPath(path)
		return ok && (path == step || len(names) > 0 && names[len(names)-1] == step)
	})
}
