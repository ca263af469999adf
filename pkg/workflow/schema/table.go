package schema

import (
	"reflect"
	"slices"

	"braidrun/pkg/workflow"
)

// section is a struct of the key table: a definition in the schema, and a table in the reference.
type section struct {
	*workflow.Type
	uses    []string // the keys whose values it describes
	lenient bool     // it can stand among overrides, where null means the default
}

// sections lists every struct that a file can hold, in the order in which a reader meets them.
func sections(top *workflow.Type) []*section {
	var all []*section
	var visit func(t *workflow.Type, use string, lenient bool)
	visit = func(t *workflow.Type, use string, lenient bool) {
		switch t.Shape {
		case workflow.ListShape:
			visit(t.Elem(), use+"[]", lenient)
		case workflow.MapShape:
			visit(t.Elem(), use+".NAME", lenient)
		}
		if t.Shape != workflow.StructShape {
			return
		}
		i := slices.IndexFunc(all, func(s *section) bool { return s.Go == t.Go })
		isNew := i < 0
		if isNew {
			i, all = len(all), append(all, &section{Type: t})
		}
		s := all[i]
		if use != "" && !slices.Contains(s.uses, use) {
			s.uses = append(s.uses, use)
		}
		lenient = lenient || t.Rest() != nil
		if isNew || lenient && !s.lenient {
			s.lenient = lenient
			for _, key := range t.Keys() {
				visit(key.Type, key.Name, lenient)
			}
		}
	}
	visit(top, "", false)
	return all
}

func keyDoc(key *workflow.Key) string {
	note := ""
	if key.Inert {
		note = "Accepted, but has no effect"
	} else if key.Hosted {
		note = "Needs the hosted service, so run refuses it"
	}
	if key.Doc == "" || note == "" {
		return key.Doc + note
	}
	return key.Doc + ". " + note
}

func isRoot(t *workflow.Type) bool { return t.Go == reflect.TypeFor[workflow.Workflow]() }
