package runner

import (
	"cmp"
	"errors"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/store"
)

// Prepare checks a request and opens its record. After an error, which is an *Invalid or says what
// is missing, nothing has been started or left behind. Otherwise call the run's Execute.
func (r *Runner) Prepare(req Request) (*Run, error) {
	run, err := r.assemble(req, event.Usage{})
	if err != nil {
		return nil, err
	}
	if req.NoRecord {
		run.ID = cmp.Or(req.RunID, store.NewID())
		if err = store.CheckID(run.ID); err == nil {
			run.dir, err = run.steps.Procs.TempDir()
		}
		return run, err
	}
	if run.record, err = store.Create(r.StateDir, req.RunID); err != nil {
		return nil, err
	}
	run.ID, run.dir = run.record.ID, run.record.Dir
	if err := run.recordSettings(); err != nil {
		return nil, errors.Join(err, run.record.Discard())
	}
	return run, nil
}

// Rehearse makes the checks of Prepare, and no record.
func (r *Runner) Rehearse(req Request) error {
	_, err := r.assemble(req, event.Usage{})
	return err
}

// assemble makes a run's parts and checks them. spent is what earlier attempts used.
func (r *Runner) assemble(req Request, spent event.Usage) (*Run, error) {
	if req.home == nil {
		req.home = r.newHome(req.Workflow)
	}
	w := req.Workflow
	batch, err := r.openBatch(&req)
	if err != nil {
		return nil, err
	}
	given := req.Given()
	if faults := w.FaultsGiven(given); w.Plan == nil || faults.Fatal() || req.Strict && len(faults) > 0 {
		return nil, &Invalid{faults}
	}
	trigger, err := FindTrigger(w.Plan.Workflow, req.Trigger)
	if err != nil {
		return nil, err
	}
	env := req.environment
	if env == nil {
		if env, err = r.environment(req.EnvFiles); err != nil {
			return nil, err
		}
	}
	config, err := r.configure(req, env, spent)
	if err != nil {
		return nil, err
	}
	config.Trigger = trigger
	run := &Run{Request: req, env: env, steps: steps.New(config), start: executor.Start{Plan: w.Plan, Entry: w.Plan.Enter(trigger)}}
	run.executor = &executor.Executor{Steps: run.steps, Events: &event.Stream{Secrets: env.secrets}, Slots: r.Slots,
		Ask: run.answer, LookupEnv: env.lookup, FailFast: req.FailFast, Hurry: r.Hurry}
	if r.Slots == nil {
		run.executor.Slots = NewSlots(req.Jobs)
	}
	run.start.Variables, err = run.steps.StartVariables(w.Plan.Workflow, given)
	if err = errors.Join(err, missingVariables(w.Plan, run.start.Entry, given, req.source), claimSecrets(w.Plan, env, req.settled), checkApprovals(w.Plan, req.Approve)); err != nil {
		return nil, err
	}
	if err = run.steps.Check(w.Plan, run.start.Variables); err == nil && batch != nil {
		// Again with no values, so that the steps' fingerprints do not depend on which columns there are.
		run.batch, batch.run, err = batch, run, run.steps.Check(w.Plan, nil)
	}
	return run, err
}

func (r *Runner) configure(req Request, env *environment, spent event.Usage) (c steps.Config, err error) {
	c = steps.Config{WorkDir: req.home.Dir, StateDir: r.absolute(r.StateDir), Environ: env.list, LookupEnv: env.lookup,
		Secrets: env.secrets, Procs: proc.NewSupervisor(r.Hurry), HTTP: r.httpClient(), Recorded: !req.NoRecord, Served: req.Served,
		Settled: req.settled}
	c.Tools = &tools.Host{Ask: req.Confirm, Procs: c.Procs, Environ: env.list, Secrets: env.secrets, StateDir: c.StateDir}
	for _, file := range req.EnvFiles {
		c.Tools.EnvFiles = append(c.Tools.EnvFiles, r.absolute(req.home.path(file)))
	}
	if c.Tools.Allowed, err = tools.ParsePermissions(req.Allow); err != nil {
		return c, err
	}
	if req.Record != "" && req.mocked() {
		return c, errors.New("--record keeps a real model's replies, so it cannot go with --mock or --replies")
	}
	if req.Replies != "" {
		if c.Replies, err = llm.LoadReplies(req.home.path(req.Replies)); err != nil {
			return c, err
		}
	}
	if req.Record != "" {
		if c.Recorder, err = llm.NewRecorder(req.home.path(req.Record), spent != event.Usage{}, env.secrets.Masked); err != nil {
			return c, err
		}
	}
	c.Models, err = llm.New(&r.models, llm.Options{Getenv: env.get, Model: req.Model, Mock: req.Mock, Replies: c.Replies,
		Prices: req.Prices, MaxCost: req.MaxCost, MaxTokens: req.MaxTokens, Spent: spent})
	return c, err
}
