package server

import (
	"errors"
	"net/http"
)

type formView struct {
	heading
	Action  string
	Fault   string
	Outcome *outcome // set on the page of a result
}

// resultKey lets whoever sent a form, and no one else, see its result.
func (s *Server) resultKey(v visit, id string) string {
	return sign(s.Token, "result ", digest(v.key(), id))[:32]
}

func (s *Server) formPage(w http.ResponseWriter, r *http.Request, v visit) error {
	view := formView{heading: v.heading(nil), Action: v.path()}
	if id := r.URL.Query().Get("run"); id != "" {
		if !same(r.URL.Query().Get("key"), s.resultKey(v, id)) {
			return refuse(http.StatusNotFound, "this link to a result is wrong, or out of date")
		}
		o, err := s.outcomeOf(id)
		if err != nil {
			return err
		}
		view.Outcome = new(v.show(o))
		if fromProgram(r) {
			return writeJSON(w, http.StatusOK, view.Outcome)
		}
	}
	return s.render(w, r, http.StatusOK, "form", view.Name, view)
}

// submitForm leads a browser on to the result's own page, so that a reload starts nothing.
func (s *Server) submitForm(w http.ResponseWriter, r *http.Request, v visit) error {
	fields, err := s.readFields(w, r, true)
	if err != nil {
		return err
	}
	var j *job
	err = v.checkInputs(fields)
	if err == nil {
		j, err = s.accept(v.order(fields))
	}
	if _, refused := errors.AsType[*refusal](err); refused && !fromProgram(r) {
		told := s.explain(w, r, err)
		view := formView{heading: v.heading(fields), Action: v.path(), Fault: told.text}
		return s.render(w, r, told.status, "form", view.Name, view)
	} else if err != nil {
		return err
	}
	result := v.path("run", j.run.ID, "key", s.resultKey(v, j.run.ID))
	if !fromProgram(r) {
		j.awaitBriefly(r.Context())
		return seeOther(w, result)
	}
	w.Header().Set("Location", result)
	if !j.await(r.Context()) {
		return nil
	}
	return writeJSON(w, httpStatus(j.state.Status), v.show(endOf(j.run.ID, &j.state)))
}
