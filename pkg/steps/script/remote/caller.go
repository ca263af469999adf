package remote

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	warned  sync.Map // the steps that have been told of files left behind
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
	LinkOutput   bool // ./output in the working folder leads to OutputDir
	// Files are the files and folders that may travel. One does if a value that the script reads has its path.
	Files []string
	Named []string // the texts of those of Job.Values that the script names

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
		ticket.Joined = ticket.ID != ""
		if !ticket.Joined {
			ticket.ID = call.Tracker.Send()
		}
		progress := &follower{Tracker: call.Tracker, log: call.Job.Log}
		answer, err := c.Queue.Run(ctx, ticket, message, progress)
		if err == nil {
			return c.takeIn(call, answer, progress, ticket.Joined)
		}
		again := errors.Is(err, ErrNeverStarted) || ticket.Joined && errors.Is(err, ErrCancelled)
		if !again || sends == mostSends {
			return "", err
		}
		if errors.Is(err, ErrCancelled) && !call.Idempotent {
			call.Tracker.Warn("running again, though it was interrupted and is not marked idempotent: it may have done part of its work")
		}
		ticket.ID = ""
	}
}

func (c *Caller) packer() *packer {
	return &packer{secrets: secrets{c.Secrets, c.LookupEnv}, blobs: blobs(c.Blobs)}
}

func (c *Caller) pack(call Call) (Message, error) {
	p := c.packer()
	a := attempt{Step: call.Step, Language: call.Code.Language, ScriptPath: p.packText(call.Code.ScriptFile.Path), TimeLimit: call.TimeLimit,
		Script: p.packText(call.Code.Text().Source), Preamble: p.packText(call.Preamble.Source), References: map[string]content{},
		Strings: call.Job.Strings, Values: p.packValues(call.Job.Values), Env: p.packValues(call.Job.Env), Stdin: p.packText(call.Job.Stdin),
		Dir: p.packText(call.Job.Dir), Workspace: call.Placeholders.Workspace(), LinkOutput: call.LinkOutput, Blobs: c.Blobs != ""}
	read := append([]string{call.Job.Stdin}, call.Named...)
	for _, v := range call.Job.Env {
		read = append(read, v.Text)
	}
	for _, ref := range call.Refs {
		if _, packed := a.References[ref.Text]; packed {
			continue
		}
		text, err := call.Job.Resolve(ref)
		if err != nil {
			return Message{}, err
		}
		a.References[ref.Text] = p.packText(text)
		read = append(read, text)
	}
	a.Secrets, a.Masked = call.Placeholders.secrets, call.SecretNames
	entries, targets, err := p.packOutput(call.OutputDir)
	if err != nil {
		return Message{}, err
	}
	a.Output = tree{p.packText(call.OutputDir), p.hideNames(entries)}
	for _, path := range inputsOf(call, append(read, targets...)) {
		input := &inputPacker{packer: p, outputDir: call.OutputDir}
		if err := input.add(path, filepath.Base(path), nil); err != nil {
			return Message{}, err
		}
		a.Inputs = append(a.Inputs, tree{p.packText(path), p.hideNames(input.entries)})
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
	if err := c.merge(p, call.OutputDir, r.Changes, joined); err != nil {
		return "", fmt.Errorf("the script ran on %s, but its result cannot be taken in: %w", r.Worker, err)
	}
	if r.Left != "" {
		c.warnOfLeftovers(call, r.Left)
	}
	switch {
	case r.Error != "":
		return stdout, errors.New(r.Error)
	case r.Exit != nil:
		return stdout, r.Exit
	}
	return stdout, nil
}

// warnOfLeftovers warns once for a step, however many rows or items it has.
func (c *Caller) warnOfLeftovers(call Call, name string) {
	if _, told := c.warned.LoadOrStore(call.Code, true); !told {
		call.Tracker.Warn(fmt.Sprintf("the script left %q in its working folder on the worker, which is removed; write what you need in output_dir", name))
	}
}

func (c *Caller) merge(p *packer, dir string, changes []entry, joined bool) error {
	if err := p.restoreNames(changes); err != nil || len(changes) == 0 {
		return err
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
