package workflow

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The key table is read from these struct tags:
//
//	key      the YAML name. "." makes the struct stand for that one field; "*" gathers unknown keys
//	is       any of: required; text (not blank); null (may be null although it is a list, map, number
//	         or has a default); inert (valid, but without effect here); hosted (needs the hosted
//	         service); verbatim (the DTO keeps all keys below as they are); anycase (of an enum);
//	         late (once an unknown key, and still digested as one, so that recorded work stands)
//	default, enum, doc
//	min, max a number's range, or the size of a list or map
//	alias    other accepted spellings
//
// Fields stand in the order that fmt gives their keys.

// Shape is how a type is written.
type Shape int

// The shapes.
const (
	StringShape Shape = iota
	IntShape
	FloatShape
	BoolShape
	ScalarShape // implements Scalar
	ValueShape  // Value or Data
	ListShape
	MapShape // Map: keys that users choose
	StructShape
)

// Type describes a type of the model. Types may refer to themselves.
type Type struct {
	Shape   Shape
	Go      reflect.Type // without its pointer
	Pointer bool
	// Wrapped is set when Go is a struct that stands for its first field. The rest of this Type
	// then describes that field.
	Wrapped bool

	elem   reflect.Type
	fields func() *fields
}

type fields struct {
	keys   []*Key
	byName map[string]*Key
	rest   *Key
}

// Key is one row of the key table.
type Key struct {
	Name    string
	Aliases []string
	Index   []int // for reflect.Value.FieldByIndex
	Doc     string
	Default string
	Enum    []string
	Min     *float64
	Max     *float64

	Required, NotBlank, Nullable, Inert, Hosted, Verbatim, AnyCase, Late bool

	Type *Type
}

// types caches TypeOf. A type's keys are read on first use, which keeps start-up short.
var types sync.Map

// Root describes Workflow.
func Root() *Type { return TypeOf(reflect.TypeFor[Workflow]()) }

// TypeOf describes a type of the model.
func TypeOf(goType reflect.Type) *Type {
	if t, ok := types.Load(goType); ok {
		return t.(*Type)
	}
	t, _ := types.LoadOrStore(goType, describe(goType))
	return t.(*Type)
}

func describe(goType reflect.Type) *Type {
	t := &Type{Go: goType}
	t.Pointer = goType.Kind() == reflect.Pointer
	if t.Pointer {
		t.Go = goType.Elem()
	}
	inner := t.Go
	t.Wrapped = inner.Kind() == reflect.Struct && inner.Field(0).Tag.Get("key") == "."
	if t.Wrapped {
		inner = inner.Field(0).Type
	}
	switch kind := inner.Kind(); {
	case inner == reflect.TypeFor[Value]() || inner == reflect.TypeFor[Data]():
		t.Shape = ValueShape
	case reflect.PointerTo(inner).Implements(reflect.TypeFor[Scalar]()):
		t.Shape = ScalarShape
	case inner.Implements(reflect.TypeFor[interface{ userKeyed() }]()):
		t.Shape, t.elem = MapShape, inner.Elem().Field(1).Type
	case kind == reflect.Slice:
		t.Shape, t.elem = ListShape, inner.Elem()
	case kind == reflect.Struct:
		t.Shape, t.fields = StructShape, sync.OnceValue(func() *fields { return readFields(inner) })
	case kind == reflect.Bool:
		t.Shape = BoolShape
	case kind == reflect.Float64:
		t.Shape = FloatShape
	case kind == reflect.Int || kind == reflect.Int64:
		t.Shape = IntShape
	}
	return t
}

func readFields(goType reflect.Type) *fields {
	f := &fields{byName: map[string]*Key{}}
	for _, field := range reflect.VisibleFields(goType) {
		switch name := field.Tag.Get("key"); name {
		case "":
		case "*":
			f.rest = readKey(name, field)
		default:
			key := readKey(name, field)
			f.keys, f.byName[name] = append(f.keys, key), key
			for _, alias := range key.Aliases {
				f.byName[alias] = key
			}
		}
	}
	return f
}

func readKey(name string, field reflect.StructField) *Key {
	tag := field.Tag.Get
	flags := strings.Fields(tag("is"))
	is := func(flag string) bool { return slices.Contains(flags, flag) }
	bound := func(which string) *float64 {
		if n, err := strconv.ParseFloat(tag(which), 64); err == nil {
			return &n
		}
		return nil
	}
	k := &Key{Name: name, Aliases: strings.Fields(tag("alias")), Index: field.Index, Doc: tag("doc"),
		Default: tag("default"), Enum: strings.Fields(tag("enum")), Min: bound("min"), Max: bound("max"),
		Required: is("required"), NotBlank: is("text"), Inert: is("inert"), Hosted: is("hosted"), Late: is("late"),
		Verbatim: is("verbatim"), AnyCase: is("anycase"), Type: TypeOf(field.Type)}
	if field.Type.Kind() == reflect.String {
		if choice, ok := reflect.Zero(field.Type).Interface().(interface{ Choices() []string }); ok {
			k.Enum = choice.Choices()
		}
	}
	shape := k.Type.Shape
	optional := k.Type.Pointer || shape == StringShape || shape == ScalarShape || shape == ValueShape
	k.Nullable = is("null") || !k.Required && k.Default == "" && (optional || k.Inert)
	return k
}

// Elem describes the items of a list or the values of a map.
func (t *Type) Elem() *Type { return TypeOf(t.elem) }

// Keys returns a struct's keys in canonical order.
func (t *Type) Keys() []*Key { return t.fields().keys }

// Key returns a struct's key by its YAML name or an alias, or nil.
func (t *Type) Key(name string) *Key { return t.fields().byName[name] }

// Rest returns the field that gathers a struct's unknown keys, or nil if they are errors.
func (t *Type) Rest() *Key { return t.fields().rest }

// KeyByDTO returns a struct's key by its name in the DTO, or nil.
func (t *Type) KeyByDTO(name string) *Key {
	if key := t.Key(Snake(name)); key != nil && Camel(Snake(name)) == name {
		return key
	}
	// PLAYWRIGHT_HEADLESS and the few keys that are camelCase in YAML too.
	if i := slices.IndexFunc(t.Keys(), func(k *Key) bool { return k.DTO() == name }); i >= 0 {
		return t.Keys()[i]
	}
	return nil
}

// DTO returns the key's name in the DTO, outside verbatim subtrees.
func (k *Key) DTO() string { return Camel(k.Name) }

// Camel turns on_success into onSuccess.
func Camel(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if len(words) > 1 {
			word = strings.ToLower(word)
		}
		if i > 0 && word != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		words[i] = word
	}
	return strings.Join(words, "")
}

// Snake turns onSuccess into on_success.
func Snake(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r >= 'A' && r <= 'Z' {
			b.WriteByte('_')
			r += 'a' - 'A'
		}
		b.WriteRune(r)
	}
	return b.String()
}

// IsExtension reports whether a key is one that any mapping may hold for other tools.
func IsExtension(key string) bool { return strings.HasPrefix(key, "x-") }
