package fetch

import (
	"errors"
	"html"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/template"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

// Field returns the JSON of a reference that takes a field by path, and false for any other.
type Field func(*template.Ref) (string, bool)

// mediaType returns the request's Content-Type without its parameters, after giving it one if it has none.
func (r *Request) mediaType(otherwise string) string {
	if r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", otherwise)
	}
	media, _, _ := strings.Cut(strings.ToLower(r.Header.Get("Content-Type")), ";")
	return strings.TrimSpace(media)
}

// SetData makes JSON the body: as it is, or as a form if the Content-Type says so.
func (r *Request) SetData(json string) error {
	r.Body = json
	if r.mediaType(jsonType) != formType {
		return nil
	}
	data := gjson.Parse(json)
	if !data.IsObject() {
		return errors.New("the body of a form must be a map or text")
	}
	var fields []string
	for name, value := range data.ForEach {
		for _, one := range value.Array() { // a list repeats its name
			fields = append(fields, url.QueryEscape(name.Str)+"="+url.QueryEscape(jsontext.Text(one.Raw)))
		}
	}
	r.Body = strings.Join(fields, "&")
	return nil
}

// SetText makes a template the body. A value that is the whole body goes in unchanged; others are
// encoded as the Content-Type requires. With none, text that is written like JSON is JSON.
func (r *Request) SetText(t template.Template, resolve Resolve, field Field) (err error) {
	const textType = "text/plain; charset=utf-8"
	if t.Parts == nil || strings.TrimSpace(shape(t.Parts)) == "0" {
		r.Body, err = t.Expand(resolve)
		if jsontext.IsContainer(r.Body) {
			r.mediaType(jsonType)
		} else if r.Body != "" {
			r.mediaType(textType)
		}
		return err
	}
	written, guess := shape(t.Parts), textType
	if jsontext.IsContainer(written) || strings.HasPrefix(strings.Join(strings.Fields(written), ""), `{"`) {
		guess = jsonType
	}
	encode := func(value string) string { return value }
	switch media := r.mediaType(guess); {
	case strings.HasSuffix(media, "json"):
		r.Body, err = expandJSON(t, resolve, field)
		return err
	case media == formType:
		encode = url.QueryEscape
	case strings.HasSuffix(media, "xml"), media == "text/html":
		encode = html.EscapeString
	}
	r.Body, err = t.Expand(func(ref *template.Ref) (string, error) {
		value, err := resolve(ref)
		return encode(value), err
	})
	return err
}

// expandJSON escapes a value inside a string. Outside one, it is a single JSON value: a field
// with its own type, other JSON as itself, or a string.
func expandJSON(t template.Template, resolve Resolve, field Field) (string, error) {
	var b strings.Builder
	inString, escaped := false, false
	for _, part := range t.Parts {
		if part.Ref == nil {
			for _, c := range []byte(part.Text) {
				inString = inString != (c == '"' && !escaped)
				escaped = inString && c == '\\' && !escaped
			}
			b.WriteString(part.Text)
			continue
		}
		value, err := resolve(part.Ref)
		raw, isField := field(part.Ref)
		switch quoted := jsontext.Quote(value); {
		case err != nil:
			return "", err
		case escaped:
			return "", errors.New(part.Text + " follows a backslash in the JSON body; double the backslash")
		case inString:
			b.WriteString(quoted[1 : len(quoted)-1])
		case isField:
			b.WriteString(raw)
		case jsontext.IsContainer(value):
			b.WriteString(jsontext.Embed(value))
		case jsontext.Valid(value):
			b.WriteString(strings.TrimSpace(value))
		default:
			b.WriteString(quoted)
		}
	}
	return b.String(), nil
}
