// Package keys decides whether work that an earlier attempt at a run finished is still the same work.
//
// A Key is a digest of all that went into a step, an item or a call. A resume reuses the work only
// under the same key. Begin at Maker, which makes the keys of one run, then Work.
//
// How a key is made is part of the record format: a change makes old runs redo finished work.
package keys

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"io"
	"strings"
)

// Key is all that went into a piece of work. It has parts, so that a resume can say what changed.
type Key struct {
	definition string // the step's keys and files, and those of the steps inside it
	setup      string // Maker.Fingerprint
	inputs     string // the variables that it reads
	after      string // the tokens of the steps before it
	env        string // the environment variables that it reads
	given      string // for a step that SeesAll in a row or a child: all the variables that those start with
	withheld   bool   // a rehearsal kept back a request or a message inside the work
}

const withheldMark = ".withheld"

// String returns the key as it is recorded.
func (k Key) String() string {
	text := k.definition + "." + k.setup + "." + k.inputs + "." + k.after + "." + k.env
	if k.given != "" {
		text += "." + k.given
	}
	if k.withheld {
		text += withheldMark
	}
	return text
}

// Change names the difference from a recorded key, or returns "" if there is none. With lenient, the
// environment does not count, nor does the setup, whose model the environment may choose.
func (k Key) Change(recorded string, lenient bool) string {
	parts := [...]struct {
		now, change string
		counts      bool
	}{
		{k.definition, "its definition changed", true},
		{k.setup, "its agent, model or preamble changed", !lenient},
		{k.inputs, "a value that it reads changed", true},
		{k.after, "a step before it ran again", true},
		{k.env, "an environment variable that it reads changed", !lenient},
	}
	for _, part := range parts {
		var then string
		then, recorded, _ = strings.Cut(recorded, ".")
		if part.counts && then != part.now {
			return part.change
		}
	}
	// The first release recorded no such part, and its work stands.
	if then, _, _ := strings.Cut("."+recorded, withheldMark); len(then) > 1 && then[1:] != k.given {
		return "a variable in its environment changed"
	}
	return ""
}

// Digest returns a short hash of some texts, or "" for none.
func Digest(texts ...string) string {
	if len(texts) == 0 {
		return ""
	}
	h := sha256.New()
	var scratch [sha256.Size]byte
	for _, text := range texts {
		_, _ = h.Write(binary.AppendUvarint(scratch[:0], uint64(len(text)))) // a hash takes every write
		_, _ = io.WriteString(h, text)
	}
	return base64.RawURLEncoding.EncodeToString(h.Sum(scratch[:0])[:9])
}
