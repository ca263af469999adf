package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"braidrun/pkg/internal/secret"
	"braidrun/pkg/steps/script"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Caller sends the scripts of one run to workers. Set its fields before the first use; it is then
// safe for concurrent use.
type Caller struct {
	Queue     Queue
	Blobs     string // the shared folder, or ""
	LostAfter time.Duration
	Secrets   *secret.Set
	LookupEnv func(name string) (string, bool)

	merging sync.Mutex
}

// Placeholders stand, in the texts of one Call, for what only the worker knows. They are random, so
// no value can pose as one.
type Placeholders struct {
	stem    string
	secrets map[string]string
}

// NewPlaceholders returns those of one Call.
func NewPlaceholders() *Placeholders {
	return &Placeholders{stem: "braidrun-" + rand.Text(), secrets: map[string]string{}}
}

// Workspace stands for the attempt's empty working folder.
func (p *Placeholders) Workspace() string { return p.stem + "-workspace" }

// Secret stands for the worker's own value of a secret.
func (p *Placeholders) Secret(name string) string {
	placeholder := p.stem + "-" + hex.EncodeToString([]byte(name)) + "."
	p.secrets[placeholder] = name
	return placeholder
}

// Call is one attempt at a script.
type Call struct {
	Step, Label string
	Idempotent  bool
	TimeLimit   time.Duration // counted from when a worker starts the script; 0 is none

	Code         *workflow.Code
	Preamble     workflow.Script
	Refs         []*template.Ref // those of the script and the preamble
	Job          script.Job
	Placeholders *Placeholders
	SecretNames  []string // all that the workflow has
	OutputDir    string
	Files        []string // of the file variables that the script reads

	Tracker Tracker
}

// Tracker records an attempt's way, so that a resume can join it and views can show it.
type Tracker interface {
	// Earlier returns the id of an attempt that a run which has died sent for this very work, or "".
	Earlier() string
	// Send returns a new id, once it is recorded.
	Send() string
	// Started says that a worker has the attempt.
	Started(worker string)
	// Latest shows a line of the log that is ahead of what Job.Log has been given.
	Latest(line string)
	Warn(text string)
}

// mostSends bounds how often an attempt is sent anew because no worker got as far as its script.
const mostSends = 10

// Run has a worker run a script. It returns what script.Host.Run would.
func (c *Caller) Run(ctx context.Context, call Call) (string, error) {
	message, err := c.pack(call)
	if err != nil {
		return "", err
	}
	ticket := Ticket{ID: call.Tracker.Earlier(), Label: call.Label, Idempotent: call.Idempotent, LostAfter: c.LostAfter}
	for sends := 1; ; sends++ {
		joined := ticket.ID != ""
		if !joined {
			ticket.ID = call.Tracker.Send()
		}
		progress := &follower{Tracker: call.Tracker, log: call.Job.Log}
		answer, err := c.Queue.Run(ctx, ticket, message, progress)
		if err == nil {
			return c.takeIn(call, answer, progress, joined)
		}
		again := errors.Is(err, ErrNeverStarted) || joined && errors.Is(err, ErrCancelled)
		if !again || sends == mostSends {
			return "", err
		}
		ticket.ID = ""
	}
}

func (c *Caller) packer() *packer {
	return &packer{secrets: secrets{c.Secrets, c.LookupEnv}, blobs: blobs(c.Blobs)}
}

func (c *Caller) pack(call Call) (_ Message, err error) {
	p := c.packer()
	a := attempt{Step: call.Step, Language: call.Code.Language, ScriptPath: call.Code.ScriptFile.Path, TimeLimit: call.TimeLimit,
		Script: p.packText(call.Code.Text().Source), Preamble: p.packText(call.Preamble.Source), References: map[string]content{},
		Strings: call.Job.Strings, Values: p.packValues(call.Job.Values), Env: p.packValues(call.Job.Env), Stdin: p.packText(call.Job.Stdin),
		Dir: call.Job.Dir, Workspace: call.Placeholders.Workspace(), Output: tree{Path: call.OutputDir}, Blobs: c.Blobs != ""}
	for _, ref := range call.Refs {
		if _, packed := a.References[ref.Text]; packed {
			continue
		}
		text, err := call.Job.Resolve(ref)
		if err != nil {
			return Message{}, err
		}
		a.References[ref.Text] = p.packText(text)
	}
	a.Secrets, a.Masked = call.Placeholders.secrets, call.SecretNames
	if a.Output.Entries, err = p.packFolder(call.OutputDir, ""); err != nil {
		return Message{}, err
	}
	for _, path := range call.Files {
		input, err := p.packInput(path)
		if err != nil {
			return Message{}, err
		}
		a.Inputs = append(a.Inputs, input)
	}
	return p.seal(a)
}

func (p *packer) packValues(values []script.Value) (packed []value) {
	for _, v := range values {
		packed = append(packed, value{v.Prefix, v.Name, p.packText(v.Text)})
	}
	return packed
}

// takeIn brings a result's log and files here, and returns the script's stdout and its error.
func (c *Caller) takeIn(call Call, answer Message, progress *follower, joined bool) (string, error) {
	p := c.packer()
	var r result
	if err := p.open(answer, &r); err != nil {
		return "", fmt.Errorf("cannot read the worker's answer: %w", err)
	}
	log := p.text(r.Log)
	progress.ended(Status{Worker: r.Worker, Try: r.Try, LogSize: r.LogSize, LogTail: []byte(log)})
	stdout := p.text(r.Stdout)
	if err := cmp.Or(p.err, c.merge(p, call.OutputDir, r.Changes, joined)); err != nil {
		return "", fmt.Errorf("the script ran on %s, but its result cannot be taken in: %w", r.Worker, err)
	}
	switch {
	case r.Error != "":
		return stdout, errors.New(r.Error)
	case r.Exit != nil:
		return stdout, r.Exit
	}
	return stdout, nil
}

func (c *Caller) merge(p *packer, dir string, changes []entry, joined bool) error {
	if len(changes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	m := &merger{packer: p, root: root, joined: joined, mu: &c.merging}
	for _, e := range changes {
		if err := m.apply(&e); err != nil {
			return err
		}
	}
	return nil
}
