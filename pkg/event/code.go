package event

import "errors"

// Code tells a program which case of its Type an event is. Texts are for people and may be
// reworded, so nothing may go by them.
type Code string

// The codes, each with the Type that it belongs to.
const (
	MessageWithheld Code = "message_withheld" // Notice: a rehearsal kept back the message in Output, for the channel in Name
	RequestWithheld Code = "request_withheld" // Notice: a step made a request in a test, where none is sent
	RateLimited     Code = "rate_limited"     // Waiting: a provider's rate limit holds a call back
	RejectionStands Code = "rejection_stands" // Notice: an earlier attempt at the run saw this gate rejected
	ToolsOffered    Code = "tools_offered"    // Delta: the words that follow may lead up to a tool call, and not be the answer
	Verdict         Code = "verdict"          // StepFinished, RunFinished: a fail step said no; nothing broke
	Unresolved      Code = "unresolved"       // StepFinished, RunFinished: a reference or a condition named a value that is not there
	ModelFailed     Code = "model_failed"     // StepFinished, RunFinished: a call to a model gave no reply
	UnusableReply   Code = "unusable_reply"   // StepFinished, RunFinished: a model replied, but not as asked, or not within its tokens
	ValueLost       Code = "value_lost"       // Warning: it takes the place of an event whose large value is gone
	UploadUnread    Code = "upload_unread"    // Warning: a step cannot read a file that a caller sent; the text is fit to show them
	ServerStopped   Code = "server_stopped"   // RunFinished: the server that ran it was shut down
	WriteFailed     Code = "write_failed"     // RunFinished: its record or its output could not be written
)

// CodedError is an error that gives its Code to the event that reports it.
type CodedError struct {
	Code Code
	Text string
	err  error
}

// WithCode gives an error a code.
func WithCode(code Code, err error) error {
	return &CodedError{Code: code, Text: err.Error(), err: err}
}

func (e *CodedError) Unwrap() error { return e.err }

func (e *CodedError) Error() string { return e.Text }

// CodeOf returns the code of an error, or "" if it has none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*CodedError](err); ok {
		return coded.Code
	}
	return ""
}
