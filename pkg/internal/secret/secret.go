// Package secret finds secrets and masks them in text, in a way that a resumed run can undo.
package secret

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

// minFound is the least length of a value that counts as a secret by its name alone.
const minFound = 12

// Set is the secrets of one run. It is safe for concurrent use; the zero value is empty.
type Set struct {
	mu      sync.RWMutex
	needles []needle
}

// needle is one spelling of one secret.
type needle struct{ name, form, text string }

// FromEnviron returns the secrets among NAME=value entries: long values whose name says that they
// are one, and the passwords of URLs.
func FromEnviron(environ []string) *Set {
	s := &Set{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		s.AddIfSecret(name, value)
	}
	return s
}

// AddIfSecret adds an environment value if it looks like a secret.
func (s *Set) AddIfSecret(name, value string) {
	if len(value) < minFound {
		return
	}
	if Named(name) {
		s.Add(name, value)
	}
	if !strings.Contains(value, "@") {
		return
	}
	if u, err := url.Parse(value); err == nil {
		if password, _ := u.User.Password(); len(password) >= minFound {
			s.add(name, "password/", password)
			// The URL may escape its password in a way of its own.
			_, rest, _ := strings.Cut(value[:strings.LastIndex(value, "@")], "://")
			if _, written, _ := strings.Cut(rest, ":"); written != password {
				s.add(name, "written/", written)
			}
		}
	}
}

// Named reports whether an environment variable's name marks it as a secret.
func Named(name string) bool {
	upper := strings.ToUpper(name)
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "_KEY"},
		func(suffix string) bool { return strings.HasSuffix(upper, suffix) })
}

// Add makes value a secret, whatever its length. Records hold name in its place.
func (s *Set) Add(name, value string) { s.add(name, "", value) }

func (s *Set) add(name, prefix, value string) {
	if strings.TrimSpace(value) == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.needles, needle{name, prefix + plain, value}) {
		return
	}
	for _, n := range spellings(value) {
		s.needles = append(s.needles, needle{name, prefix + n.form, n.text})
	}
}

// all returns the needles. They are only ever appended to, so the result needs no lock.
func (s *Set) all() []needle {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.needles
}

// Holds reports whether text holds a secret.
func (s *Set) Holds(text string) bool {
	return slices.ContainsFunc(s.all(), func(n needle) bool { return strings.Contains(text, n.text) })
}
