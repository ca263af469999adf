package llm

import (
	"fmt"
	"strings"
	"time"
)

// Halt is a bad key or spent credit. No later call of the run to that account is sent; see Client.Halted.
type Halt struct{ Cause string }

func (h *Halt) Error() string { return h.Cause }

// Overflow is a conversation that does not fit the model's context window. A shorter one may.
type Overflow struct{ Cause string }

func (o *Overflow) Error() string { return o.Cause }

// remedy is what to do about a failure.
type remedy int

const (
	giveUp remedy = iota
	tryAgain
	slowDown
	fixKey
	addCredit
	waitADay
	sendLess
)

// failure is a call that gave no usable reply. Errors of any other type are worth another try.
type failure struct {
	remedy  remedy
	status  int
	text    string
	wait    time.Duration // what the server asked for
	cut     bool          // the reply reached the limit on its tokens
	unknown bool          // the reply ended for a reason that is not known
	// fromServer is set if text is the server's own error.
	fromServer bool
	where      string // the path that was not found
}

func (f *failure) Unwrap() error {
	if f.remedy == sendLess {
		return &Overflow{f.Error()}
	}
	return nil
}

func (f *failure) Error() string {
	if f.status == 0 {
		return f.text
	}
	status := fmt.Sprint("HTTP ", f.status)
	if f.where != "" {
		status += " for " + f.where
	}
	return strings.TrimSuffix(status+": "+f.text, ": ")
}

func truncated(empty bool) *failure {
	if empty {
		return &failure{cut: true, text: "the token limit was reached before any answer, as when reasoning uses it all; raise max_tokens"}
	}
	return &failure{cut: true, text: "the reply was cut off at the token limit; raise max_tokens or ask for less"}
}

func refused(why string) *failure {
	return &failure{text: strings.TrimSuffix("the model refused to answer: "+why, ": ")}
}
