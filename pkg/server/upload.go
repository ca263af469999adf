package server

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"braidrun/pkg/runner"
)

// submission is what a form sends.
type submission struct {
	fields  map[string]string
	uploads map[string]runner.Upload
}

// readSubmission is readFields for a form that may have files.
func (s *Server) readSubmission(w http.ResponseWriter, r *http.Request) (sent submission, err error) {
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // with no type, the body decides
	if kind != "multipart/form-data" {
		sent.fields, err = s.readFields(w, r, true)
		return sent, err
	}
	if r.ContentLength > s.MaxBody && !fromProgram(r) {
		sent.fields = s.typedBesideFiles(r, parameters["boundary"])
		return sent, refuse(http.StatusRequestEntityTooLarge, "nothing has been sent: that is more than the %s that this form takes; choose a smaller file", size(s.MaxBody))
	}
	body, err := s.readBody(w, r)
	if err != nil {
		return sent, err
	}
	values := url.Values{}
	sent.uploads = map[string]runner.Upload{}
	for parts := multipart.NewReader(strings.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that is cut short gives an error that wraps it
			break
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return sent, refuse(http.StatusBadRequest, "the body is not a whole form: %v", err)
		}
		name := part.FormName()
		if _, again := sent.uploads[name]; again {
			return sent, refuse(http.StatusBadRequest, "the field %.100q takes one file", name)
		}
		if part.FileName() == "" { // also a field for a file, if none was chosen
			values.Add(name, string(data))
		} else {
			sent.uploads[name] = runner.Upload{Name: part.FileName(), Data: data}
		}
	}
	sent.fields, err = singleValues(values)
	return sent, err
}

// typedBesideFiles returns the text of a form that is too large, so that the page can give it back.
// It gives up at 20 times the limit, and keeps little, as nothing else bounds how many do this at once.
func (s *Server) typedBesideFiles(r *http.Request, boundary string) map[string]string {
	values, room := url.Values{}, int64(256<<10)
	for parts := multipart.NewReader(io.LimitReader(r.Body, 20*s.MaxBody), boundary); !fromScript(r) && room > 0; {
		part, err := parts.NextPart()
		if err != nil {
			break
		}
		if part.FileName() != "" {
			continue
		}
		text, err := io.ReadAll(io.LimitReader(part, room))
		room -= int64(len(text)+len(part.FormName())) + 1
		if err == nil && room > 0 {
			values.Add(part.FormName(), string(text))
		}
	}
	fields, _ := singleValues(values) // with none, the refusal gets a page of its own
	return fields
}
