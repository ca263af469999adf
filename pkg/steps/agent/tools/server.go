package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// server is an MCP server, which is connected to again if its session is lost.
type server struct {
	name    string
	host    *Host
	target  *target
	timeout time.Duration

	turn chan struct{} // held to read or replace link
	link *link
	// These are from the first session, as a conversation's tools must not change.
	tools        []gjson.Result
	instructions string
}

// open returns a working session.
func (s *server) open(ctx context.Context, setup *Setup) (*link, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	old := s.link
	if old != nil && !old.lost.Load() {
		return old, nil
	}
	if old != nil {
		old.close()
	}
	fresh, err := s.start(ctx)
	if err != nil {
		return nil, fmt.Errorf("the MCP server %s did not start: %w", s.name, err)
	}
	if old != nil {
		setup.Warnf("the session with the MCP server %s was lost, and a new one has begun; what the server kept for the old one is gone", s.name)
	}
	s.link = fresh
	return fresh, nil
}

func (s *server) start(ctx context.Context) (*link, error) {
	// A stream lives on in the context that opened it, so that context can have no deadline. It may
	// also outlive the step.
	life, cancel := context.WithCancel(context.Background())
	l := &link{target: s.target, cancel: cancel}
	ctx, stop := s.limited(ctx)
	defer stop()
	inTime := context.AfterFunc(ctx, cancel)
	err := l.connect(life, s.host)
	if err == nil && s.link == nil {
		err = s.list(life, l.session)
	}
	if !inTime() {
		err = context.Cause(ctx)
	}
	if err == nil {
		return l, nil
	}
	l.close()
	if l.process != nil {
		err = l.process.explain(err)
	}
	return nil, err
}

func (s *server) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within its timeout of %v", s.timeout))
}

func (s *server) list(ctx context.Context, session *mcp.ClientSession) error {
	hello := session.InitializeResult()
	s.instructions, s.tools = hello.Instructions, nil
	if hello.Capabilities == nil || hello.Capabilities.Tools == nil {
		return nil
	}
	ctx, x := watch(ctx)
	for _, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
	}
	for _, page := range x.find("tools") {
		s.tools = append(s.tools, page.Array()...)
	}
	return nil
}

func (s *server) close() {
	if s.link != nil {
		s.link.close()
	}
}

// call runs a tool, and returns its result with the structured content as it was written. A request
// is sent again only if the server is known not to have acted on it.
func (s *server) call(ctx context.Context, setup *Setup, tool, arguments string) (*mcp.CallToolResult, []gjson.Result, error) {
	for attempt := 1; ; attempt++ {
		l, err := s.open(ctx, setup)
		if err != nil {
			return nil, nil, err
		}
		watched, x := watch(ctx)
		result, err := s.callOver(watched, l, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		if err == nil {
			return result, x.find("structuredContent"), nil
		}
		if errors.Is(err, mcp.ErrConnectionClosed) {
			l.lost.Store(true)
		}
		if x.sent.Load() || !l.lost.Load() || attempt == 2 {
			return nil, nil, fmt.Errorf("MCP server %s: %w", s.name, err)
		}
	}
}

func (s *server) callOver(ctx context.Context, l *link, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	ctx, cancel := s.limited(ctx)
	defer cancel()
	// The call cannot be cancelled while it writes to a server that has stopped reading.
	var result *mcp.CallToolResult
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = l.session.CallTool(ctx, params)
		ended <- err
	}()
	select {
	case err := <-ended:
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		return result, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// maxShared bounds the servers that last until the run ends.
const maxShared = 32

// share returns the run's one server with the name and the settings of s, which is s the first time.
func (h *Host) share(s *server) (*server, error) {
	t := s.target
	key := fmt.Sprintf("%q", []any{s.name, s.timeout, t.command.Path, t.command.Args, t.command.Dir, t.command.Env, fmt.Sprint(t.url), t.kind, t.headers})
	h.sharing.Lock()
	defer h.sharing.Unlock()
	if known := h.shared[key]; known != nil {
		return known, nil
	}
	if len(h.shared) == maxShared {
		return nil, fmt.Errorf("a run keeps at most %d shared servers, one for each set of settings; remove shared where they differ from row to row", maxShared)
	}
	if h.shared == nil {
		h.shared = map[string]*server{}
	}
	h.shared[key] = s
	return s, nil
}

// Close stops the shared servers. Call it after the last step, and before Procs is closed.
func (h *Host) Close() {
	for _, s := range h.shared {
		s.close()
	}
	h.shared = nil
}
