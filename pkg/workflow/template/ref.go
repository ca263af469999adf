package template

import (
	"strings"
	"unicode"

	"braidrun/pkg/internal/jsontext"
)

// Source is where a reference's value comes from.
type Source int

// The sources.
const (
	Variable Source = iota // {{var:NAME}}
	Output                 // {{steps.NAME.output}}
	Status                 // {{steps.NAME.status}}
	Error                  // {{steps.NAME.error}}
	HTTP                   // {{steps.NAME.http.status}}, {{steps.NAME.http.headers.HEADER}}
	Env                    // {{env:NAME}}
	Secret                 // {{secret:NAME}}
	Bare                   // {{NAME}}: an output, else a variable, else no reference at all
)

// The variables that hold a loop's item and its index.
const (
	ItemVariable  = "current_item"
	IndexVariable = "current_index"
)

// Ref is one reference.
type Ref struct {
	Text   string // as written
	Start  int    // the byte offset of Text in the template's source
	Source Source
	// Name is the step or the environment variable. For Variable and Bare it may go on with a JSON
	// path: only the names in use can tell where it ends (see jsontext.Split).
	Name string
	Path jsontext.Path // for Output
	// Field is, for HTTP, the further output of the step: ".http.status" or ".http.headers.etag".
	Field string
	// AsText is set for <NAME.content>, which is a string even if it reads as JSON.
	AsText bool
	// OrText is set for a <variable.NAME> in prose that the file does not know. Unless a run is given
	// that variable, it is plain text.
	OrText bool
	// Optional is set for an {{env:NAME}} in an agent's settings, where an empty value means the default.
	Optional bool
}

// OfStep reports whether the reference names a step for certain.
func (r *Ref) OfStep() bool { return r.Source >= Output && r.Source <= HTTP }

func parseBraces(inner string, dialect Dialect) (*Ref, *Fault) {
	if rest, ok := strings.CutPrefix(inner, "steps."); ok {
		return parseStep(rest)
	}
	prefix, name, hasPrefix := strings.Cut(inner, ":")
	if source, ok := prefixed(strings.TrimSpace(prefix)); ok && hasPrefix {
		name = strings.TrimSpace(name)
		if name == "" {
			return nil, &Fault{Message: "the reference has no name", Hint: "write {{" + prefix + ":NAME}}"}
		}
		return &Ref{Source: source, Name: name}, nil
	}
	if dialect == Prose && inner != "" {
		return &Ref{Source: Bare, Name: inner}, nil
	}
	return nil, nil
}

func prefixed(prefix string) (Source, bool) {
	switch prefix {
	case "var":
		return Variable, true
	case "env":
		return Env, true
	case "secret":
		return Secret, true
	}
	return 0, false
}

func parseStep(rest string) (*Ref, *Fault) {
	if name, tail, ok := cutField(rest, ".output"); ok {
		path, err := jsontext.ParsePath(tail)
		if err != nil {
			return nil, &Fault{Message: "bad path in a reference: " + err.Error(), Hint: "write {{steps." + name + ".output.items[0].id}}"}
		}
		return &Ref{Source: Output, Name: name, Path: path}, nil
	}
	if name, tail, ok := cutField(rest, ".http"); ok && (tail == ".status" || strings.HasPrefix(tail, ".headers.")) {
		return &Ref{Source: HTTP, Name: name, Field: ".http" + strings.ToLower(tail)}, nil
	}
	if name, ok := strings.CutSuffix(rest, ".status"); ok {
		return &Ref{Source: Status, Name: name}, nil
	}
	if name, ok := strings.CutSuffix(rest, ".error"); ok {
		return &Ref{Source: Error, Name: name}, nil
	}
	name, _, _ := strings.Cut(rest, ".")
	return nil, &Fault{Message: "a step reference must name .output, .status, .error or .http",
		Hint: "write {{steps." + name + ".output}}, or {{!steps." + rest + "}} for the text itself"}
}

// cutField cuts text around the first field that stands whole: at the end, or before a path.
func cutField(text, field string) (before, after string, ok bool) {
	for at := 0; ; at += len(field) {
		i := strings.Index(text[at:], field)
		if i < 0 {
			return "", "", false
		}
		at += i
		after = text[at+len(field):]
		if at > 0 && (after == "" || after[0] == '.' || after[0] == '[') {
			return text[:at], after, true
		}
	}
}

// Angled returns the reference in angle brackets that makes up the whole of text, or nil.
func Angled(text string) *Ref {
	if len(text) < 3 || text[0] != '<' || text[len(text)-1] != '>' {
		return nil
	}
	ref := parseAngle(text[1 : len(text)-1])
	if ref != nil {
		ref.Text = text
	}
	return ref
}

// InAngles reports whether the reference is written in angle brackets.
func (r *Ref) InAngles() bool { return strings.HasPrefix(r.Text, "<") }

// parseAngle returns nil for what is no reference, such as the "<b>" of "a<b>c".
func parseAngle(inner string) *Ref {
	if strings.ContainsFunc(inner, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:[]", r)
	}) {
		return nil
	}
	if name, ok := strings.CutPrefix(inner, "variable."); ok && name != "" {
		return &Ref{Source: Variable, Name: name}
	}
	for _, alias := range [...][2]string{{"item", ItemVariable}, {"currentItem", ItemVariable}, {"index", IndexVariable}} {
		if name, tail, ok := cutField(inner, "."+alias[0]); ok && (name == "loop" || name == "parallel") {
			return &Ref{Source: Variable, Name: alias[1] + tail}
		}
	}
	var ref *Ref
	for _, field := range [...]string{".content", ".result", ".results", ".data"} {
		name, tail, ok := cutField(inner, field)
		if path, err := jsontext.ParsePath(tail); ok && err == nil && (ref == nil || len(name) < len(ref.Name)) {
			ref = &Ref{Source: Output, Name: name, Path: path, AsText: field == ".content" && tail == ""}
		}
	}
	return ref
}
