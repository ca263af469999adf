package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// readingLimit bounds all the bodies that are arriving, in bytes: a webhook's is read before anyone
// knows who sends it.
const readingLimit = 256 << 20

// readBody returns a request's bytes as they were sent.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) (string, error) {
	var body bytes.Buffer
	defer func() { s.reading.Add(-int64(body.Len())) }()
	for limited := http.MaxBytesReader(w, r.Body, s.MaxBody); r.ContentLength <= s.MaxBody; {
		n, err := io.CopyN(&body, limited, 64<<10)
		if s.reading.Add(n) > readingLimit+s.MaxBody {
			return "", refuse(http.StatusServiceUnavailable, "the server is receiving too much at once; try again later")
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			break
		}
		switch {
		case errors.Is(err, io.EOF):
			return body.String(), nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return "", refuse(http.StatusRequestTimeout, "the body took more than %s to arrive", s.patience.request)
		case err != nil:
			return "", refuse(http.StatusBadRequest, "the body is not whole: %v", err)
		}
	}
	return "", refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes, which --max-body sets", s.MaxBody)
}

// readFields returns the members of a JSON object as variables hold them, or the fields of a form.
// An empty body has none, and a null is left out.
func (s *Server) readFields(w http.ResponseWriter, r *http.Request, allowForm bool) (map[string]string, error) {
	body, err := s.readBody(w, r)
	if err != nil {
		return nil, err
	}
	// The body decides, as curl calls JSON a form unless it is told otherwise.
	if allowForm && says(r, "Content-Type", formType) && !strings.HasPrefix(body, "{") {
		return formFields(body)
	}
	if body, err = decodeText(body); err != nil {
		return nil, err
	}
	return jsonFields(body)
}

func decodeText(body string) (string, error) {
	text, err := io.ReadAll(textfile.NewReader(strings.NewReader(body)))
	if err != nil || !utf8.Valid(text) {
		return "", refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	return string(text), nil
}

func jsonFields(body string) (map[string]string, error) {
	var members map[string]json.RawMessage
	if strings.TrimSpace(body) != "" {
		err := json.Unmarshal([]byte(body), &members)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, refuse(http.StatusBadRequest, "the body is not JSON: %v, at byte %d", syntax, syntax.Offset)
		} else if err != nil || members == nil {
			return nil, refuse(http.StatusBadRequest, `the body must be a JSON object, such as {"name": "value"}`)
		}
	}
	fields := make(map[string]string, len(members))
	for name, value := range members {
		if string(value) != "null" {
			fields[name] = jsontext.Text(string(value))
		}
	}
	return fields, nil
}

func formFields(body string) (map[string]string, error) {
	values, err := url.ParseQuery(body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not a form: %v", err)
	}
	return singleValues(values)
}

func singleValues(values url.Values) (map[string]string, error) {
	fields := make(map[string]string, len(values))
	for name, given := range values {
		// A box that is not ticked sends nothing, so a hidden field before it says false.
		if slices.Equal(given, []string{"false", "true"}) {
			given = given[1:]
		}
		if len(given) > 1 || !utf8.ValidString(given[0]) {
			return nil, refuse(http.StatusBadRequest, "the field %.100q must be given once, in UTF-8", name)
		}
		fields[name] = strings.ReplaceAll(given[0], "\r\n", "\n") // a browser sends every line break as CRLF
	}
	return fields, nil
}

// onlyFields refuses a field that is not among those allowed.
func onlyFields(fields map[string]string, allowed ...string) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(allowed, name) {
			continue
		}
		hint := "use " + workflow.OneOf(allowed)
		if len(allowed) == 0 {
			hint = "this trigger lists no inputs"
		} else if near := diag.Nearest(name[:min(len(name), 100)], allowed); near != "" {
			hint = "did you mean " + jsontext.Quote(near) + "?"
		}
		return refuse(http.StatusBadRequest, "%.100q is not an input; %s", name, hint)
	}
	return nil
}
