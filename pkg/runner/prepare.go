package runner

import (
	"cmp"
	"errors"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/outbound"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/llm"
	"braidrun/pkg/llm/cache"
	"braidrun/pkg/steps"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/store"
)

// Prepare checks a request and opens its record. After an error, which is an *Invalid or says what
// is missing, nothing has been started or left behind. Otherwise call the run's Execute.
func (r *Runner) Prepare(req Request) (*Run, error) {
	from := origin{home: r.newHome(req.Workflow)}
	if len(req.Uploads) > 0 {
		return r.prepareWithUploads(req, from)
	}
	rows, err := r.openRows(req, from)
	if err != nil {
		return nil, err
	}
	run, err := r.assemble(req, from, rows)
	if err != nil {
		return nil, err
	}
	if req.NoRecord {
		run.ID = cmp.Or(req.RunID, store.NewID())
		err = store.CheckID(run.ID)
		if err == nil {
			run.dir, err = run.steps.Procs.TempDir()
		}
		return run, err
	}
	if run.record, err = store.Create(r.StateDir, req.RunID); err != nil {
		return nil, err
	}
	run.ID, run.dir = run.record.ID, run.record.Dir
	run.executor.Keys.Dir = run.dir
	run.digests = run.startDigests()
	if err := run.recordSettings(); err != nil {
		return nil, errors.Join(err, run.record.Discard())
	}
	return run, nil
}

// Rehearsal is what the checks of Prepare found.
type Rehearsal struct {
	Rows  *batch.Survey     // nil but for a batch
	Given map[string]string // see Run.Given
	Fault error             // what Prepare would return
}

// Rehearse makes the checks of Prepare, and no record. It reads a batch's rows to their end, and its
// error says why it could not.
func (r *Runner) Rehearse(req Request) (*Rehearsal, error) {
	from := origin{home: r.newHome(req.Workflow)}
	rows, err := r.openRows(req, from)
	if err != nil {
		return nil, err
	}
	rehearsal := &Rehearsal{}
	if rows != nil {
		if err := rows.SurveyAll(); err != nil {
			return nil, err
		}
		rehearsal.Rows = &rows.Survey
	}
	rehearsal.Given = withColumns(req.Variables, rows)
	_, rehearsal.Fault = r.assemble(req, from, rows)
	return rehearsal, nil
}

// origin is what a run is assembled from besides its request. A new run has only a home; a resume
// takes the rest from the record.
type origin struct {
	home         *home
	env          *environment // nil if it is yet to be read
	settled      settled
	recordedRows bool        // a batch's rows come from its record
	spent        event.Usage // by earlier attempts
}

// assemble makes a run's parts and checks them. rows is nil but for a batch.
func (r *Runner) assemble(req Request, from origin, rows *batch.Source) (*Run, error) {
	if req.Each == batch.Stdin && !from.recordedRows {
		req.People = People{} // their answers would be read as rows
	}
	w, given := req.Workflow, withColumns(req.Variables, rows)
	if faults := w.FaultsGiven(given); w.Plan == nil || faults.Fatal() || req.Strict && len(faults) > 0 {
		return nil, &Invalid{faults}
	}
	trigger, err := FindTrigger(w.Plan.Workflow, req.Trigger)
	if err != nil {
		return nil, err
	}
	if from.env == nil { // a new run
		if err := misspeltVariables(req, given); err != nil {
			return nil, err
		}
		if from.env, err = r.environment(req.EnvFiles); err != nil {
			return nil, err
		}
	}
	bound, err := newBound(w.Plan, &req.Settings)
	if err = cmp.Or(err, checkStubs(w.Plan, req.Stubs)); err != nil {
		return nil, err
	}
	from.settled = from.settled.spare(w.Plan, bound, req.Stubs)
	config, err := r.configure(req, from)
	if err != nil {
		return nil, err
	}
	if config.Workers, err = r.workers(&req, from); err != nil {
		return nil, err
	}
	config.Trigger = trigger
	run := &Run{Request: req, Given: given, home: from.home, env: from.env, rows: rows, steps: steps.New(config),
		start: executor.Start{Plan: w.Plan, Entry: w.Plan.Enter(trigger)}}
	run.start.Variables, err = run.steps.StartVariables(w.Plan.Workflow, given)
	err = errors.Join(err, missingVariables(w.Plan, run.start.Entry, given, rows), claimSecrets(w.Plan, from.env, from.settled, config.Workers != nil),
		checkApprovals(w.Plan, req.Approve))
	if err != nil {
		return nil, err
	}
	if err := run.steps.Check(w.Plan, run.start.Variables); err != nil {
		return nil, err
	}
	run.executor = r.newExecutor(run)
	run.executor.Bound = bound
	return run, nil
}

