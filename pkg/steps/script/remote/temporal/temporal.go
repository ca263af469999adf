// Package temporal carries attempts to workers as standalone activities on a Temporal server.
//
// Begin at Dial for the caller's side, and at Serve for the worker's. The queues, the leases and the
// handing over of a lost worker's attempt are all Temporal's.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"braidrun/pkg/internal/backoff"
)

const (
	activityType = "braidrun-script"
	// The types of the failures that a worker reports.
	refusedFailure = "refused" // the attempt cannot run there, or its result cannot be sent
	stoppedFailure = "stopped" // the worker was told to stop at once

	rpcTimeout = 5 * time.Second
	// heartbeatPause is also how long a worker may take to learn that its attempt is cancelled.
	heartbeatPause = time.Second
)

// environment lets Temporal read its settings from the run's environment, env files included.
type environment []string

func (e environment) Environ() []string { return e }

func (e environment) LookupEnv(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// connect takes the namespace, TLS and the API key from Temporal's own settings.
func connect(address string, environ []string, identity string) (client.Client, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: environment(environ)})
	if err != nil {
		return nil, fmt.Errorf("Temporal's settings: %w", err) //nolint:staticcheck // it is a name
	}
	options.HostPort, options.Identity = address, identity
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	options.WorkerHeartbeatInterval = -1 // reports on the worker itself, which nothing here reads
	ctx, cancel := context.WithTimeout(context.Background(), 2*rpcTimeout)
	defer cancel()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("--workers %s: no Temporal server answers there: %w", address, err)
	}
	// A look for an attempt that cannot exist tries the namespace, the rights and the server's version.
	_, err = c.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: "braidrun-probe"}).Describe(ctx, client.DescribeActivityOptions{})
	if err != nil && !isNotFound(err) {
		c.Close()
		return nil, fmt.Errorf("--workers %s: %w; check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY, and that the server takes standalone activities", address, err)
	}
	return c, nil
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// isOutage reports an error that says nothing about the attempt, only that the server did not answer.
func isOutage(err error) bool {
	if errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	answer, ok := errors.AsType[interface {
		error
		Status() *status.Status
	}](err)
	return ok && slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted,
		codes.Canceled, codes.Internal}, answer.Status().Code())
}

// throughOutages repeats a call until the server answers it or ctx ends. noAnswer hears of each failure.
func throughOutages(ctx context.Context, noAnswer func(error), call func() error) error {
	for {
		err := call()
		if ctx.Err() != nil || !isOutage(err) {
			return err
		}
		noAnswer(err)
		if err := backoff.Sleep(ctx, time.Second/2); err != nil {
			return err
		}
	}
}
