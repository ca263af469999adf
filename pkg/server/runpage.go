package server

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/report"
)

// gesture is the longest that a double click lasts. The page that follows an act takes no other for
// this long, or the second click would answer a question that no one has read.
const gesture = 800 * time.Millisecond

// actsView is what can be done to a run.
type actsView struct {
	outcome
	Action    string
	Made      int64 // when the page was, in Unix milliseconds, if it follows an act
	Decisions []string
	Gates     []gateView
	Sequel    *report.Sequel
	Name      string // of the reader, if their token has one
}

type gateView struct {
	report.Gate
	Shown       string
	Who         string // the approvers, in words
	Barred      bool   // the reader is not among them
	Command     string
	By, Comment string // as they were typed
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	opened := r.URL.Query()["open"] // the steps that the reader has open, which must stay on the page
	run, err := s.loadRun(r.PathValue("run"), opened[:min(len(opened), 50)]...)
	if err != nil {
		return err
	}
	who := cmp.Or(s.whoIs(r), &person{})
	acts := actsView{outcome: outcome{Status: run.Status}, Action: "/runs/" + run.ID, Decisions: run.Decisions(), Name: who.Name}
	if r.URL.Query().Has("acted") {
		acts.Made = time.Now().UnixMilli()
	}
	if !acts.Going() {
		acts.Sequel = run.Sequel()
	}
	typed := s.takeKept(r, who)
	for _, gate := range run.Questions() {
		_, admitted := gate.Admit(who.Name)
		view := gateView{Gate: gate, Shown: shownDigest(gate), Who: strings.Join(gate.Approvers, " or "), Barred: !admitted, Command: run.Answer("approve", gate)}
		if typed["shown"] == view.Shown {
			view.By, view.Comment = typed["by"], typed["comment"]
		}
		acts.Gates = append(acts.Gates, view)
	}
	var frame report.Frame
	var faults [3]error
	frame.Head, faults[0] = s.pages.fragment("head", nil)
	frame.Top, faults[1] = s.pages.fragment("top", who)
	frame.Acts, faults[2] = s.pages.fragment("acts", acts)
	var page strings.Builder
	if err := errors.Join(append(faults[:], run.WriteHTML(&page, frame))...); err != nil {
		return err
	}
	writePage(w, http.StatusOK, page.String())
	return nil
}

func (s *Server) actOnRun(w http.ResponseWriter, r *http.Request) error {
	fields, err := s.readFields(w, r, true)
	if err != nil {
		return err
	}
	id := r.PathValue("run")
	made, _ := strconv.ParseInt(fields["made"], 10, 64) // with none, it was long ago
	var j *job
	switch act := fields["act"]; {
	case time.Since(time.UnixMilli(made)).Abs() < gesture:
	case act == "cancel":
		err = s.cancel(r.Context(), id)
	case act == "approve", act == "reject":
		j, err = s.decide(r, fields, act == "approve")
	case act == "resume":
		j, err = s.resume(id, fields)
	default:
		err = refuse(http.StatusBadRequest, `the field "act" must be approve, reject, resume or cancel`)
	}
	if told, refused := errors.AsType[*refusal](err); refused {
		told.typed = fields["comment"]
	}
	if err != nil {
		return err
	}
	if j != nil {
		j.awaitBriefly(r.Context())
	}
	return seeOther(w, "/runs/"+url.PathEscape(id)+"?acted")
}
