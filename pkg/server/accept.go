package server

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/runner"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// errShutDown ends a run that outlasts the drain.
var errShutDown = &event.CodedError{Code: event.ServerStopped, Text: "the server was stopped"}

// order asks for a run from a trigger.
type order struct {
	trigger      *trigger
	variables    map[string]string
	uploads      map[string]runner.Upload // by variable
	id           string                   // made up if empty
	conversation string                   // of a chat or a form: what its agents' sessions belong to
	draft        *draft                   // of a chat's reply
	claim        claim
	// promised says that the caller will be told "accepted", so not even a power cut may lose the run.
	promised bool
	sinks    []event.Sink
}

// accept records a run and queues it. After an error, nothing is left of it.
func (s *Server) accept(o order) (*job, error) {
	size := 0
	for _, value := range o.variables {
		size += len(value)
	}
	for _, upload := range o.uploads {
		size += len(upload.Data) // the run holds its text
	}
	if err := s.queue.reserve(o.claim, size); err != nil {
		return nil, err
	}
	request := o.trigger.request(o.variables)
	request.RunID, request.Conversation, request.Public, request.Uploads = o.id, o.conversation, o.claim == stranger, o.uploads
	run, err := s.Runner.Prepare(request)
	if err != nil {
		s.queue.release(size)
		return nil, err
	}
	j := newJob(run, o.sinks...)
	j.size, j.draft = size, o.draft
	err = s.folder.mark(run.ID, "")
	if err == nil && o.promised {
		err = run.Journal().Sync()
		s.folder.syncMarks()
		j.sinks = append(j.sinks, syncFirstStep(run.Journal()))
	}
	if err != nil {
		s.folder.unmark(run.ID)
		s.queue.release(size)
		return nil, errors.Join(err, run.Journal().Discard(), run.Close())
	}
	s.submit(j, o.claim)
	return j, nil
}

// syncFirstStep makes sure that a run which has done anything never looks, after a power cut, like
// one that has yet to start.
func syncFirstStep(journal *store.Run) event.Sink {
	synced := false
	return func(e *event.Event) error {
		if synced || e.Type != event.StepStarted {
			return nil
		}
		synced = true
		return journal.Sync()
	}
}

// acceptOnce is accept for an order whose id stands for a delivery or a slot. It reports whether
// the order is new. Either way, the run is on disk.
func (s *Server) acceptOnce(o order) (isNew bool, err error) {
	o.promised = true
	err = s.folder.locked(openRuns, o.id, func() error {
		known, err := s.accepted(o.id)
		if err == nil && !known {
			_, err = s.accept(o)
			isNew = err == nil
		}
		return err
	})
	return isNew, err
}

// accepted reports whether a run is recorded. A server that died while it accepted the run told no
// one, and what it left is either completed or cleared away.
func (s *Server) accepted(id string) (bool, error) {
	record, err := store.Get(s.Runner.StateDir, id)
	if errors.Is(err, store.ErrNotFound) {
		if err := os.Remove(record.Dir); !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		return false, nil
	} else if err != nil {
		return false, err
	}
	if live, err := record.Live(); live || err != nil {
		return live, err
	}
	switch summary, err := record.Summary(); {
	case err != nil || summary.Status != event.Pending:
		return true, err
	case summary.Workflow == "":
		return false, record.Remove()
	}
	return true, s.folder.mark(id, "")
}

// submit hands a job that has a place and a mark to the queue.
func (s *Server) submit(j *job, c claim) {
	s.index.Touch(j.run.ID)
	if !s.queue.submit(j, c) {
		s.setAside(j)
	}
}

// setAside leaves a job that has not started on disk, for the next server.
func (s *Server) setAside(j *job) {
	if err := j.run.Close(); err != nil {
		s.Log("run %s: %v", j.run.ID, err)
	}
	j.state.Run, j.state.Status = event.Run{ID: j.run.ID, Workflow: j.run.Workflow.Plan.Workflow.Name}, event.Pending
	s.queue.finish(j)
}

func (s *Server) execute(j *job) {
	j.run.Earlier(&j.state)
	if j.run.Public {
		j.sinks = append(j.sinks, s.chargePublic)
	}
	finish := func(*event.State) error { return nil }
	if s.Results != nil && (j.run.Each != "" || j.run.Output != "") {
		finish = s.Results(j.run)
	}
	err := j.run.Execute(j.ctx, append(j.sinks, j.state.Apply)...)
	if unwritten := finish(&j.state); unwritten != nil {
		s.Log("run %s: cannot write the result: %v; `braidrun resume` writes it again", j.run.ID, unwritten)
	}
	end := j.state.Finished
	if err != nil && end.Status != event.Failed {
		// The record could not be closed, which is the one fault that comes after the last event.
		end = &event.Event{Status: event.Failed, Error: err.Error(), DurationMS: end.DurationMS}
		j.state.Status, j.state.Finished = end.Status, end
	}
	if end.Status != event.Cancelled || !errors.Is(context.Cause(j.ctx), errShutDown) {
		s.folder.unmark(j.run.ID)
	} else {
		s.cutShort.Store(true)
	}
	s.index.Touch(j.run.ID)
	if j.run.Conversation != "" {
		s.keepReply(j.run.ID)
	}
	if end.Status == event.Succeeded && s.Quiet {
		return
	}
	detail := end.Error
	if end.Paused != nil {
		detail = wording.Join(" at ", "for "+end.Paused.Reason, end.Paused.Step)
	}
	s.Log("%s", terminal.Clean(wording.Join(" · ", terminal.Mark(end.Status)+" "+j.state.Run.Workflow+"/"+j.state.Run.Trigger+" "+string(end.Status),
		"run "+j.run.ID, wording.Duration(time.Duration(end.DurationMS)*time.Millisecond), j.state.Usage.Text(), terminal.Fit(detail, 300))))
}

// await reports whether a job ended before the context did.
func (j *job) await(ctx context.Context) bool {
	select {
	case <-j.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// awaitBriefly gives a quick run the time to end, so that the next page can show how it did.
func (j *job) awaitBriefly(ctx context.Context) bool { return j.awaitFor(ctx, time.Second) }

func (j *job) awaitFor(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return j.await(ctx)
}
