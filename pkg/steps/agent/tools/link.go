package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// closeGrace is how long a server has to leave by itself.
const closeGrace = time.Second

// link is one session with a server.
type link struct {
	*target
	session *mcp.ClientSession
	process *process           // nil for a server at a URL
	cancel  context.CancelFunc // ends the connection and the process

	lost    atomic.Bool            // the connection has ended, or the server no longer knows the session
	version atomic.Pointer[string] // of the protocol, once it is agreed
	waiting sync.Map               // of a request's jsonrpc.ID to its *exchange
}

// connect opens the session, which lasts as long as ctx.
func (l *link) connect(ctx context.Context, h *Host) (err error) {
	// No capabilities: a server gets to list no folders and to ask no model.
	client := mcp.NewClient(&mcp.Implementation{Name: "braidrun", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	over := func(transport mcp.Transport) (*mcp.ClientSession, error) {
		return client.Connect(ctx, tappedTransport{transport, l}, nil)
	}
	if l.url == nil {
		var transport mcp.Transport
		l.process, transport = startProcess(ctx, h, l.command)
		l.session, err = over(transport)
		return err
	}
	web := &http.Client{Transport: l}
	if l.kind != "sse" {
		l.session, err = over(&mcp.StreamableClientTransport{Endpoint: l.url.String(), HTTPClient: web, MaxRetries: -1, DisableStandaloneSSE: true})
	}
	if l.kind == "sse" || l.kind == "" && err != nil {
		var older error
		l.session, older = over(&mcp.SSEClientTransport{Endpoint: l.url.String(), HTTPClient: web})
		if older == nil {
			return nil
		}
		err = cmp.Or(err, older)
	}
	return err
}

func (l *link) close() {
	if l.process != nil {
		l.process.stop(l.cancel)
	}
	if l.session != nil {
		// Close waits for the calls in flight, and for a server at a URL to take its leave.
		timer := time.AfterFunc(closeGrace, l.cancel)
		_ = l.session.Close() // the work is done; how the server leaves changes nothing
		timer.Stop()
	}
	l.cancel()
}

// RoundTrip adds the server's headers, and keeps them and the calls from going anywhere else.
func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, l.url) {
		return nil, fmt.Errorf("the server points to another address, %s; put that in url if you trust it", request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, values := range l.headers {
		request.Header[name] = values
	}
	if version := l.version.Load(); version != nil { // the SDK cannot tell a tapped connection
		request.Header.Set("Mcp-Protocol-Version", *version)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The protocol says 404 for a session that is gone. Its reference server, and many like it, say 400.
	gone := response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest
	if x := exchangeOf(request.Context()); gone && x != nil && request.Header.Get("Mcp-Session-Id") != "" {
		x.sent.Store(false)
		l.lost.Store(true)
	}
	return response, nil
}

// exchange learns what the SDK does not tell of the requests under one context.
type exchange struct {
	sent atomic.Bool // the server may have acted on a request

	mu sync.Mutex
	// results are as the server wrote them. The SDK's own have their numbers rounded and their keys out of order.
	results []json.RawMessage
}

type exchangeKey struct{}

func watch(ctx context.Context) (context.Context, *exchange) {
	x := &exchange{}
	return context.WithValue(ctx, exchangeKey{}, x), x
}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// find returns what each result has at a gjson path.
func (x *exchange) find(path string) (found []gjson.Result) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, result := range x.results {
		if value := gjson.GetBytes(result, path); value.Type != gjson.Null {
			found = append(found, value)
		}
	}
	return found
}

type tappedTransport struct {
	mcp.Transport
	link *link
}

func (t tappedTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	return tap{conn, t.link}, err
}

// tap is a connection that fills in each request's exchange.
type tap struct {
	mcp.Connection
	link *link
}

func (t tap) Write(ctx context.Context, message jsonrpc.Message) error {
	request, ok := message.(*jsonrpc.Request)
	if x := exchangeOf(ctx); ok && x != nil && request.IsCall() {
		x.sent.Store(true)
		t.link.waiting.Store(request.ID, x)
	}
	return t.Connection.Write(ctx, message)
}

func (t tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return message, err
	}
	if waiting, found := t.link.waiting.LoadAndDelete(response.ID); found {
		x := waiting.(*exchange)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.results = append(x.results, response.Result)
	} else if version := gjson.GetBytes(response.Result, "protocolVersion").Str; version != "" {
		t.link.version.Store(&version)
	}
	return message, err
}
