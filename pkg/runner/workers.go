package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/script/remote"
	"braidrun/pkg/workflow/template"
)

// The environment variables that stand in for --workers and --blobs.
const (
	WorkersVariable = "BRAIDRUN_WORKERS"
	BlobsVariable   = "BRAIDRUN_BLOBS"
)

// DefaultLostAfter is how long a worker may be silent before its attempts count as lost. It is also
// the longest outage of the server that costs no attempt.
const DefaultLostAfter = 30 * time.Second

// Dial connects to the server at an address that workers take their attempts from.
type Dial func(address string, environ []string, hurry <-chan struct{}) (remote.Queue, error)

// queues are the connections that the runs of a process share, by address.
type queues struct {
	mu   sync.Mutex
	open map[string]remote.Queue
}

func (r *Runner) queue(address string, env *environment) (remote.Queue, error) {
	r.queues.mu.Lock()
	defer r.queues.mu.Unlock()
	if queue := r.queues.open[address]; queue != nil {
		return queue, nil
	}
	queue, err := r.Dial(address, env.list, r.Hurry)
	if err != nil {
		return nil, err
	}
	if r.queues.open == nil {
		r.queues.open = map[string]remote.Queue{}
	}
	r.queues.open[address] = queue
	return queue, nil
}

func (q *queues) close() {
	for _, queue := range q.open {
		queue.Close()
	}
}

func hasLabels(p *plan.Plan, done settled) (found bool) {
	p.Walk(func(n *plan.Node) { found = found || n.Step.WorkerLabel() != "" && !done[n] })
	return found
}

// workers returns what sends a run's scripts away, or nil if they all run here. It notes in the
// request what the environment chose, so that a resume looks for its attempts in the same place.
func (r *Runner) workers(req *Request, from origin) (*remote.Caller, error) {
	env := from.env
	address := cmp.Or(req.Workers, env.get(WorkersVariable))
	if address == "" && (req.Blobs != "" || req.LostAfter != 0) {
		return nil, errors.New("--blobs and --lost-after are for workers, so they need --workers")
	}
	if address == "" || r.Dial == nil || !hasLabels(req.Workflow.Plan, from.settled) {
		return nil, nil
	}
	req.Workers = address
	if blobs := cmp.Or(req.Blobs, env.get(BlobsVariable)); blobs != "" {
		req.Blobs = r.absolute(blobs)
	}
	if err := remote.CheckBlobs(req.Blobs); err != nil {
		return nil, err
	}
	queue, err := r.queue(address, env)
	if err != nil {
		return nil, err
	}
	return &remote.Caller{Queue: queue, Blobs: req.Blobs, LostAfter: cmp.Or(req.LostAfter, DefaultLostAfter),
		Secrets: env.secrets, LookupEnv: env.lookup}, nil
}

// spareWorkersSecrets adds to counts the references to each secret that a worker expands, and not this process.
func spareWorkersSecrets(counts map[string]int, p *plan.Plan, names *plan.Names, done settled) {
	p.Walk(func(n *plan.Node) {
		step := n.Step
		if step.WorkerLabel() == "" || n.Plan.Names != names || n.Repeats != nil || done[n] {
			return
		}
		refs := slices.Clone(step.Code.Stdin.Refs())
		for _, text := range n.Uses.Texts {
			if text.Language != "" {
				refs = append(refs, text.Refs()...)
			}
		}
		for _, entry := range slices.Concat(step.Env, step.Code.Env) {
			refs = append(refs, entry.Value.Refs()...)
		}
		for _, ref := range refs {
			if ref.Source == template.Secret {
				counts[ref.Name]++
			}
		}
	})
}

// followAway keeps the attempts that are still with a worker.
func (p *past) followAway(e *event.Event) {
	switch opens, closes := executor.FollowAttempts(e); {
	case opens:
		p.away[e.Path] = e.Name
	case closes:
		delete(p.away, e.Path)
	}
}

// cancelAway stops the attempts that a dead run has left with workers.
func (r *Runner) cancelAway(p *past) error {
	if len(p.away) == 0 {
		return nil
	}
	home := r.revisit(p.saved.Home)
	settings, _ := p.saved.settings(r, home, nil)
	env, err := r.environment(home.paths(settings.EnvFiles))
	if err != nil {
		return err
	}
	queue, err := r.queue(settings.Workers, env)
	for _, id := range p.away {
		if err == nil {
			err = queue.Cancel(id)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot stop the run's scripts on its workers: %w", err)
	}
	return nil
}

// NewWorker returns a worker whose scripts get this process's environment, and what the env files add.
func (r *Runner) NewWorker(name, blobs string, envFiles []string) (*remote.Worker, error) {
	env, err := r.environment(envFiles)
	if err != nil {
		return nil, err
	}
	if blobs = cmp.Or(blobs, env.get(BlobsVariable)); blobs != "" {
		blobs = r.absolute(blobs)
	}
	return &remote.Worker{Name: name, Environ: env.list, Blobs: blobs, NewSecrets: env.findSecrets, LookupEnv: env.lookup, Hurry: r.Hurry},
		remote.CheckBlobs(blobs)
}
