// Package template parses text with {{references}} once, and expands it in a single pass:
// inserted text is never scanned again.
package template

import "strings"

// Template is text cut into literals and references. The zero value is the empty text.
type Template struct {
	Source string
	Parts  []Part // nil if Source holds no reference or escape
}

// Part is literal text or a reference.
type Part struct {
	Text string // the literal, or the reference as written
	Ref  *Ref   // nil for a literal
	// Maybe is what a literal of prose, such as <draft.content>, refers to if its name exists. Prose
	// holds markup too, and only the plan knows the names: it then sets Ref.
	Maybe *Ref
}

// Fault is a malformed reference at Source[Start:End]. It stays in the text as it is.
type Fault struct {
	Start, End    int
	Message, Hint string
}

// Dialect says which forms are references.
type Dialect int

// The dialects.
const (
	Prose    Dialect = iota // every {{form}}, and <NAME.content> and its kin where the name exists
	Script                  // no bare {{NAME}}, which scripts use for purposes of their own
	Function                // as Script, and <NAME.content> and its kin
)

// Parse cuts source into parts.
func Parse(source string, dialect Dialect) (Template, []Fault) {
	t := Template{Source: source}
	var faults []Fault
	openers := "{"
	if dialect != Script {
		openers = "{<"
	}
	done := 0
	add := func(start, end int, part Part) {
		if start > done {
			t.Parts = append(t.Parts, Part{Text: source[done:start]})
		}
		t.Parts, done = append(t.Parts, part), end
	}
	for at := 0; ; at++ {
		i := strings.IndexAny(source[at:], openers)
		if i < 0 {
			break
		}
		at += i
		inner, size := enclosed(source[at:])
		if size == 0 {
			continue
		}
		var ref *Ref
		var fault *Fault
		if escaped, ok := strings.CutPrefix(strings.TrimSpace(inner), "!"); ok {
			if source[at] == '{' {
				ref, _ = parseBraces(escaped, dialect)
			} else if dialect == Prose {
				ref = parseAngle(escaped)
			}
			if ref != nil && escaped == strings.TrimSpace(escaped) {
				add(at, at+size, Part{Text: strings.Replace(source[at:at+size], "!", "", 1)})
			}
			continue
		}
		if source[at] == '<' {
			ref = parseAngle(inner)
		} else {
			ref, fault = parseBraces(strings.TrimSpace(inner), dialect)
		}
		if fault != nil {
			fault.Start, fault.End = at, at+size
			faults = append(faults, *fault)
		}
		if ref != nil {
			ref.Text, ref.Start = source[at:at+size], at
			part := Part{Text: ref.Text, Ref: ref}
			if dialect == Prose && ref.InAngles() {
				part = Part{Text: ref.Text, Maybe: ref}
			}
			add(at, at+size, part)
			at += size - 1
		}
	}
	if t.Parts != nil && done < len(source) {
		t.Parts = append(t.Parts, Part{Text: source[done:]})
	}
	return t, faults
}

// enclosed returns what stands inside the {{ }} or < > that text starts with, and the size of the
// whole. The size is 0 if there is no such pair.
func enclosed(text string) (inner string, size int) {
	opening, closing, stops := "{{", "}}", "{}\n"
	if text[0] == '<' {
		opening, closing, stops = "<", ">", "<> \t\n"
	}
	rest, ok := strings.CutPrefix(text, opening)
	if !ok {
		return "", 0
	}
	if end := strings.IndexAny(rest, stops); end > 0 && strings.HasPrefix(rest[end:], closing) {
		return rest[:end], len(opening) + end + len(closing)
	}
	return "", 0
}

// Refs returns the references in order.
func (t Template) Refs() []*Ref {
	var refs []*Ref
	for _, part := range t.Parts {
		if part.Ref != nil {
			refs = append(refs, part.Ref)
		}
	}
	return refs
}

// Only returns the reference that makes up the whole template, or nil.
func (t Template) Only() *Ref {
	if len(t.Parts) == 1 {
		return t.Parts[0].Ref
	}
	return nil
}

// Expand replaces each reference with what value returns.
func (t Template) Expand(value func(*Ref) (string, error)) (string, error) {
	if t.Parts == nil {
		return t.Source, nil
	}
	pieces := make([]string, len(t.Parts))
	for i, part := range t.Parts {
		pieces[i] = part.Text
		if part.Ref != nil {
			var err error
			if pieces[i], err = value(part.Ref); err != nil {
				return "", err
			}
		}
	}
	return strings.Join(pieces, ""), nil
}
