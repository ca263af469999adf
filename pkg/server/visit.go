package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report"
)

// visit is a request to a form, a chat or the page of a manual trigger.
type visit struct {
	*trigger
	person  *person // nil for a stranger
	address string  // tells one stranger from another
}

// entering lets a request in to a page that is public, or with the token or a session. A stranger
// cannot tell a private page from none.
func (s *Server) entering(kind string, next func(http.ResponseWriter, *http.Request, visit) error) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := s.find(r, kind, r.URL.Query().Get("trigger"))
		v := visit{t, s.whoIs(r), s.addressOf(r)}
		if v.person == nil && (err != nil || !t.Public) {
			return noToken()
		} else if err != nil {
			return err
		}
		return next(w, r, v)
	}
}

func (v visit) order(sent submission) order {
	o := order{trigger: v.trigger, variables: maps.Clone(sent.fields), uploads: sent.uploads, promised: true}
	if v.person == nil {
		o.claim = stranger
	}
	return o
}

// heading opens a form or a chat.
type heading struct {
	Name, Description string
	Fields            []field
	Fault             string // why what was sent is refused, if that is about no one field
}

// heading has the fields with what was typed into them. told is why that was refused, or nil.
func (v visit) heading(typed map[string]string, told *refusal) heading {
	w := v.flow.Plan.Workflow
	told = cmp.Or(told, &refusal{})
	h := heading{Name: w.Name, Description: w.Description, Fields: v.fields(typed, told.fields), Fault: told.text}
	if slices.ContainsFunc(h.Fields, func(f field) bool { return f.Fault != "" }) {
		h.Fault = "nothing has been sent yet: see the marked fields"
	}
	return h
}

// outcome is all that a form or a chat shows of a run. A stranger gets the status and the result alone.
type outcome struct {
	Status  event.Status `json:"status"`
	Output  string       `json:"output"`
	Note    string       `json:"note,omitempty"` // the status in words, unless all went well
	Run     string       `json:"run,omitempty"`
	Error   string       `json:"error,omitempty"`
	Capped  bool         `json:"capped,omitempty"`  // it has paused at a limit on spending
	Refused int          `json:"refused,omitempty"` // the status of a response step, if that is 400 or above
	Unread  string       `json:"unread,omitempty"`  // why a file that was sent could not be read, if the run then failed
}

func (o outcome) httpStatus() int { return cmp.Or(o.Refused, httpStatus(o.Status)) }

// Open reports whether the run may yet give a result by itself, or once it is approved.
func (o outcome) Open() bool { return o.Going() || o.Status == event.Paused }

// Going reports whether the run is queued or running.
func (o outcome) Going() bool { return o.Status == event.Pending || o.Status == event.Running }

// Failed reports whether the run has ended with no result, or with a response that reports a failure.
func (o outcome) Failed() bool {
	return o.Refused != 0 || o.Status != "" && o.Status != event.Succeeded && !o.Open()
}

// outcomeOf reads a run's record, which any process may have carried on.
func (s *Server) outcomeOf(id string) (outcome, error) {
	record, err := s.record(id)
	if err != nil {
		return outcome{}, err
	}
	summary, err := record.Summary()
	o := outcome{Status: summary.Status, Run: id, Capped: isCap(summary.Paused)}
	if err != nil || o.Open() {
		return o, err
	}
	run, err := report.Load(record)
	if err != nil {
		return o, err
	}
	return endOf(id, &run.State), nil
}

func isCap(p *event.Pause) bool { return p != nil && p.Reason == event.ForBudget }

func endOf(id string, state *event.State) outcome {
	o := outcome{Status: state.Status, Run: id}
	if end := state.Finished; end != nil {
		o.Error, o.Capped = end.Error, isCap(end.Paused)
		if responds(end) && end.Response.Status >= http.StatusBadRequest {
			o.Refused = end.Response.Status
		}
		if end.Status == event.Succeeded || o.Refused != 0 {
			o.Output = end.Output
		}
	}
	for _, warning := range state.Warnings {
		if warning.Code == event.UploadUnread && o.Status == event.Failed {
			o.Unread = warning.Text
		}
	}
	return o
}

// show returns what the visitor may see of an outcome.
func (v visit) show(o outcome) outcome {
	if o.Refused != 0 {
		o.Status = event.Failed
	}
	switch o.Status {
	case event.Succeeded:
	case event.Pending:
		o.Note = "Waiting for its turn…"
	case event.Running:
		o.Note = "Working…"
	case event.Paused:
		o.Note = "Waiting for someone to let it go on. The result will appear here."
		if o.Capped {
			o.Note = "Sorry, this has reached a limit on spending. If someone raises it, the result will appear here."
		}
	case event.Cancelled:
		o.Note = "This was cancelled."
	default:
		o.Note = wording.Join(" ", "This did not work.", sentence(o.Unread))
	}
	o.Unread = "" // the note has it
	if v.person == nil {
		o.Run, o.Error = "", ""
	}
	return o
}
