// Package secret finds secrets and masks them in text, in a way that a resumed run can undo.
//
// names.go says which values are secrets, spellings.go how one may be printed, and mask.go hides and
// restores them. digest.go lets a resume tell whether a secret still has the value that was hidden.
package secret

import (
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Set is the secrets of one run. It is safe for concurrent use; the zero value is empty.
type Set struct {
	mu      sync.RWMutex
	needles []needle
	added   []addition
}

// addition is a call of Add, or with unlessHeld, of AddUnlessHeld.
type addition struct {
	name, text string
	unlessHeld bool
}

// needle is one spelling of one secret.
type needle struct {
	name, form, text string
	// margin is how many bytes at each end of text only locate the secret, and are not masked.
	margin int
	of     *value
}

// FromEnviron returns the secrets among NAME=value entries: values whose name says that they are
// one, and the passwords of URLs and connection strings.
func FromEnviron(environ []string) *Set {
	s := &Set{}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		if isSecret(name, text) {
			s.add(name, "", text, allSpellings)
		}
		password, written := urlPassword(text)
		s.add(name, "password/", password, passwordSpellings)
		if written != password {
			s.add(name, "written/", written, passwordSpellings)
		}
		for key, setting := range secretSettings(text) {
			s.add(name, "setting-"+key+"/", setting, spellings)
		}
	}
	return s
}

// secretSettings yields the secrets in the query of a URL or in a connection string, such as
// jdbc:postgresql://db/app?password=VALUE and Server=db;Password=VALUE.
func secretSettings(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if !strings.Contains(text, "=") {
			return
		}
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("?&; \n", r) }) {
			if key, value, _ := strings.Cut(field, "="); isSecret(key, value) && !yield(key, value) {
				return
			}
		}
	}
}

// urlPassword returns the password of a URL, and the same as the URL escapes it.
func urlPassword(text string) (password, written string) {
	_, rest, _ := strings.Cut(text[:max(strings.LastIndex(text, "@"), 0)], "://")
	user, written, found := strings.Cut(rest, ":")
	if !found || strings.ContainsAny(user, "/ \n") {
		return "", ""
	}
	if u, err := url.Parse(text); err == nil {
		if password, _ = u.User.Password(); password == "" {
			return "", ""
		}
		return password, written
	}
	// Many clients take a password that holds a bare "#" or "%", which no URL may.
	if strings.ContainsAny(written, " \n") {
		return "", ""
	}
	return written, written
}

// Add makes text a secret, whatever its length. Records hold name in its place.
func (s *Set) Add(name, text string) {
	s.remember(addition{name, text, false})
	s.add(name, "", text, allSpellings)
}

// AddUnlessHeld is Add for a text that may be a secret already, under a name that a resume can look up.
func (s *Set) AddUnlessHeld(name, text string) {
	s.remember(addition{name, text, true})
	if !s.Holds(text) {
		s.add(name, "", text, allSpellings)
	}
}

func (s *Set) remember(a addition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.added, a) {
		s.added = append(s.added, a)
	}
}

func (s *Set) add(name, prefix, text string, spell func(string) []needle) {
	if strings.TrimSpace(text) == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.needles, func(n needle) bool {
		return n.name == name && n.of.prefix == prefix && n.of.text == text
	}) {
		return
	}
	of := &value{prefix: prefix, text: text}
	for _, n := range spell(text) {
		n.name, n.form, n.of = name, prefix+n.form, of
		s.needles = append(s.needles, n)
	}
}

// AsFirstReleased returns the set that the first release would have made from environ and the same
// calls of Add. A resume key holds masked texts, so the keys of that release's runs are made with it.
func (s *Set) AsFirstReleased(environ []string) *Set {
	first := &Set{}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		if len(text) >= minFound && hasSecretSuffix(name) {
			first.add(name, "", text, spellings)
		}
		if password, written := urlPassword(text); len(password) >= minFound {
			first.add(name, "password/", password, spellings)
			first.add(name, "written/", written, spellings)
		}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, a := range s.added {
		if !a.unlessHeld || !first.Holds(a.text) {
			first.add(a.name, "", a.text, spellings)
		}
	}
	return first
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
