// Package remote runs one attempt at a script on another machine, with the same result as here.
//
// Begin at Caller.Run, which packs an attempt and takes in its result, and Worker.Run, which is the
// other end. A Queue carries the messages between them; package temporal is the only one.
//
// No message or blob holds a secret. Each is masked before it leaves a machine, and restored from the
// environment of the machine that it reaches.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

// Protocol is the version of the messages. Raise it whenever a worker of the release before would
// run an attempt differently, which includes any change to how references are bound.
const Protocol = 1

// Message is an attempt or a result, as the queue carries it.
type Message struct {
	Protocol int             `json:"protocol"`
	Body     json.RawMessage `json:"body,omitempty"`
	Blob     string          `json:"blob,omitempty"` // holds the body, if that is large
}

// Ticket says where an attempt goes.
type Ticket struct {
	ID, Label  string
	Idempotent bool          // so another worker may take over from one that is lost
	Joined     bool          // a run that has died recorded this id
	LostAfter  time.Duration // of silence
}

// Status is what a worker says of an attempt that it is running.
type Status struct {
	Worker  string `json:"worker"`
	Try     int    `json:"try"`                // counts the workers that have taken the attempt
	LogSize int    `json:"log_size,omitempty"` // in bytes, so far
	LogTail []byte `json:"log_tail,omitempty"`
}

// Watcher hears about an attempt while it is away. Running gets one call at a time.
type Watcher interface {
	Running(Status)
	Warn(text string)
}

// Queue takes attempts to workers. It is safe for concurrent use.
type Queue interface {
	// Run sends an attempt, unless one with its id was sent before, and waits for the result. When ctx
	// ends, it has the attempt stopped.
	Run(ctx context.Context, t Ticket, attempt Message, w Watcher) (Message, error)
	// Cancel has an attempt stopped, if it is still queued or running.
	Cancel(id string) error
	Close()
}

// The errors of Queue.Run that callers tell apart.
var (
	// ErrNeverStarted means that the script is sure not to have run, so it is safe to send it again.
	ErrNeverStarted = errors.New("a worker took the attempt, and was lost before it started the script")
	ErrCancelled    = errors.New("the attempt was cancelled on the workers' server")
)

// attempt is the body of the message to a worker.
type attempt struct {
	Step       string            `json:"step"`
	Language   workflow.Language `json:"language"`
	Script     content           `json:"script"`
	ScriptPath content           `json:"script_path,omitempty"` // for messages
	Preamble   content           `json:"preamble,omitempty"`
	TimeLimit  time.Duration     `json:"time_limit,omitempty"`

	References map[string]content `json:"references,omitempty"` // by the reference as it is written
	Strings    []string           `json:"strings,omitempty"`    // see script.Job
	Values     []value            `json:"values,omitempty"`
	Env        []value            `json:"env,omitempty"`
	Stdin      content            `json:"stdin,omitempty"`
	// Secrets gives, for each placeholder in the texts above, the name of the secret that it stands for.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Masked names all the secrets of the workflow. A script may print one that it only inherits.
	Masked []string `json:"masked,omitempty"`

	Dir        content `json:"dir"`                   // Workspace, or a folder in Output
	Workspace  string  `json:"workspace"`             // the placeholder for the attempt's empty folder
	LinkOutput bool    `json:"link_output,omitempty"` // ./output in that folder leads to Output
	Output     tree    `json:"output"`
	Inputs     []tree  `json:"inputs,omitempty"`
	Blobs      bool    `json:"blobs,omitempty"` // the caller can read blobs
}

type value struct {
	Prefix string  `json:"prefix,omitempty"`
	Name   string  `json:"name"`
	Text   content `json:"text,omitempty"`
}

// result is the body of a worker's answer.
type result struct {
	Worker  string          `json:"worker"`
	Try     int             `json:"try"`
	Stdout  content         `json:"stdout,omitempty"`
	Log     content         `json:"log,omitempty"`
	LogSize int             `json:"log_size,omitempty"` // Log is its end
	Exit    *proc.ExitError `json:"exit,omitempty"`
	Error   string          `json:"error,omitempty"` // any other failure
	Left    string          `json:"left,omitempty"`  // the name of something that was lost with the working folder
	// Changes are the entries of the output folder that the script made, changed or removed.
	Changes []entry `json:"changes,omitempty"`
}