func (r *Runner) newExecutor(run *Run) *executor.Executor {
	known := run.start.Variables
	if run.rows != nil {
		known = nil // or the steps' fingerprints would depend on which columns there are
	}
	env := run.env
	x := &executor.Executor{Steps: run.steps, Events: &event.Stream{Secrets: env.secrets}, Slots: r.Slots,
		Keys: &keys.Maker{Fingerprint: run.steps.Fingerprints(run.Workflow.Plan, known), LookupEnv: env.lookup, Secrets: env.secrets,
			Rehearsal: run.steps.Outbound.Rehearsal},
		Ask: run.answer, LookupEnv: env.lookup, FailFast: run.FailFast, Hurry: r.Hurry}
	x.HasWorkers = run.steps.Workers != nil
	x.Stubs.ByStep = run.Stubs
	x.Keys.WorkDir, x.Keys.Stubs = run.home.Dir, x.Stubs.Digest(env.secrets.Masked)
	if r.HowToAnswer != nil {
		x.HowToAnswer = func(q executor.Question) string { return r.HowToAnswer(run.ID, q) }
	}
	if x.Slots == nil {
		x.Slots = NewSlots(run.Jobs)
	}
	return x
}

func (r *Runner) configure(req Request, from origin) (c steps.Config, err error) {
	env := from.env
	c = steps.Config{WorkDir: from.home.Dir, StateDir: r.absolute(r.StateDir), Environ: env.list, LookupEnv: env.lookup,
		Secrets: env.secrets, Procs: proc.NewSupervisor(r.Hurry), Engines: &r.engines, HTTP: r.httpClient(), Recorded: !req.NoRecord, Served: req.Served,
		Settled: from.settled}
	c.Outbound = outbound.Policy{Rehearsal: (req.mocked() || req.Withhold) && !req.Send, Offline: req.Test}
	c.HTTP.Transport = c.Outbound.Transport(c.HTTP.Transport)
	c.Documents, c.Interrupt = &r.documents, r.Interrupt
	c.Tools = &tools.Host{Documents: c.Documents, Outbound: c.Outbound, WorkDir: c.WorkDir, Ask: req.Confirm, Procs: c.Procs, Environ: env.list, Secrets: env.secrets, StateDir: c.StateDir}
	for _, file := range req.EnvFiles {
		c.Tools.EnvFiles = append(c.Tools.EnvFiles, r.absolute(from.home.path(file)))
	}
	if c.Tools.Allowed, err = tools.ParsePermissions(req.Allow); err != nil {
		return c, err
	}
	if req.Record != "" && req.mocked() {
		return c, errors.New("--record keeps a real model's replies, so it cannot go with --mock or --replies")
	}
	if req.Test && req.Script == nil {
		return c, errors.New("the run of a test cannot be resumed; run braidrun test again")
	}
	c.Replies = req.Script
	if req.Replies != "" {
		if c.Replies, err = llm.LoadReplies(from.home.path(req.Replies)); err != nil {
			return c, err
		}
	}
	if req.Record != "" {
		if c.Recorder, err = llm.NewRecorder(from.home.path(req.Record), from.spent != event.Usage{}, env.secrets.Masked); err != nil {
			return c, err
		}
	}
	c.Conversation, c.Uploaded = req.Conversation, req.Uploaded
	var shared *llm.SharedBudget
	if req.Public && r.PublicBudget != nil {
		if shared, err = r.PublicBudget(); err != nil {
			return c, err
		}
	}
	var caching *llm.Caching
	if req.Cache {
		caching = &llm.Caching{Cache: cache.In(c.StateDir), Secrets: env.secrets, Repeat: req.Repeat}
	}
	spent := from.spent
	spent.Add(req.SpentElsewhere)
	c.Models, err = llm.New(&r.models, llm.Options{Caching: caching, Shared: shared, Getenv: env.get, Model: req.Model, Mock: req.Mock, Replies: c.Replies,
		Prices: req.Prices, MaxCost: req.MaxCost, MaxTokens: req.MaxTokens, Spent: spent})
	return c, err
}
