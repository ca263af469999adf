package server

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"braidrun/pkg/report"
)

type formView struct {
	heading
	Action  string
	Manual  bool
	Broken  string // why a manual trigger cannot be run here
	Uploads string // the limit on their size, if the form takes any
}

type resultView struct {
	heading
	outcome
	Again, Fresh string // the form with what was sent, and with its defaults
}

// resultKey lets whoever sent a form, and no one else, see its result.
func resultKey(secret string, v visit, id string) string {
	return sign(secret, "result ", digest(v.key(), id))[:32]
}

func (s *Server) showForm(w http.ResponseWriter, r *http.Request, v visit, typed map[string]string, told *refusal) error {
	view := formView{heading: v.heading(typed, told), Action: v.path(), Manual: v.Type == "manual", Broken: v.fault}
	if slices.ContainsFunc(v.inputs(), v.takesFile) {
		view.Uploads = size(s.MaxBody)
	}
	// With no-store, some browsers forget what was typed when the reader goes Back.
	w.Header().Set("Cache-Control", "private, no-cache")
	return s.render(w, r, statusOf(told), "form", view.Name, view)
}

func (s *Server) formPage(w http.ResponseWriter, r *http.Request, v visit) error {
	query := r.URL.Query()
	id, key := query.Get("run"), query.Get("key")
	if id == "" {
		return s.showForm(w, r, v, s.takeKept(r, v.person), nil)
	}
	// The first release signed its links with the token.
	if !same(key, resultKey(s.secret, v, id)) && !same(key, resultKey(s.Token, v, id)) {
		return refuse(http.StatusNotFound, "this link to a result is wrong, or out of date")
	}
	record, err := s.record(id)
	if _, pruned := errors.AsType[*refusal](err); pruned {
		return refuse(http.StatusNotFound, "this result is no longer kept")
	}
	if query.Has("again") {
		run, err := report.Load(record)
		if err != nil {
			return err
		}
		return s.showForm(w, r, v, run.Given(), nil)
	}
	o, err := s.outcomeOf(id)
	if err != nil {
		return err
	}
	if fromProgram(r) {
		return writeJSON(w, http.StatusOK, v.show(o))
	}
	view := resultView{v.heading(nil, nil), v.show(o), v.path("run", id, "key", key, "again", "1"), v.path()}
	return s.render(w, r, http.StatusOK, "result", view.Name, view)
}

// submitForm leads a browser on to the result's own page, so that a reload starts nothing.
func (s *Server) submitForm(w http.ResponseWriter, r *http.Request, v visit) error {
	arrived := s.now()
	sent, err := s.readSubmission(w, r)
	var j *job
	var id string
	if err == nil {
		id, err = s.startOnce(r, arrived, sent, func() (*job, error) {
			j, err = s.takeForm(v, sent, !fromProgram(r))
			return j, err
		})
	} else if sent.fields == nil {
		return err
	}
	if _, refused := errors.AsType[*refusal](err); refused && !fromProgram(r) {
		return s.showForm(w, r, v, sent.fields, s.explain(w, r, err))
	} else if err != nil {
		return err
	}
	result := "/runs/" + id
	if v.Type == "form" {
		result = v.path("run", id, "key", resultKey(s.secret, v, id))
	}
	if !fromProgram(r) {
		s.awaitRun(r.Context(), id, time.Second)
		return seeOther(w, result)
	}
	w.Header().Set("Location", result)
	if !j.await(r.Context()) {
		return nil
	}
	end := endOf(id, &j.state)
	return writeJSON(w, end.httpStatus(), v.show(end))
}

func (s *Server) takeForm(v visit, sent submission, fromPage bool) (*job, error) {
	if v.fault != "" {
		return nil, refuse(http.StatusConflict, "this workflow cannot be run here: %s", v.fault)
	}
	v.dropBlanks(sent.fields, fromPage)
	if err := v.checkInputs(sent); err != nil {
		return nil, err
	}
	o := v.order(sent)
	if v.Type == "form" {
		o.conversation = digest(rand.Text()) // a form is a conversation of one turn
	}
	return s.acceptVisit(v, o)
}
