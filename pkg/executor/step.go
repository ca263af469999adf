package executor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/limit"
)

// runStep runs a step with all its modifiers and sends its messages. The result is in s.ended.
func (s *Scope) runStep(ctx context.Context) {
	if s.shielded {
		var stop func()
		ctx, stop = s.shield(ctx)
		defer stop()
	}
	r := s.ended
	s.conclude(ctx, r, s.body)
	switch r.status {
	case event.Succeeded:
		r.cleared = r.cleared.with(s.handles)
		if len(s.Node.Step.OnSuccess) > 0 {
			s.outputs = maps.Clone(s.outputs)
			s.SetOutput("", r.output)
		}
	case event.Failed:
		r.failure = &failure{node: s.Node, path: s.Path, err: r.err, hasHandlers: s.hasHandlers()}
		r.taint = r.taint.with(failures{r.failure})
	case event.Skipped, event.Cancelled:
		r.taint = r.taint.with(s.handles)
	}
	s.notify(ctx)
}

func (s *Scope) hasHandlers() bool {
	return s.parent == nil && s.ended.status == event.Failed && chooses(s.actions(), "")
}

// open looks for the work in the record, or else reports that it starts.
func (s *Scope) open() {
	if s.givenUp() {
		s.postponed = true
		return
	}
	s.recalled = s.recall()
	if s.recalled == nil && !s.postponed {
		s.begin()
	}
}

// conclude, after open, fills in r from the record or by running work, and reports it.
func (s *Scope) conclude(ctx context.Context, r *result, work func(context.Context) (string, error)) {
	e := event.Event{Type: event.StepFinished, Name: s.work.Name()}
	if s.postponed { // with no key in the event, the record goes on saying that it was interrupted
		r.err = &event.Pause{Reason: event.ForResume, Detail: s.Path + " was interrupted and is not marked idempotent, so only a resume runs it again"}
		if s.frame.x.Abandon != nil {
			r.err = &event.Pause{Reason: event.ForResume, Detail: "the run is being cancelled"}
		}
		r.classify(ctx, s.Path)
		s.Emit(event.Event{Type: event.StepFinished, Status: r.status, Reason: r.reason})
		return
	}
	if done := s.recalled; done != nil {
		s.reuse(done, r)
		// The recorded key is kept. A lenient match ignores a changed model or environment, and today's
		// key would tell a later resume that the work was done with those.
		e.Hash = done.hash
		e.Reused, e.Attempt, e.DurationMS = true, done.attempts, done.durationMS
	} else {
		started := time.Now()
		s.perform(ctx, r, work)
		e.Hash = s.work.Key().String()
		e.Attempt, e.DurationMS = s.attempts, time.Since(started).Milliseconds()
	}
	r.effects = s.effects
	e.Status, e.Output, e.Reason, e.Token, e.Handled = r.status, r.output, r.reason, r.token, s.hasHandlers()
	e.Vars, e.Missed = splitVariables(r.vars)
	e.Outputs, e.Chosen, e.Response, e.Stopped = r.outputs, r.routes, r.response, r.stopped
	if r.status == event.Failed {
		e.Error, e.Code = r.err.Error(), event.CodeOf(r.err)
	}
	handed := s.work.Handed()
	e.Files, e.Stubs = handed.Files, handed.Stubs
	s.keepEnd(e)
	s.Emit(e)
}

func (s *Scope) reuse(done *finished, r *result) {
	s.Observe() // the record does not say whether it read files or servers, so assume that it did
	s.effects = done.effects
	s.work.Inherit(done.handed)
	r.status, r.output, r.token = done.status, done.output, done.token
	if done.path != s.Path {
		r.reason = "it was " + done.path
	}
	if done.status == event.Failed {
		r.err = &event.CodedError{Code: done.code, Text: done.err}
	}
}

func (s *Scope) perform(ctx context.Context, r *result, work func(context.Context) (string, error)) {
	s.noteFileVariables()
	r.output, r.err = work(ctx)
	r.classify(ctx, s.Path)
	if r.status == event.Failed && s.parent == nil {
		s.takeDefaults()
	}
	if r.status != event.Cancelled { // or the change may well be what the user stopped it for
		s.noteRewrites()
	}
	switch {
	case r.status == event.Skipped: // it did nothing, so skipping it again redoes no later step
		r.token = keys.Digest(string(r.status), s.work.Key().String())
	case s.parent == nil:
		r.token = s.frame.x.Keys.NewToken()
	default:
		r.token = s.work.PartToken()
	}
	delete(s.outputs, "")
}

