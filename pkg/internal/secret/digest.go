package secret

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// digestRounds makes each guess at a secret cost about a tenth of a second. It is part of the record format.
const digestRounds = 600_000

// value is one secret. Its digests are slow to make, so each is made when it is first needed, and once.
type value struct {
	prefix, text string

	mu      sync.Mutex
	digest  string          // one that fits text
	checked map[string]bool // by recorded digest: whether it fits
}

func (v *value) digestWith(salt string) string {
	sum, _ := pbkdf2.Key(sha256.New, v.text, []byte(salt), digestRounds, 16) // it fails only for a length out of range
	return salt + "." + base64.RawURLEncoding.EncodeToString(sum)
}

func (v *value) sealed() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.digest == "" {
		v.digest = v.digestWith(rand.Text())
	}
	return v.digest
}

// fits reports whether a recorded digest is of this value. If so, it is the one that new marks get.
func (v *value) fits(digest string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if fits, known := v.checked[digest]; known || digest == v.digest {
		return fits || !known
	}
	salt, _, _ := strings.Cut(digest, ".")
	fits := v.digestWith(salt) == digest
	if v.checked == nil {
		v.checked = map[string]bool{}
	}
	v.checked[digest] = fits
	if fits {
		v.digest = digest
	}
	return fits
}

// Seal returns a copy of marks in which each has the digest of its secret.
func (s *Set) Seal(marks []Mark) []Mark {
	marks = slices.Clone(marks)
	for i, m := range marks {
		if n, ok := s.needleOf(m); ok {
			marks[i].Digest = n.of.sealed()
		}
	}
	return marks
}

// ChangedError reports a secret whose value is no longer the one that a record hid.
type ChangedError struct{ Name string }

func (e *ChangedError) Error() string {
	return fmt.Sprintf("the secret %s has changed since the run recorded it", e.Name)
}

// Changed reports whether the set has another value for a mark's secret than the mark was sealed with.
func (s *Set) Changed(m Mark) bool {
	n, ok := s.needleOf(m)
	return ok && m.Digest != "" && !n.of.fits(m.Digest)
}
