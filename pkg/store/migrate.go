package store

import (
	"strings"

	"braidrun/pkg/event"
)

// addCode gives an event the code that the first release did not record. The texts below are what
// that release wrote, so they stay as they are when today's messages are reworded.
func addCode(e *event.Event) {
	switch {
	case e.Code != "":
	case e.Type == event.Waiting && strings.HasPrefix(e.Text, "the rate limit of "):
		e.Code = event.RateLimited
	case e.Type == event.Notice && strings.HasPrefix(e.Text, "the rejection stands;"):
		e.Code = event.RejectionStands
	case e.Type == event.RunFinished && e.Status == event.Cancelled && e.Error == "the server was stopped":
		e.Code = event.ServerStopped
	}
}
