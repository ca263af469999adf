package script

import (
	"slices"
	"strings"
	"unicode"

	"braidrun/pkg/workflow/template"
)

// Refs returns the references of the script and its preamble.
func (s *Script) Refs() (refs []*template.Ref) {
	for _, value := range s.values {
		refs = append(refs, value.Ref)
	}
	return refs
}

// Named returns the values that the script or its preamble spells out, or could put a name together for.
func (s *Script) Named(values []Value) []Value {
	all := s.names(values)
	named := all[:len(all)-len(values)]
	computed := map[string]bool{}
	for _, prefix := range []string{template.VariablePrefix, template.OutputPrefix} {
		computed[prefix] = s.maySpell(prefix, "")
	}
	for _, v := range values {
		if computed[v.Prefix] || v.Prefix == "" && v.Name == template.AllInputs {
			named = append(named, v)
		}
	}
	return named
}

// WorthSending returns the values that go with the script to another machine: all but those that
// are too large for the environment and that the script neither names nor could put a name together for.
func (s *Script) WorthSending(values []Value) []Value {
	return slices.DeleteFunc(values, func(v Value) bool {
		return len(v.Text) > valueRoom && v.Prefix != "" && !s.maySpell(v.Prefix, template.Mangle(v.Name))
	})
}

// maySpell reports whether the script holds the prefix and then a start of the name, which may be empty.
func (s *Script) maySpell(prefix, name string) bool {
	for _, rest := range strings.Split(s.text, prefix)[1:] {
		word := rest
		if end := strings.IndexFunc(rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }); end >= 0 {
			word = rest[:end]
		}
		if strings.HasPrefix(name, strings.TrimSuffix(template.Mangle(word), template.FileSuffix)) {
			return true
		}
	}
	return false
}
