package temporal

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/steps/script/remote"
)

// Options say what a worker serves.
type Options struct {
	Address string
	Label   string
	Jobs    int // attempts at once
	Worker  *remote.Worker
	// Ready is called once the worker takes attempts, and Draining once it takes no more.
	Ready, Draining func()
	// Ended is told of each attempt that the worker is done with. err is nil if a result was sent.
	Ended func(id string, took time.Duration, err error)
}

// server is a worker's side of a connection.
type server struct {
	Options
	client client.Client
}

// Serve runs attempts until ctx ends, and then finishes those that it has. Closing the worker's
// Hurry stops them, and reports them as interrupted.
func Serve(ctx context.Context, o Options) error {
	c, err := connect(o.Address, o.Worker.Environ, o.Worker.Name)
	if err != nil {
		return err
	}
	defer c.Close()
	s := &server{o, c}
	broken := make(chan error, 1)
	w := worker.New(c, o.Label, worker.Options{DisableWorkflowWorker: true, WorkerStopTimeout: noTimeLimit,
		MaxConcurrentActivityExecutionSize: o.Jobs, MaxConcurrentActivityTaskPollers: min(o.Jobs, 4),
		OnFatalError: func(err error) { broken <- err }})
	w.RegisterActivityWithOptions(s.attempt, activity.RegisterOptions{Name: activityType})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	o.Ready()
	select {
	case <-ctx.Done():
		o.Draining()
		return nil
	case err := <-broken:
		return fmt.Errorf("the Temporal server: %w", err)
	}
}

// attempt is the activity. It sends its heartbeats and its result itself: the SDK would cancel the
// script at the first heartbeat that fails, and drop a result that it cannot send within seconds.
func (s *server) attempt(sdk context.Context, m remote.Message) (*remote.Message, error) {
	info, began := activity.GetInfo(sdk), time.Now()
	// alive ends only when the worker is told to stop at once.
	alive, kill := context.WithCancelCause(context.Background())
	defer kill(nil)
	go func() {
		select {
		case <-s.Worker.Hurry:
			kill(temporal.NewApplicationError("interrupted: the worker "+s.Worker.Name+" was stopped, and the script may have done part of its work", stoppedFailure))
		case <-alive.Done():
		}
	}()
	answer, failure := s.run(alive, info, m)
	if !isNotFound(failure) { // else the server has given up on this worker, and wants no answer
		failure = cmp.Or(s.report(alive, info, answer, failure), failure)
	}
	s.Ended(info.ActivityID, time.Since(began), failure)
	return nil, activity.ErrResultPending
}

func (s *server) run(alive context.Context, info activity.Info, m remote.Message) (*remote.Message, error) {
	work, err := s.Worker.Accept(m, int(info.Attempt))
	if err != nil {
		return nil, refusal(err)
	}
	ctx, stop := context.WithCancelCause(alive)
	defer stop(nil)
	beat := func() error {
		return throughOutages(ctx, func(error) {}, func() error { return s.client.RecordActivityHeartbeat(ctx, info.TaskToken, work.Status()) })
	}
	// The script starts only once the server has a first heartbeat. So an attempt that times out with
	// none has not run, and the caller can safely send it again.
	if err := beat(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	go func() {
		for backoff.Sleep(ctx, min(heartbeatPause, info.HeartbeatTimeout/4)) == nil {
			if err := beat(); temporal.IsCanceledError(err) || isNotFound(err) {
				stop(err)
			}
		}
	}()
	answer, err := work.Run(ctx)
	switch {
	case err == nil:
		return &answer, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, refusal(err)
}

func refusal(err error) error {
	return temporal.NewNonRetryableApplicationError(err.Error(), refusedFailure, nil)
}

// report sends how an attempt ended, and waits out an outage unless the worker must stop at once.
func (s *server) report(alive context.Context, info activity.Info, answer *remote.Message, failure error) error {
	return throughOutages(alive, func(error) {}, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), rpcTimeout)
		defer cancel()
		return s.client.CompleteActivity(ctx, info.TaskToken, answer, failure)
	})
}
