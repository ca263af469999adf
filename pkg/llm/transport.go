package llm

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/internal/limit"
)

// Pool is what all the runs of a process share: connections, and one pacer for each provider's
// address. The zero value is ready, and builds nothing until a model is called.
type Pool struct {
	mu        sync.Mutex
	transport *http.Transport
	pacers    map[string]*pacer
}

// maxIdleConns lets a wide batch keep its connections. With the default of 2, nearly every call would open one.
const maxIdleConns = 1024

func (p *Pool) lane(baseURL string) (*http.Transport, *pacer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport == nil {
		p.transport = http.DefaultTransport.(*http.Transport).Clone()
		p.transport.MaxIdleConns, p.transport.MaxIdleConnsPerHost = maxIdleConns, maxIdleConns
		p.pacers = map[string]*pacer{}
	}
	if p.pacers[baseURL] == nil {
		p.pacers[baseURL] = newPacer()
	}
	return p.transport, p.pacers[baseURL]
}

// Close closes the idle connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil {
		p.transport.CloseIdleConnections()
	}
}

// limit.Text is the limit on a reply's text, and maxStream on the stream that carries it.
const (
	maxStream = 4 * limit.Text
)

// exchange is the transport of one attempt. Both SDKs send through it, so that they share one
// reading of errors and one idle deadline, and so that neither ever sees a redirect to follow.
type exchange struct {
	next     http.RoundTripper
	idle     time.Duration
	watchdog *time.Timer // cancels the attempt
	streams  bool

	body io.ReadCloser
	read int64
}

func watch(ctx context.Context, next http.RoundTripper, idle time.Duration) (context.Context, *exchange, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	x := &exchange{next: next, idle: idle}
	x.watchdog = time.AfterFunc(idle, func() {
		cancel(&failure{remedy: tryAgain, text: fmt.Sprintf("nothing came for %s (%s sets this limit)", idle, IdleVar)})
	})
	return ctx, x, func() {
		x.watchdog.Stop()
		cancel(nil)
	}
}

func (x *exchange) client() *http.Client { return &http.Client{Transport: x} }

func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := x.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	kind := res.Header.Get("Content-Type")
	notStream := x.streams && (strings.HasPrefix(kind, "application/json") || strings.HasPrefix(kind, "text/html"))
	if res.StatusCode < 300 && !notStream {
		x.body, res.Body = res.Body, x
		return res, nil
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the status is the news; the body only adds to it
	f := classify(res.StatusCode, res.Header, string(body))
	switch {
	case res.StatusCode < 300 && f.remedy == tryAgain:
		f.remedy, f.text = giveUp, "the answer is not an event stream; check the base URL: "+f.text
	case res.StatusCode/100 == 3:
		f.remedy, f.text = giveUp, fmt.Sprintf("a redirect to %s, which is never followed; if it is right, make it the base URL", res.Header.Get("Location"))
	}
	return nil, f
}

func (x *exchange) Read(p []byte) (int, error) {
	x.watchdog.Reset(x.idle)
	n, err := x.body.Read(p)
	x.read += int64(n)
	if x.read > maxStream {
		return 0, tooLong()
	}
	return n, err
}

func tooLong() *failure {
	return &failure{text: "the reply is larger than the limit of " + limit.TextInWords}
}

// Close reads what follows the stream's end marker, or the connection could not be used again.
func (x *exchange) Close() error {
	x.watchdog.Reset(250 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, x.body, 4<<10) // at worst the connection is lost
	x.watchdog.Stop()
	return x.body.Close()
}
