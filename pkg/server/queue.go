package server

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/runner"
)

// heldLimit bounds the inputs of all the runs that are going or queued, in bytes.
const heldLimit = 512 << 20

// job is a run in this process, from its acceptance until its record is closed.
type job struct {
	run    *runner.Run
	size   int // of its inputs, in bytes
	sinks  []event.Sink
	draft  *draft // set if it answers a chat
	ctx    context.Context
	cancel context.CancelCauseFunc

	done  chan struct{}
	state event.State // read it only after done
}

func newJob(run *runner.Run, sinks ...event.Sink) *job {
	j := &job{run: run, sinks: sinks, done: make(chan struct{}), state: event.State{Brief: true}}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	return j
}

// queue starts jobs in the order of their arrival, a bounded number at once. A place is reserved
// before the run is recorded, so that a refusal leaves nothing behind.
type queue struct {
	maxRuns, maxWaiting int
	execute             func(*job)

	mu      sync.Mutex
	places  int // reserved, waiting and running
	held    int // bytes
	running int
	waiting []*job
	jobs    map[string]*job
	idle    chan struct{} // set once the queue is closed, and closed once every place is free
}

// claim is how much of the queue a run may have.
type claim int

const (
	ordinary claim = iota
	// stranger is anyone at a public page, who gets half, and so cannot crowd out webhooks and schedules.
	stranger
	// urgent is a decision or a cancellation. Until it runs it exists only in memory, so it never waits.
	urgent
)

// reserve takes a place. It must be given to submit or to release.
func (q *queue) reserve(c claim, size int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	room, bytes := q.maxRuns+q.maxWaiting, heldLimit
	if c == stranger {
		room, bytes = q.maxRuns+q.maxWaiting/2, heldLimit/2
	}
	switch {
	case q.idle != nil:
		return refuse(http.StatusServiceUnavailable, "the server is stopping; try again later")
	case c != urgent && (q.places >= room || q.held+size > bytes):
		return refuse(http.StatusTooManyRequests, "the server has too many runs waiting; try again later")
	}
	q.places++
	q.held += size
	return nil
}

func (q *queue) release(size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held -= size
	q.places--
	if q.places == 0 && q.idle != nil {
		close(q.idle)
	}
}

// submit starts a job or lines it up. It does neither, and returns false, if the queue has been
// closed since the place was reserved.
func (q *queue) submit(j *job, c claim) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.idle != nil {
		return false
	}
	q.jobs[j.run.ID] = j
	if c == urgent || q.running < q.maxRuns {
		q.start(j)
		return true
	}
	q.waiting = append(q.waiting, j)
	j.run.Journal().OnCancel(func() { j.cancel(runner.ErrCancelled) })
	// A job that is cancelled in line ends at once, with its record in order.
	context.AfterFunc(j.ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if i := slices.Index(q.waiting, j); i >= 0 {
			q.waiting = slices.Delete(q.waiting, i, i+1)
			q.start(j)
		}
	})
	return true
}

// start needs the lock.
func (q *queue) start(j *job) {
	q.running++
	go func() {
		q.execute(j)
		q.mu.Lock()
		q.running--
		if len(q.waiting) > 0 && q.running < q.maxRuns {
			next := q.waiting[0]
			q.waiting = slices.Delete(q.waiting, 0, 1)
			q.start(next)
		}
		q.mu.Unlock()
		q.finish(j)
	}()
}

// finish frees a job's place, and wakes those who wait for it.
func (q *queue) finish(j *job) {
	q.mu.Lock()
	if q.jobs[j.run.ID] == j {
		delete(q.jobs, j.run.ID)
	}
	q.mu.Unlock()
	q.release(j.size)
	close(j.done)
}

// find returns the job of a run, or nil.
func (q *queue) find(id string) *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.jobs[id]
}

// close starts nothing more, and hands back the jobs that were waiting. Each must be given to finish.
func (q *queue) close() (running int, left []*job, idle <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	left, q.waiting, q.idle = q.waiting, nil, make(chan struct{})
	if q.places == 0 {
		close(q.idle)
	}
	return q.running, left, q.idle
}

// cancelAll stops the jobs that are left.
func (q *queue) cancelAll(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range q.jobs {
		j.cancel(cause)
	}
}
