package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/time/rate"

	"braidrun/pkg/steps/script/remote"
)

const (
	// mostWorkers is how many may take an idempotent attempt in turn. A script that kills its machine
	// must not go through them all.
	mostWorkers = 5
	// noTimeLimit is for a setting that Temporal requires. The worker applies the step's own limit.
	noTimeLimit = 365 * 24 * time.Hour
	// stopPatience covers a heartbeat and the time that a script gets between its signal and its kill.
	stopPatience = 15 * time.Second
)

// Queue is a connection to a server. It implements remote.Queue.
type Queue struct {
	client  client.Client
	address string
	hurry   <-chan struct{}
	// looks paces the questions about attempts, which would swamp the server in a wide batch.
	looks  *rate.Limiter
	labels sync.Map // of a label to its *label
	outage notice
}

// Dial connects to a server. Closing hurry, which may be nil, ends every wait for a cancelled attempt.
func Dial(address string, environ []string, hurry <-chan struct{}) (remote.Queue, error) {
	c, err := connect(address, environ, "")
	if err != nil {
		return nil, err
	}
	return &Queue{client: c, address: address, hurry: hurry, looks: rate.NewLimiter(20, 20)}, nil
}

// Close implements remote.Queue.
func (q *Queue) Close() { q.client.Close() }

func (q *Queue) handle(id string) client.ActivityHandle {
	return q.client.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: id})
}

// Run implements remote.Queue. It waits out an outage of any length: to give up would leave it
// unknown whether the script has run.
func (q *Queue) Run(ctx context.Context, t remote.Ticket, attempt remote.Message, w remote.Watcher) (answer remote.Message, err error) {
	noAnswer := func(error) {
		if q.outage.due() {
			w.Warn("the Temporal server at " + q.address + " does not answer; waiting for it")
		}
	}
	if t.Joined && !t.Idempotent {
		_, err := q.look(ctx, t.ID)
		if isNotFound(err) {
			w.Warn("running again, as the Temporal server does not know the earlier attempt: it may have done part of its work")
		}
	}
	err = throughOutages(ctx, noAnswer, func() error { return q.send(ctx, t, attempt) })
	if err == nil {
		stop := q.watch(ctx, t, w)
		err = throughOutages(ctx, noAnswer, func() error { return q.handle(t.ID).Get(ctx, &answer) })
		stop()
	}
	switch {
	case err == nil:
		q.label(t.Label).sawWorker()
		return answer, nil
	case ctx.Err() != nil:
		if err := q.stop(t.ID); err != nil {
			w.Warn(fmt.Sprintf("the script may still be running on its worker: %v", err))
		}
		return answer, context.Cause(ctx)
	}
	return answer, q.explain(ctx, err, t)
}

// send starts the activity, unless one with its id is running or has ended.
func (q *Queue) send(ctx context.Context, t remote.Ticket, attempt remote.Message) error {
	// A script that fails is a result, so Temporal tries again only after a worker is lost.
	retry := &temporal.RetryPolicy{MaximumAttempts: 1}
	if t.Idempotent {
		retry = &temporal.RetryPolicy{MaximumAttempts: mostWorkers, InitialInterval: time.Second / 10}
	}
	_, err := q.client.ExecuteActivity(ctx, client.StartActivityOptions{ID: t.ID, TaskQueue: t.Label,
		StartToCloseTimeout: noTimeLimit, HeartbeatTimeout: t.LostAfter, RetryPolicy: retry,
		ActivityIDConflictPolicy: enums.ACTIVITY_ID_CONFLICT_POLICY_USE_EXISTING,
		ActivityIDReusePolicy:    enums.ACTIVITY_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}, activityType, attempt)
	if _, ended := errors.AsType[*serviceerror.ActivityExecutionAlreadyStarted](err); ended {
		return nil
	}
	return err
}

// explain turns the way that an activity failed into the step's error.
func (q *Queue) explain(ctx context.Context, err error, t remote.Ticket) error {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(failure.Message())
	}
	switch {
	case temporal.IsCanceledError(err), temporal.IsTerminatedError(err):
		return remote.ErrCancelled
	case isNotFound(err):
		return errors.New("interrupted: the Temporal server no longer knows the attempt, so it is not known whether the script ran")
	case !temporal.IsTimeoutError(err):
		return fmt.Errorf("the Temporal server: %w", err)
	}
	var last look
	err = throughOutages(ctx, func(error) {}, func() (err error) {
		last, err = q.look(ctx, t.ID)
		return err
	})
	if err == nil && last.status == nil { // a worker reports to the server before it starts a script
		return remote.ErrNeverStarted
	}
	return fmt.Errorf("interrupted: the worker %s was not heard from for %s, and the script may have done part of its work", last.worker, t.LostAfter)
}

// Cancel implements remote.Queue.
func (q *Queue) Cancel(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), rpcTimeout)
	defer cancel()
	err := q.handle(id).Cancel(ctx, client.CancelActivityOptions{})
	if _, over := errors.AsType[*serviceerror.FailedPrecondition](err); over || isNotFound(err) {
		return nil
	}
	return err
}

// stop cancels an attempt and waits for its script to end, so that clean-up steps do not overlap it.
func (q *Queue) stop(id string) error {
	if err := q.Cancel(id); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	go func() {
		select {
		case <-q.hurry:
			cancel()
		case <-ctx.Done():
		}
	}()
	_ = q.handle(id).Get(ctx, nil) // it does not matter how it ended
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("the worker has not confirmed that it stopped")
	}
	return nil
}
