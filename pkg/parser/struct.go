package parser

import (
	"cmp"
	"reflect"
	"slices"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

func (d *decoder) decodeStruct(v reflect.Value, t *workflow.Type, n *yaml.Node) {
	members := d.members(n)
	place := workflow.Place{Pos: position(n), Written: make([]workflow.Written, 0, len(members))}
	d.enclosing = append(d.enclosing, t)
	for _, m := range members {
		d.decodeMember(v, t, m, members, &place)
	}
	d.enclosing = d.enclosing[:len(d.enclosing)-1]
	for _, key := range t.Keys() {
		if !key.Required && key.Default == "" || place.Has(key.Name) {
			continue
		}
		if key.Required {
			d.r.Errorf(place.Pos, diag.MissingKey, "the key %q is required", key.Name).Fix("%s: %s", key.Name, key.Doc)
		} else if !slices.ContainsFunc(members, func(m member) bool { return d.key(t, m.key.Value) == key }) {
			d.applyDefault(v.FieldByIndex(key.Index), key, place.Pos)
		}
	}
	if placed, ok := v.Addr().Interface().(interface{ Where() *workflow.Place }); ok {
		*placed.Where() = place
	}
}

func (d *decoder) key(t *workflow.Type, name string) *workflow.Key {
	if key := t.Key(name); key != nil || !d.dto {
		return key
	}
	return t.KeyByDTO(name)
}

func (d *decoder) decodeMember(v reflect.Value, t *workflow.Type, m member, siblings []member, place *workflow.Place) {
	if workflow.IsExtension(m.key.Value) {
		return
	}
	key := d.key(t, m.key.Value)
	if key == nil {
		key = d.unknown(v, t, m)
		if key == nil || slices.ContainsFunc(siblings, func(s member) bool { return d.key(t, s.key.Value) == key }) {
			return
		}
		// Read the value as the key that was probably meant, so that its absence is not reported
		// too. The guess may be wrong, so faults below it are dropped.
		loud := d.r
		d.r.List = new(diag.List)
		defer func() { d.r = loud }()
	}
	if key.Nullable && isNull(follow(m.value)) || isNull(follow(m.value)) && d.inOverrides() && !key.Required {
		return
	}
	if place.Has(key.Name) {
		d.duplicate(m.key, int(place.KeyAt(key.Name).Line))
		return
	}
	place.Written = append(place.Written, workflow.Written{Name: key.Name, Key: position(m.key), Value: position(follow(m.value))})
	if key.Verbatim && d.dto {
		d.dto = false
		defer func() { d.dto = true }()
	}
	if !d.decode(v.FieldByIndex(key.Index), key.Type, key, m.value) {
		d.applyDefault(v.FieldByIndex(key.Index), key, place.Pos)
	}
}

// inOverrides reports whether the decoder is below a struct that takes any key, where null means the default.
func (d *decoder) inOverrides() bool {
	return slices.ContainsFunc(d.enclosing, func(t *workflow.Type) bool { return t.Rest() != nil })
}

// keyNames lists the keys worth suggesting.
func keyNames(t *workflow.Type, dto bool) []string {
	var names []string
	for _, key := range t.Keys() {
		if dto && !key.Inert {
			names = append(names, key.DTO())
		} else if !key.Inert {
			names = append(names, key.Name)
		}
	}
	return names
}

// unknown deals with a key that t lacks, and returns the key that it probably misspells, or nil.
func (d *decoder) unknown(v reflect.Value, t *workflow.Type, m member) *workflow.Key {
	name, pos := m.key.Value, position(m.key)
	if char, _ := utf8.DecodeRuneInString(name); char > utf8.RuneSelf && unicode.IsSpace(char) {
		reportOddSpace(d.r, point(pos))
		return nil
	}
	known := keyNames(t, d.dto)
	near := diag.Nearest(name, known)
	owner := d.ownerBelow(t, name, 2)
	// These look like misspellings, but are settings in their own right. plan says where they belong.
	meant := name == "models" || name == "mode" || name == "top_k" || name == "top_a" || name == "speed"
	if rest := t.Rest(); rest != nil && (near == "" || meant || rest.Inert) {
		list := v.FieldByIndex(rest.Index)
		list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
		d.decodeEntry(list.Index(list.Len()-1), rest.Type.Elem(), rest, m)
		return nil
	}
	fault := d.r.Errorf(pos, diag.UnknownKey, "unknown key %q", name)
	fault.Meant = cmp.Or(near, name)
	if camel := t.KeyByDTO(name); camel != nil {
		fault.Fix("did you mean %q? YAML keys are snake_case; braidrun fmt --fix rewrites them", camel.Name)
		return camel
	}
	if outer := d.enclosing[:len(d.enclosing)-1]; len(outer) > 0 && d.key(outer[len(outer)-1], name) != nil {
		fault.Fix("%q belongs one level further out: indent it less", name)
		return nil
	}
	switch {
	case near != "":
		fault.Fix("did you mean %q?", near)
		return d.key(t, near)
	case owner != "":
		fault.Fix("%q belongs under %s", name, owner)
	case slices.ContainsFunc(d.enclosing, func(outer *workflow.Type) bool { return d.key(outer, name) != nil }):
		fault.Fix("%q belongs further out: indent it less", name)
	default:
		fault.Fix("the keys here are %s, and any that start with x-", workflow.OneOf(known))
	}
	return nil
}

// ownerBelow returns the path of keys from t to the nearest struct that has the named key, or "".
func (d *decoder) ownerBelow(t *workflow.Type, name string, depth int) string {
	best := ""
	for _, key := range t.Keys() {
		inner := key.Type
		if inner.Shape == workflow.ListShape || inner.Shape == workflow.MapShape {
			inner = inner.Elem()
		}
		if inner.Shape != workflow.StructShape || key.Inert || key.Hosted {
			continue
		}
		if d.key(inner, name) != nil {
			return key.Name
		}
		if best == "" && depth > 1 {
			if below := d.ownerBelow(inner, name, depth-1); below != "" {
				best = key.Name + "." + below
			}
		}
	}
	return best
}
