package workflow

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
)

// walk visits what the file says in a part of the model: each key that is set, by name, and each
// leaf. visit returns false to leave out what is below a key.
func walk(v reflect.Value, t *Type, visit func(key string) bool, leaf func(value any)) {
	if t.Pointer {
		if v.IsNil() {
			return
		}
		v = v.Elem()
	}
	if t.Wrapped {
		v = v.Field(0)
	}
	switch t.Shape {
	case StructShape:
		for _, key := range t.Keys() {
			if field := v.FieldByIndex(key.Index); !key.Inert && !key.Late && !field.IsZero() && visit(key.Name) {
				walk(field, key.Type, visit, leaf)
			}
		}
		if others := otherMembers(v, t); len(others) > 0 && visit(t.Rest().Name) {
			for _, m := range others {
				leaf(&m.name)
				walk(m.value, m.of, visit, leaf)
			}
			visit("]")
		}
		visit("}")
	case ListShape, MapShape:
		for i := range v.Len() {
			item := v.Index(i)
			if t.Shape == MapShape {
				leaf(item.Field(0).Addr().Interface())
				item = item.Field(1)
			}
			walk(item, t.Elem(), visit, leaf)
		}
		visit("]")
	default:
		leaf(v.Addr().Interface())
	}
}

type otherMember struct {
	name  Name
	value reflect.Value
	of    *Type
}

// otherMembers returns a struct's unknown keys and its late ones, in the order of the file.
func otherMembers(v reflect.Value, t *Type) (members []otherMember) {
	rest := t.Rest()
	if rest == nil || rest.Inert {
		return nil
	}
	for _, entry := range v.FieldByIndex(rest.Index).Seq2() {
		members = append(members, otherMember{entry.Field(0).Interface().(Name), entry.Field(1), rest.Type.Elem()})
	}
	unknown, place := len(members), v.FieldByName("Place").Addr().Interface().(*Place)
	for _, key := range t.Keys() {
		if field := v.FieldByIndex(key.Index); key.Late && !field.IsZero() {
			members = append(members, otherMember{Name{key.Name, place.KeyAt(key.Name)}, field, key.Type})
		}
	}
	if len(members) > unknown {
		slices.SortStableFunc(members, func(a, b otherMember) int {
			return cmp.Or(cmp.Compare(a.name.Pos.Line, b.name.Pos.Line), cmp.Compare(a.name.Pos.Col, b.name.Pos.Col))
		})
	}
	return members
}

// Digest writes what a part of the model means, so that equal definitions hash alike however they
// are laid out. part is a pointer to a struct of the model; skip names keys to leave out.
func Digest(w io.StringWriter, part any, skip ...string) {
	write := func(text string) {
		_, _ = w.WriteString(strconv.Itoa(len(text)) + ":") // a hash takes every write
		_, _ = w.WriteString(text)
	}
	v := reflect.ValueOf(part)
	walk(v, TypeOf(v.Type()), func(key string) bool {
		if slices.Contains(skip, key) {
			return false
		}
		write(key)
		return true
	}, func(value any) {
		switch value := value.(type) {
		case *File:
			write(value.Script.Source)
		case fmt.Stringer:
			write(value.String())
		default:
			write(fmt.Sprint(reflect.ValueOf(value).Elem()))
		}
	})
}

// templatesIn returns every template in a part of the model.
func templatesIn(part any) []Template {
	var all []Template
	v := reflect.ValueOf(part)
	walk(v, TypeOf(v.Type()), func(string) bool { return true }, func(value any) {
		switch value := value.(type) {
		case *Template:
			all = append(all, *value)
		case *Number:
			all = append(all, value.Template)
		case *Data:
			all = append(all, value.Templates()...)
		}
	})
	return slices.DeleteFunc(all, Template.Static)
}
