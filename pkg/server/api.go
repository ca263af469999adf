package server

import (
	"cmp"
	"net/http"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
)

// receipt answers a request whose run goes on without it.
type receipt struct {
	Run    string `json:"run,omitempty"`
	Status string `json:"status"`
	URL    string `json:"url,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func runURL(id string) string { return "/api/runs/" + id }

func (s *Server) executeWorkflow(w http.ResponseWriter, r *http.Request) error {
	t, err := s.find(r, "api", r.URL.Query().Get("trigger"))
	if err != nil {
		return err
	}
	for name := range r.URL.Query() {
		if name != "trigger" {
			return refuse(http.StatusBadRequest, "the address takes only ?trigger=, not %q; send inputs as a JSON object in the body", name)
		}
	}
	fields, err := s.readFields(w, r, false)
	if err == nil {
		err = t.checkInputs(submission{fields: fields})
	}
	if err != nil {
		return err
	}
	o := order{trigger: t, variables: fields, promised: says(r, "Prefer", "respond-async")}
	var events *stream
	if !o.promised && says(r, "Accept", streamType) {
		events = newStream()
		o.sinks = append(o.sinks, func(e *event.Event) error { return events.send(string(e.Type), e) })
	}
	j, err := s.accept(o)
	if err != nil {
		return err
	}
	w.Header().Set("X-Run-Id", j.run.ID)
	// A caller that hangs up does not stop its run: the work is paid for, and the record has the result.
	switch {
	case o.promised:
		w.Header().Set("Preference-Applied", "respond-async")
		w.Header().Set("Location", runURL(j.run.ID))
		return writeJSON(w, http.StatusAccepted, receipt{Run: j.run.ID, Status: "accepted", URL: runURL(j.run.ID)})
	case events != nil:
		events.relay(w, r, j, func() any { return j.state.Result() })
	case j.await(r.Context()):
		return answer(w, &j.state)
	}
	return nil
}

// responds reports whether a response step gives the answer. It may report a failure in its own words, but never hide one.
func responds(end *event.Event) bool {
	return end != nil && end.Response != nil &&
		(end.Status == event.Succeeded || end.Status == event.Failed && end.Response.Status >= http.StatusBadRequest)
}

// answer gives the result of a run to the caller that waited for it.
func answer(w http.ResponseWriter, state *event.State) error {
	if end := state.Finished; responds(end) {
		respond(w, end.Response, end.Output)
		return nil
	}
	status := httpStatus(state.Status)
	if status == http.StatusAccepted {
		w.Header().Set("Location", runURL(state.Run.ID))
	}
	return writeJSON(w, status, state.Result())
}

func httpStatus(status event.Status) int {
	switch status {
	case event.Succeeded:
		return http.StatusOK
	case event.Paused, event.Pending:
		return http.StatusAccepted
	case event.Cancelled:
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func respond(w http.ResponseWriter, response *event.Response, body string) {
	for name, value := range response.Headers {
		switch strings.ToLower(name) {
		case "content-length", "transfer-encoding", "connection", "trailer", "upgrade": // how the body travels is the server's affair
		default:
			w.Header().Set(name, value)
		}
	}
	contentType := "text/plain; charset=utf-8"
	if jsontext.IsContainer(body) {
		contentType = jsonType
	}
	write(w, response.Status, cmp.Or(w.Header().Get("Content-Type"), contentType), body)
}
