// Package jsontext reads and writes JSON as text, so that numbers and key order stay as written.
package jsontext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Path leads into a JSON value.
type Path []Segment

// Segment is an object's key or, if Key is empty, an array's index.
type Segment struct {
	Key   string
	Index int
}

// ParsePath parses a run of ".key" and "[n]", such as ".items[0].id". Empty text is the empty path.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != ""; {
		switch rest[0] {
		case '.':
			end := strings.IndexAny(rest[1:]+".", ".[") + 1
			if end == 1 {
				return nil, errors.New(`a key must follow each "."`)
			}
			path, rest = append(path, Segment{Key: rest[1:end]}), rest[end:]
		case '[':
			digits, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.ParseUint(digits, 10, 31)
			if !closed || err != nil {
				return nil, errors.New("an index is a whole number in brackets, such as [0]")
			}
			path, rest = append(path, Segment{Index: int(index)}), after
		default:
			return nil, fmt.Errorf(`expected ".key" or "[0]" at %q`, rest)
		}
	}
	return path, nil
}

// Split cuts text such as "review.items[0]" into the longest name that known accepts, and a path.
// If it accepts none, the name ends at the first "." or "[" and ok is false.
func Split(text string, known func(name string) bool) (name string, path Path, ok bool) {
	name = text
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		rest, err := ParsePath(text[end:])
		if err != nil {
			continue
		}
		name, path = text[:end], rest
		if known(name) {
			return name, path, true
		}
	}
	return name, path, false
}

func (p Path) String() string {
	var b strings.Builder
	for _, s := range p {
		if s.Key != "" {
			b.WriteString("." + s.Key)
		} else {
			b.WriteString("[" + strconv.Itoa(s.Index) + "]")
		}
	}
	return b.String()
}

// LengthKey gives the number of a list's items, or of a text's characters.
const LengthKey = "length"

// IsLength reports whether the path is ".length" alone, which any text has.
func (p Path) IsLength() bool { return len(p) == 1 && p[0].Key == LengthKey }

// ErrMalformed says that a value seems to hold JSON, but cannot be read as JSON. Whether it has a
// field is then unknown, while plain text surely has none.
var ErrMalformed = errors.New("the value is not JSON: it is malformed, cut short or has other text around it")

// ErrAmbiguous says that a value has several different ones at a path. There is no telling a draft from its correction.
var ErrAmbiguous = errors.New("the value has several different ones")

// Raw returns the JSON text at the path. doc may be wrapped in a Markdown code fence.
func (p Path) Raw(doc string) (string, error) {
	bare := Unfence(doc)
	valid := Valid(bare)
	switch {
	case p.IsLength() && !valid && holdsList(bare): // the list's length may be meant, or the text's
		return "", ErrMalformed
	case p.IsLength() && !Opens(bare) && (!valid || !strings.ContainsAny(bare[:1], "[{")):
		return strconv.Itoa(utf8.RuneCountInString(doc)), nil
	case !valid && (Opens(bare) || strings.Contains(bare, "{")):
		return "", ErrMalformed
	case !valid:
		return "", errors.New("the value is not JSON")
	}
	at := gjson.Parse(bare)
	for i, s := range p {
		var next gjson.Result
		switch {
		case s.Key != "" && at.IsObject():
			for key, member := range at.ForEach {
				if key.Str != s.Key {
					continue
				}
				if next.Exists() && Compact(next.Raw) != Compact(member.Raw) {
					return "", fmt.Errorf("%w for %s", ErrAmbiguous, p[:i+1])
				}
				next = member
			}
		case s.Key == LengthKey && at.IsArray():
			next = gjson.Parse(strconv.FormatInt(at.Get("#").Int(), 10))
		case s.Key == LengthKey && at.Type == gjson.String:
			next = gjson.Parse(strconv.Itoa(utf8.RuneCountInString(at.Str)))
		case s.Key == "" && at.IsArray():
			next = at.Get(strconv.Itoa(s.Index))
		}
		if !next.Exists() {
			return "", fmt.Errorf("the value has no %s", p[:i+1])
		}
		at = next
	}
	return strings.TrimSpace(at.Raw), nil
}

// Get returns the value at the path as Text gives it. The empty path returns doc itself.
func (p Path) Get(doc string) (string, error) {
	if len(p) == 0 {
		return doc, nil
	}
	raw, err := p.Raw(doc)
	return Text(raw), err
}
