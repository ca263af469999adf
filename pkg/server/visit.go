package server

import (
	"net/http"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/report"
	"braidrun/pkg/workflow"
)

// visit is a request to a form or a chat.
type visit struct {
	*trigger
	signedIn bool
}

// entering lets a request in to a page that is public, or with the token or a session. A stranger
// cannot tell a private page from none.
func (s *Server) entering(kind string, next func(http.ResponseWriter, *http.Request, visit) error) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := s.find(r, kind, r.URL.Query().Get("trigger"))
		v := visit{t, s.signedIn(r)}
		if !v.signedIn && (err != nil || !t.Public) {
			return noToken()
		} else if err != nil {
			return err
		}
		return next(w, r, v)
	}
}

func (v visit) order(variables map[string]string) order {
	o := order{trigger: v.trigger, variables: variables, promised: true}
	if !v.signedIn {
		o.claim = stranger
	}
	return o
}

// heading opens a form or a chat.
type heading struct {
	Name, Description string
	Fields            []field
}

type field struct {
	Name, Value, Hint string
	Required          bool
}

// heading has a field for each input, with what was typed or else the value that it would have.
func (v visit) heading(typed map[string]string) heading {
	w := v.flow.Plan.Workflow
	h := heading{Name: w.Name, Description: w.Description}
	for _, name := range workflow.Texts(v.Inputs) {
		value, ok := typed[name]
		if !ok {
			value, ok = v.settings.Variables[name]
			if !ok {
				declared, _ := w.Variables.Get(name)
				value = declared.String()
			}
		}
		h.Fields = append(h.Fields, field{name, value, v.terms(name).Description, slices.Contains(v.required, name)})
	}
	return h
}

// outcome is all that a form or a chat shows of a run. A stranger gets the status and the result alone.
type outcome struct {
	Status event.Status `json:"status"`
	Output string       `json:"output"`
	Note   string       `json:"note,omitempty"` // the status in words, unless all went well
	Run    string       `json:"run,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// Open reports whether the run may yet give a result by itself, or once it is approved.
func (o outcome) Open() bool { return o.Going() || o.Status == event.Paused }

// Going reports whether the run is queued or running.
func (o outcome) Going() bool { return o.Status == event.Pending || o.Status == event.Running }

// outcomeOf reads a run's record, which any process may have carried on.
func (s *Server) outcomeOf(id string) (outcome, error) {
	record, err := s.record(id)
	if err != nil {
		return outcome{}, err
	}
	summary, err := record.Summary()
	o := outcome{Status: summary.Status, Run: id}
	if err != nil || o.Open() {
		return o, err
	}
	run, err := report.Load(record)
	if err != nil {
		return o, err
	}
	return endOf(id, &run.State), nil
}

func endOf(id string, state *event.State) outcome {
	o := outcome{Status: state.Status, Run: id}
	if end := state.Finished; end != nil {
		o.Error = end.Error
		if end.Status == event.Succeeded {
			o.Output = end.Output
		}
	}
	return o
}

// show returns what the visitor may see of an outcome.
func (v visit) show(o outcome) outcome {
	switch o.Status {
	case event.Succeeded:
	case event.Pending:
		o.Note = "Waiting for its turn…"
	case event.Running:
		o.Note = "Working…"
	case event.Paused:
		o.Note = "Waiting for someone to let it go on. The result will appear here."
	case event.Cancelled:
		o.Note = "This was cancelled."
	default:
		o.Note = "This did not work."
	}
	if !v.signedIn {
		o.Run, o.Error = "", ""
	}
	return o
}
