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
