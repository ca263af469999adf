package workflow

import (
	"slices"
	"strings"

	"braidrun/pkg/workflow/diag"
)

// Place says where a mapping and its keys were written. The parser fills it in.
type Place struct {
	Pos     diag.Pos
	Written []Written // keys with a null value are left out
}

// Written is one key of a mapping.
type Written struct {
	Name       string
	Key, Value diag.Pos
}

// Where returns the place itself, from any struct that embeds it.
func (p *Place) Where() *Place { return p }

func (p *Place) find(key string) (Written, bool) {
	for _, w := range p.Written {
		if w.Name == key {
			return w, true
		}
	}
	return Written{Key: p.Pos, Value: p.Pos}, false
}

// Has reports whether the file sets the key.
func (p *Place) Has(key string) bool {
	_, ok := p.find(key)
	return ok
}

// At returns the position of a key's value, or of the mapping if the key is absent.
func (p *Place) At(key string) diag.Pos {
	w, _ := p.find(key)
	return w.Value
}

// KeyAt returns the position of a key, or of the mapping if the key is absent.
func (p *Place) KeyAt(key string) diag.Pos {
	w, _ := p.find(key)
	return w.Key
}

// AtMostOne reports each of the keys that follows another of them, and returns how many are set.
func (p *Place) AtMostOne(r diag.Reporter, keys ...string) int {
	first, count := "", 0
	for _, w := range p.Written {
		if !slices.Contains(keys, w.Name) {
			continue
		}
		count++
		if count == 1 {
			first = w.Name
		} else {
			r.Errorf(w.Key, diag.Conflict, "%q cannot be used with %q", w.Name, first).Fix("keep one of them")
		}
	}
	return count
}

// ExactlyOne is AtMostOne that also reports when none is set.
func (p *Place) ExactlyOne(r diag.Reporter, keys ...string) {
	if p.AtMostOne(r, keys...) == 0 {
		r.Errorf(p.Pos, diag.MissingKey, "one of %s is required", OneOf(keys))
	}
}

// Needs reports a key that is absent or blank although because calls for it.
func (p *Place) Needs(r diag.Reporter, key, value, because string) {
	if blank(value) {
		r.Errorf(p.At(key), diag.MissingKey, "%s needs %q", because, key)
	}
}

// Checker is a type with rules of its own. The parser calls Check once the type is filled in.
type Checker interface{ Check(r diag.Reporter) }

// Unique reports each item whose name an earlier one has, and returns the names.
func Unique[T any](r diag.Reporter, what string, items []T, name func(T) Name) []string {
	names := make([]string, len(items))
	seen := make(map[string]diag.Pos, len(items))
	for i, item := range items {
		n := name(item)
		names[i] = n.Text
		if first, ok := seen[n.Text]; ok && n.Text != "" {
			r.Errorf(n.Pos, diag.DuplicateName, "the %s name %q is already used on line %d", what, n.Text, first.Line).Fix("rename one of them")
		} else {
			seen[n.Text] = n.Pos
		}
	}
	return names
}

// Among reports a name that is set but is none of known.
func Among(r diag.Reporter, what string, name Name, known []string) {
	if !name.Blank() && !slices.Contains(known, name.Text) {
		r.Errorf(name.Pos, diag.UnknownName, "%q is not %s", name.Text, what).
			Fix("use one of %s", OneOf(known)).Suggest(name.Text, known)
	}
}

// OneOf lists words for a message.
func OneOf(words []string) string { return strings.Join(words, ", ") }

func blank(text string) bool { return strings.TrimSpace(text) == "" }
