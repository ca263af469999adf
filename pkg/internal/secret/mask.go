package secret

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "***"

// Mark says which secret a Mask replaced. It is kept beside the text, not in it, so that no
// output can pose as a mark and have a resumed run put a real secret there.
type Mark struct {
	At   int    `json:"at"` // the byte offset of the Mask in the masked text
	Name string `json:"name"`
	Form string `json:"form"`           // which spelling
	Skip int    `json:"skip,omitempty"` // leading bytes that the mark before this one covers
	// Digest is a salted, slow digest of the secret. Only a text that a resume may use again has one.
	Digest string `json:"digest,omitempty"`
}

type match struct {
	start, end int
	needle
}

// find returns the matches in order, leaving out those that lie inside another.
func (s *Set) find(text string) []match {
	var all []match
	for _, n := range s.all() {
		for at := 0; ; at += len(n.text) {
			i := strings.Index(text[at:], n.text)
			if i < 0 {
				break
			}
			at += i
			all = append(all, match{at, at + len(n.text), n})
		}
	}
	slices.SortStableFunc(all, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	covered := 0
	return slices.DeleteFunc(all, func(m match) bool {
		inside := m.end <= covered
		covered = max(covered, m.end)
		return inside
	})
}

// Hide masks every secret in text, and returns the marks that Restore needs.
func (s *Set) Hide(text string) (string, []Mark) {
	matches := s.find(text)
	if len(matches) == 0 {
		return text, nil
	}
	var b strings.Builder
	marks := make([]Mark, len(matches))
	done := 0
	for i, m := range matches {
		m.start, m.end = m.start+m.margin, m.end-m.margin
		b.WriteString(text[done:max(done, m.start)])
		marks[i] = Mark{At: b.Len(), Name: m.name, Form: m.form, Skip: max(0, done-m.start)}
		b.WriteString(Mask)
		done = m.end
	}
	b.WriteString(text[done:])
	return b.String(), marks
}

// Masked is Hide without the marks.
func (s *Set) Masked(text string) string {
	text, _ = s.Hide(text)
	return text
}

// MissingError reports a secret that a record names and the set lacks.
type MissingError struct{ Name string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("the run used the secret %s, which is not set", e.Name)
}

// needleOf returns the spelling that a mark names.
func (s *Set) needleOf(m Mark) (needle, bool) {
	needles := s.all()
	if i := slices.IndexFunc(needles, func(n needle) bool { return n.name == m.Name && n.form == m.Form }); i >= 0 {
		return needles[i], true
	}
	return needle{}, false
}

// Has reports whether the set can restore a mark.
func (s *Set) Has(m Mark) bool {
	_, ok := s.needleOf(m)
	return ok
}

// Restore undoes Hide with the values that the set holds now.
func (s *Set) Restore(text string, marks []Mark) (string, error) {
	var b strings.Builder
	done := 0
	for _, m := range marks {
		n, ok := s.needleOf(m)
		if !ok {
			return "", &MissingError{m.Name}
		}
		hidden := n.text[n.margin : len(n.text)-n.margin]
		if m.At < done || m.At+len(Mask) > len(text) || m.Skip < 0 || m.Skip > len(hidden) {
			return "", fmt.Errorf("the record of the secret %s does not fit its text", m.Name)
		}
		b.WriteString(text[done:m.At])
		b.WriteString(hidden[m.Skip:])
		done = m.At + len(Mask)
	}
	b.WriteString(text[done:])
	return b.String(), nil
}

// Cut returns how much of a stream's text can be masked and shown now. The rest may be the start
// of a secret that the next write completes.
func (s *Set) Cut(text string) int {
	cut := len(text)
	for _, n := range s.all() {
		for at := max(0, len(text)-len(n.text)+1); at < cut; at++ {
			if strings.HasPrefix(n.text, text[at:]) {
				cut = at
			}
		}
	}
	if cut < len(text) {
		for _, m := range slices.Backward(s.find(text)) {
			if m.start < cut && cut < m.end {
				cut = m.start
			}
		}
	}
	return cut
}

// Before returns at or, if a cut of text there would split a secret, where that secret starts: neither
// half would be masked. A nil set has no secrets.
func (s *Set) Before(text string, at int) int {
	if s == nil {
		return at
	}
	longest := 0
	for _, n := range s.all() {
		longest = max(longest, len(n.text))
	}
	from := max(at-longest, 0)
	for _, m := range slices.Backward(s.find(text[from:min(at+longest, len(text))])) {
		if from+m.start < at && at < from+m.end {
			at = from + m.start
		}
	}
	return at
}

// ellipsis stands where a text was shortened.
const ellipsis = "…"

// MaskStumps masks the start of a secret before an ellipsis, and the end of one after it. It is for
// messages that were shortened by code that knows no secrets. It cannot be undone.
func (s *Set) MaskStumps(text string) string {
	if !strings.Contains(text, ellipsis) {
		return text
	}
	pieces := strings.Split(text, ellipsis)
	for i, piece := range pieces {
		head, tail := 0, 0
		for _, n := range s.all() {
			for size := minPiece; size < len(n.text) && size <= len(piece); size++ {
				if i > 0 && strings.HasPrefix(piece, n.text[len(n.text)-size:]) {
					head = max(head, size)
				}
				if i < len(pieces)-1 && strings.HasSuffix(piece, n.text[:size]) {
					tail = max(tail, size)
				}
			}
		}
		if tail > 0 {
			piece = piece[:len(piece)-tail] + Mask
		}
		if head > 0 {
			piece = Mask + piece[min(head, len(piece)):]
		}
		pieces[i] = piece
	}
	return strings.Join(pieces, ellipsis)
}

// Claim makes a secret of value, which is what the environment has under the name of a mark.
func (s *Set) Claim(mark Mark, value string) {
	// A form with a slash is a URL's password, which the set has found by itself.
	if !strings.Contains(mark.Form, "/") && !s.Has(mark) {
		s.Add(mark.Name, value)
	}
}