func (s *Scope) begin() {
	s.attempts++
	s.Emit(event.Event{Type: event.StepStarted, Name: s.work.Name(), Kind: s.Node.Step.KindName, Attempt: s.attempts})
}

// classify gives a result the status that its error stands for.
func (r *result) classify(ctx context.Context, path string) {
	if r.err == nil && len(r.output) > limit.Text {
		r.output, r.err = "", ErrOutputLimit
	}
	if r.err == nil {
		r.status = event.Succeeded
		return
	}
	pause, paused := errors.AsType[*event.Pause](r.err)
	skip, skipped := errors.AsType[*Skip](r.err)
	switch {
	case ctx.Err() != nil:
		r.status, r.output, r.err = event.Cancelled, "", context.Cause(ctx)
		r.reason = r.err.Error()
	case paused:
		r.status, r.output, r.reason = event.Held, "", pause.Error()
		r.err = &event.Pause{Reason: pause.Reason, Step: cmp.Or(pause.Step, path), Detail: pause.Detail}
	case skipped:
		r.status, r.output, r.reason = event.Skipped, "", skip.Reason
	default:
		r.status = event.Failed
	}
}

// body applies the modifiers, outermost first.
func (s *Scope) body(ctx context.Context) (output string, err error) {
	step := s.Node.Step
	if s.undecided != nil {
		return "", s.undecided
	}
	if err := s.aggregate(step.Aggregate); err != nil {
		return "", err
	}
	if step.Gated() {
		if err := s.approve(ctx, step.Approval); err != nil {
			return "", err
		}
	}
	switch {
	case step.Repeat != nil:
		return s.repeat(ctx, step.Repeat)
	case step.Iterate != nil:
		output, err = s.iterate(ctx, step.Iterate)
	default:
		output, err = s.round(ctx)
	}
	if err == nil {
		err = s.extract(output)
	}
	return output, err
}

// round runs the kind once, or once for each of parallel.tasks.
func (s *Scope) round(ctx context.Context) (string, error) {
	if tasks := s.Node.Step.Parallel; tasks != nil {
		return s.runTasks(ctx, tasks)
	}
	return s.retry(ctx)
}

// retry makes attempts until one succeeds. Each starts from the same variables, and goes on after what rewind keeps.
func (s *Scope) retry(ctx context.Context) (string, error) {
	policy := s.Node.Step.Retry
	if policy == nil {
		return s.attempt(ctx)
	}
	s.trail = &trail{idempotent: s.Node.Step.Idempotent}
	vars, outputs := maps.Clone(s.vars), maps.Clone(s.outputs)
	for {
		output, err := s.attempt(ctx)
		if err == nil || s.attempts >= policy.MaxAttempts || ctx.Err() != nil || s.stopped || !retriable(err) {
			return output, err
		}
		pause := max(policy.Policy().After(s.attempts), adviceIn(err).Wait)
		s.Emit(event.Event{Type: event.StepRetrying, Attempt: s.attempts, Error: err.Error(), DurationMS: pause.Milliseconds()})
		s.release()
		if err := backoff.Sleep(ctx, pause); err != nil {
			return "", err
		}
		s.rewind()
		s.effects = effects{vars: maps.Clone(vars), outputs: maps.Clone(outputs)}
		s.work.Follow("")
		s.begin()
	}
}

// Permanent marks an error that another attempt cannot put right, such as a rejection or a bad key.
type Permanent struct{ Err error }

func (p *Permanent) Error() string { return p.Err.Error() }

func (p *Permanent) Unwrap() error { return p.Err }

func retriable(err error) bool {
	_, paused := errors.AsType[*event.Pause](err)
	_, skipped := errors.AsType[*Skip](err)
	_, permanent := errors.AsType[*Permanent](err)
	return !paused && !skipped && !permanent && !adviceIn(err).Useless
}

// attempt runs the kind within its time limit, which starts once it has a slot.
func (s *Scope) attempt(ctx context.Context) (string, error) {
	if err := s.needEnv(); err != nil {
		return "", err
	}
	limited := func(ctx context.Context) (string, error) {
		return Within(ctx, s.timeLimit(), func(ctx context.Context) (string, error) { return s.frame.x.Steps.Run(ctx, s) })
	}
	if s.Node.Uses.Waits {
		return limited(ctx)
	}
	return s.Work(ctx, limited)
}

// timeLimit returns the time limit of one attempt. per_step leaves out a step with a body, whose own
// steps each have it.
func (s *Scope) timeLimit() time.Duration {
	limit, set := s.Node.Step.Limit()
	if t := s.Workflow().Timeout; !set && t != nil && len(s.Node.Bodies) == 0 {
		return time.Duration(t.PerStep)
	}
	return limit
}
