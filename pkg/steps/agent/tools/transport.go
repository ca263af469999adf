package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

// closeGrace is how long a server has to leave by itself.
const closeGrace = time.Second

// target is a server's settings, with their templates expanded.
type target struct {
	command proc.Command
	url     *url.URL
	kind    string // with url: http, sse, or "" to try both
	headers http.Header
}

func renderServer(h *Host, setup *Setup, config *workflow.MCPServer) (_ *target, err error) {
	render := func(t workflow.Template) string {
		text, failure := setup.Render(t)
		err = cmp.Or(err, failure)
		return text
	}
	t := &target{kind: strings.ToLower(config.Type.Text), headers: http.Header{}}
	if config.URL.Blank() {
		t.command = proc.Command{Path: render(config.Command), Dir: within(setup.WorkDir, render(config.Cwd)), Env: h.MinimalEnviron()}
		t.command.Path = proc.Locate(t.command.Dir, t.command.Path)
		for _, arg := range config.Args {
			t.command.Args = append(t.command.Args, render(arg))
		}
		for _, entry := range config.Env {
			t.command.Env = proc.Setenv(t.command.Env, entry.Key.Text, render(entry.Value))
		}
		return t, err
	}
	for _, entry := range config.Headers {
		t.headers.Set(entry.Key.Text, render(entry.Value))
	}
	t.url, _ = url.Parse(render(config.URL))
	if err == nil && (t.url == nil || t.url.Scheme != "http" && t.url.Scheme != "https") {
		err = errors.New("url must start with http:// or https://")
	}
	if err == nil {
		err = h.Outbound.Request(http.MethodPost, t.url) // every message of the protocol is one
	}
	switch t.kind {
	case "", "sse":
	case "http", "https", "streamlined", "streamable", "streamable-http", "streamable_http":
		t.kind = "http"
	default:
		err = fmt.Errorf("the type %q is not supported with url; use http or sse", config.Type.Text)
	}
	return t, err
}

func (s *server) connect(ctx context.Context, h *Host, t *target) (err error) {
	// No capabilities: a server gets to list no folders and to ask no model.
	client := mcp.NewClient(&mcp.Implementation{Name: "braidrun", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if t.url == nil {
		var transport mcp.Transport
		s.process, transport = startProcess(ctx, h, t.command)
		s.session, err = client.Connect(ctx, transport, nil)
		return err
	}
	web := &http.Client{Transport: t}
	if t.kind != "sse" {
		s.session, err = client.Connect(ctx, &mcp.StreamableClientTransport{
			Endpoint: t.url.String(), HTTPClient: web, MaxRetries: -1, DisableStandaloneSSE: true}, nil)
	}
	if t.kind == "sse" || t.kind == "" && err != nil {
		var older error
		s.session, older = client.Connect(ctx, &mcp.SSEClientTransport{Endpoint: t.url.String(), HTTPClient: web}, nil)
		if older == nil {
			return nil
		}
		err = cmp.Or(err, older)
	}
	return err
}

// RoundTrip adds the server's headers, and keeps them and the calls from going anywhere else.
func (t *target) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, t.url) {
		return nil, fmt.Errorf("the server points to another address, %s; put that in url if you trust it", request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, values := range t.headers {
		request.Header[name] = values
	}
	return http.DefaultTransport.RoundTrip(request)
}

// process is a server that talks on its standard streams.
type process struct {
	stdin  io.Closer
	ended  chan struct{}
	err    error          // set once ended
	stderr proc.LastWords // read once ended
}

func startProcess(ctx context.Context, h *Host, cmd proc.Command) (*process, mcp.Transport) {
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	p := &process{stdin: toServer, ended: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = requests, replies, &p.stderr
	go func() {
		defer close(p.ended)
		defer requests.Close()
		defer replies.Close()
		// Closing the pipe frees a write that no one is left to read.
		defer context.AfterFunc(ctx, func() { _ = replies.Close() })()
		_, p.err = h.Procs.Run(ctx, cmd)
	}()
	return p, &mcp.IOTransport{Reader: fromServer, Writer: toServer}
}

// stop ends the server's input, as the protocol asks, and then the server.
func (p *process) stop(cancel func()) {
	_ = p.stdin.Close()
	timer := time.AfterFunc(closeGrace, cancel)
	<-p.ended
	timer.Stop()
}

// explain prefers the way that a stopped process ended to what that did to the connection.
func (p *process) explain(err error) error {
	if p.err != nil && !errors.Is(p.err, context.Canceled) && !errors.Is(p.err, io.ErrClosedPipe) {
		err = p.err
	}
	return p.stderr.Explain(err)
}
