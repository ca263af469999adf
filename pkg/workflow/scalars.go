package workflow

import (
	"math"
	"strconv"
	"strings"

	"braidrun/pkg/condition"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// Scalar is a type that is written as one YAML scalar. Set gets the text as typed.
type Scalar interface {
	Set(text string, pos diag.Pos, r diag.Reporter)
	String() string
}

// Name is plain text with its position.
type Name struct {
	Text string
	Pos  diag.Pos
}

// Set implements Scalar.
func (n *Name) Set(text string, pos diag.Pos, _ diag.Reporter) { *n = Name{text, pos} }

func (n Name) String() string { return n.Text }

// Blank reports whether the name is absent or only white space.
func (n Name) Blank() bool { return blank(n.Text) }

// Texts returns the text of each name.
func Texts(names []Name) []string {
	texts := make([]string, len(names))
	for i, n := range names {
		texts[i] = n.Text
	}
	return texts
}

// Template is text that may hold references.
type Template struct {
	template.Template
	Pos diag.Pos
	// In is the file that holds the text, if that is not the workflow file.
	In *diag.Source
}

// Set implements Scalar.
func (t *Template) Set(text string, pos diag.Pos, r diag.Reporter) {
	t.parse(text, template.Prose, pos, r)
}

func (t *Template) parse(text string, dialect template.Dialect, pos diag.Pos, r diag.Reporter) {
	var faults []template.Fault
	t.Template, faults = template.Parse(text, dialect)
	t.Pos = pos
	for _, f := range faults {
		r, at := t.Locate(r, f.Start, f.End)
		r.Errorf(at, diag.BadReference, "%s", f.Message).Fix("%s", f.Hint)
	}
}

func (t Template) String() string { return t.Source }

// Blank reports whether the text is absent or only white space.
func (t Template) Blank() bool { return blank(t.Source) }

// Static reports whether the text holds no reference.
func (t Template) Static() bool { return t.Parts == nil }

// Locate returns the reporter and the position for a fault in Source[start:end].
func (t Template) Locate(r diag.Reporter, start, end int) (diag.Reporter, diag.Pos) {
	if t.In == nil {
		return r, r.Source.Within(t.Pos, t.Source, start, end)
	}
	pos := t.In.At(start)
	pos.Len = int32(end - start)
	return r.In(t.In), pos
}

// Script is a Template of code, where a bare {{NAME}} is left alone.
type Script struct{ Template }

// Set implements Scalar.
func (s *Script) Set(text string, pos diag.Pos, r diag.Reporter) {
	s.parse(text, template.Script, pos, r)
}

// File names a file of code. The parser reads it.
type File struct {
	Name
	Path   string // absolute
	Script Script
}

// Load gives the file its content.
func (f *File) Load(path string, src *diag.Source, r diag.Reporter) {
	f.Path, f.Script.In = path, src
	f.Script.Set(src.Text, diag.Pos{Line: 1, Col: 1}, r)
}

// Number is a number, or a Template that gives one when the step runs.
type Number struct{ Template }

// Set implements Scalar.
func (n *Number) Set(text string, pos diag.Pos, r diag.Reporter) {
	n.Template.Set(text, pos, r)
	if n.Static() && !condition.IsNumber(text) {
		r.Errorf(pos, diag.WrongType, "expected a number, found %q", text)
	}
}

// CheckWhole reports a written number that is not a whole one from least to most.
func (n Number) CheckWhole(r diag.Reporter, key string, least, most int) {
	if !n.Static() || !condition.IsNumber(n.Source) {
		return
	}
	if whole, err := strconv.Atoi(strings.TrimSpace(n.Source)); err != nil || whole < least || whole > most {
		if most == math.MaxInt32 {
			r.Errorf(n.Pos, diag.BadValue, "%q must be a whole number of at least %d", key, least)
		} else {
			r.Errorf(n.Pos, diag.BadValue, "%q must be a whole number from %d to %d", key, least, most)
		}
	}
}

// Condition is a parsed condition.
type Condition struct {
	Name
	Expr condition.Expr
	Err  *condition.SyntaxError // plan reports it: how grave it is depends on the step
}

// Set implements Scalar.
func (c *Condition) Set(text string, pos diag.Pos, _ diag.Reporter) {
	c.Name = Name{text, pos}
	c.Expr, c.Err = condition.Parse(text)
}

// Entry is one member of a Map.
type Entry[T any] struct {
	Key   Name
	Value T
}

// Map is a mapping whose keys users choose, in file order.
type Map[T any] []Entry[T]

func (Map[T]) userKeyed() {}

// Get returns the value of a key.
func (m Map[T]) Get(key string) (value T, ok bool) {
	for i := range m {
		if m[i].Key.Text == key {
			return m[i].Value, true
		}
	}
	return value, false
}

// Keys returns the keys in order.
func (m Map[T]) Keys() []string {
	keys := make([]string, len(m))
	for i := range m {
		keys[i] = m[i].Key.Text
	}
	return keys
}
