package temporal

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/steps/script/remote"
)

const (
	firstLook = 300 * time.Millisecond
	// queuePatience is how long an attempt is queued before braidrun asks whether its label has a worker.
	queuePatience = 2 * time.Second
	// workerMemory is how long a label counts as served after one of its workers was seen at work.
	workerMemory = 10 * time.Second
	noticePause  = time.Minute
)

// look is what the server says of an attempt.
type look struct {
	running bool
	worker  string
	status  *remote.Status // nil until a worker has reported
}

func (q *Queue) look(ctx context.Context, id string) (look, error) {
	d, err := q.handle(id).Describe(ctx, client.DescribeActivityOptions{IncludeHeartbeatDetails: true})
	if err != nil {
		return look{}, err
	}
	l := look{running: d.RunState != enums.PENDING_ACTIVITY_STATE_SCHEDULED, worker: d.LastWorkerIdentity}
	if d.HasHeartbeatDetails() {
		err = d.GetHeartbeatDetails(&l.status)
	}
	return l, err
}

// watch tells w how an attempt is doing, until stop is called. It only informs, so it drops errors.
func (q *Queue) watch(ctx context.Context, t remote.Ticket, w remote.Watcher) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		sent := time.Now()
		for pause := firstLook; backoff.Sleep(ctx, pause) == nil && q.looks.Wait(ctx) == nil; pause = heartbeatPause {
			switch l, err := q.look(ctx, t.ID); {
			case err != nil:
			case l.running:
				q.label(t.Label).sawWorker()
				if l.status != nil {
					w.Running(*l.status)
				}
			case time.Since(sent) > queuePatience:
				q.checkLabel(ctx, t.Label, w)
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// checkLabel warns if no worker seems to serve a label.
func (q *Queue) checkLabel(ctx context.Context, name string, w remote.Watcher) {
	l := q.label(name)
	if time.Since(time.Unix(0, l.seen.Load())) < workerMemory || !l.unserved.due() {
		return
	}
	queue, err := q.client.DescribeTaskQueue(ctx, name, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return
	}
	start := fmt.Sprintf("braidrun worker --workers %s --label %s", q.address, name)
	if len(queue.GetPollers()) == 0 {
		w.Warn(fmt.Sprintf("no worker has the label %s, so the step waits; start one with `%s`", name, start))
		return
	}
	// The server lists a worker for some minutes after it has gone.
	w.Warn(fmt.Sprintf("no worker with the label %s has taken the step: they are busy or gone; start one with `%s`", name, start))
}

// label is what is known of the workers of one label.
type label struct {
	seen     atomic.Int64 // when one was last seen at work, in Unix nanoseconds
	unserved notice
}

func (q *Queue) label(name string) *label {
	l, _ := q.labels.LoadOrStore(name, &label{})
	return l.(*label)
}

func (l *label) sawWorker() { l.seen.Store(time.Now().UnixNano()) }

// notice keeps the many attempts of a batch from all giving the same warning.
type notice struct {
	mu   sync.Mutex
	last time.Time
}

func (n *notice) due() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.last) < noticePause {
		return false
	}
	n.last = time.Now()
	return true
}
