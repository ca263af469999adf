package plan

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checkPath holds a path into a step's output to the step's schema, if it has one. It follows the
// schema only as far as that is plain: past anyOf and its kin, the run decides.
func (s site) checkPath(target Target, path jsontext.Path) {
	step := target.Node.Step
	if len(path) == 0 || step.Structured == nil || target.Suffix != "" || step.Iterate != nil || step.Parallel != nil || s.mayReadFailure(target.Node) {
		return
	}
	root := gjson.Parse(step.Structured.JSON)
	schema := root
	for i, segment := range path {
		if local, ok := strings.CutPrefix(schema.Get(`\$ref`).Str, "#/"); ok {
			schema = root
			for key := range strings.SplitSeq(local, "/") {
				schema = schema.Get(gjson.Escape(key))
			}
		}
		kind := schema.Get("type").Str
		switch {
		case kind == "array" && segment.Key == "" && !schema.Get("prefixItems").Exists():
			schema = schema.Get("items")
		case kind == "" && segment.Key == "", kind == "array" && segment.Key == "":
			return
		case segment.Key == jsontext.LengthKey && (kind == "array" || kind == "string"):
			return
		case kind != "" && (kind != "object" || segment.Key == ""):
			r, pos := s.locate()
			r.Errorf(pos, diag.BadReference, "the output of %q has no %s: by its schema, $%s has the type %s", target.Node.Name, path[:i+1], path[:i], kind).
				Fix("an object has keys, a list has [0] and .length, and a text has .length")
			return
		case schema.Get("properties." + gjson.Escape(segment.Key)).Exists():
			schema = schema.Get("properties." + gjson.Escape(segment.Key))
		default:
			s.reportUnlisted(target.Node, schema, path[:i+1])
			return
		}
	}
}

// mayReadFailure reports whether the reader can run after the step has failed, when its output
// need not fit the schema.
func (s site) mayReadFailure(from *Node) bool {
	return s.after || s.n.Index < 0 || s.n != from && s.n.RunWhen == workflow.Always ||
		slices.ContainsFunc(from.Step.OnFailure, func(a *workflow.Action) bool { return slices.Contains(workflow.Texts(a.Targets()), s.n.Name) })
}

// reportUnlisted reports the last key of a path, which the schema of its object does not list. If
// the schema allows other keys, only a near miss is reported.
func (s site) reportUnlisted(from *Node, schema gjson.Result, path jsontext.Path) {
	var listed []string
	for key := range schema.Get("properties").ForEach {
		listed = append(listed, key.Str)
	}
	key := path[len(path)-1].Key
	closed := schema.Get("additionalProperties").Type == gjson.False && !schema.Get("patternProperties").Exists()
	if !closed && diag.Nearest(key, listed) == "" {
		return
	}
	r, pos := s.locate()
	report := r.Warnf
	if closed {
		report = r.Errorf
	}
	report(pos, diag.BadReference, "the schema of %q has no %s", from.Name, path).Fix("its keys are %s", workflow.OneOf(listed)).Suggest(key, listed)
}
