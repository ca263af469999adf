package function

import (
	"net/http"
	"time"

	"braidrun/pkg/steps/fetch"
)

// Braidrun and an engine exchange these messages on the engine's standard streams, encoded by gob.
// Braidrun sends a task, and then one answer to each report that waits, until a report ends the call.

// task is one call of a function.
type task struct {
	Code   string
	Values []value
}

// value is one reference's value.
type value struct {
	Text   string
	IsJSON bool
}

// report is what an engine says during a call.
type report struct {
	Kind    reportKind
	Text    string
	Delay   time.Duration
	Request *request
}

type reportKind int

const (
	returned  reportKind = iota // Text is the output
	threw                       // Text is the error
	exhausted                   // the function passed maxMemory, and the engine must go
	logged                      // Text is for the log
	computing                   // the function is taking long
	fetching                    // Request is to be sent
	waiting                     // for a reply, and if Delay is not negative for at most that long
)

// request is a fetch. Braidrun sends it, so that the rules for the run's requests apply.
type request struct {
	ID                int // from 1
	Method, URL, Body string
	Header            http.Header
	Manual            bool // a redirect is the reply
}

// answer ends a wait.
type answer struct {
	ID    int // of a request; 0 if the delay has passed
	Reply *fetch.Reply
	Fault string
}
