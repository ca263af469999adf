package report

import (
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

// Listed describes a run in a list, to a program. Its names are those of event.Result.
type Listed struct {
	Run        string       `json:"run"`
	Workflow   string       `json:"workflow"`
	Trigger    string       `json:"trigger,omitempty"`
	Status     event.Status `json:"status"`
	Error      string       `json:"error,omitempty"` // why the record is unreadable
	Paused     *event.Pause `json:"paused,omitempty"`
	Progress   *event.Count `json:"progress,omitempty"` // of a batch
	Started    time.Time    `json:"started"`
	DurationMS int64        `json:"duration_ms"`
	Tokens     event.Tokens `json:"tokens"`
	CostUSD    *float64     `json:"cost_usd"`
}

// Listing is WriteList as data.
func Listing(runs []store.Summary) []Listed {
	list := make([]Listed, len(runs))
	for i, s := range runs {
		list[i] = Listed{Run: s.ID, Workflow: s.Workflow, Trigger: s.Trigger, Status: s.Status, Paused: s.Paused, Progress: s.Progress,
			Started:    s.Started,
			DurationMS: s.DurationMS, Tokens: s.Usage.Tokens(), CostUSD: s.Usage.Cost()}
		if s.Err != nil {
			list[i].Error = s.Err.Error()
		}
	}
	return list
}

// Result is the object that the run printed with --json, or would print now.
func (r *Run) Result() *event.Result {
	result := r.State.Result()
	// A copied folder has another id than its events, and a run that has not started has no events.
	result.Run, result.Workflow, result.DurationMS = r.ID, r.Workflow, r.DurationMS
	return result
}
