package server

import (
	"errors"
	"net/http"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/report"
	"braidrun/pkg/store"
)

type runsView struct {
	Paused, Others []report.Line
	Full           bool // there may be more than are shown
}

func (s *Server) runsPage(w http.ResponseWriter, r *http.Request) error {
	paused, others, err := s.recent.list(s.Runner.StateDir)
	if err != nil {
		return err
	}
	lines := func(runs []store.Summary) (all []report.Line) {
		for _, run := range runs {
			all = append(all, report.LineOf(run))
		}
		return all
	}
	return s.render(w, r, http.StatusOK, "runs", "Runs", runsView{lines(paused), lines(others), max(len(paused), len(others)) == listed})
}

// actsView is what can be done to a run.
type actsView struct {
	outcome
	Gates  []gateView
	Resume string // the command, for a run that only a person can carry on
}

type gateView struct {
	report.Gate
	Shown string
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	run, err := s.loadRun(r.PathValue("run"))
	if err != nil {
		return err
	}
	acts := actsView{outcome: outcome{Status: run.Status}}
	for _, gate := range run.Gates() {
		acts.Gates = append(acts.Gates, gateView{gate, digest(gate.Path, gate.Message)})
	}
	if !acts.Going() && run.Status != event.Succeeded && acts.Gates == nil {
		acts.Resume = run.Command("resume")
	}
	var frame report.Frame
	var faults [3]error
	frame.Head, faults[0] = s.pages.fragment("head", nil)
	frame.Top, faults[1] = s.pages.fragment("nav", nil)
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
	switch act := fields["act"]; act {
	case "cancel":
		err = s.cancel(r.Context(), id)
	case "approve", "reject":
		var j *job
		j, err = s.decide(r.Context(), id, fields, act == "approve")
		if err == nil {
			j.awaitBriefly(r.Context())
		}
	default:
		err = refuse(http.StatusBadRequest, `the field "act" must be approve, reject or cancel`)
	}
	if err != nil {
		return err
	}
	return seeOther(w, "/runs/"+id)
}
