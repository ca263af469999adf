package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/secret"
)

// server is a connection to an MCP server.
type server struct {
	name    string
	timeout time.Duration
	session *mcp.ClientSession
	tools   []*mcp.Tool
	secrets *secret.Set        // nil if there are none
	process *process           // nil for a server at a URL
	cancel  context.CancelFunc // ends the connection and the process
}

// addServers starts the servers side by side, and adds their tools in file order.
func (s *Set) addServers(ctx context.Context, h *Host, setup *Setup) error {
	var starts []func() error
	for _, entry := range setup.Servers {
		if entry.Value == nil || !entry.Value.Enabled {
			continue
		}
		srv := &server{name: entry.Key.Text, secrets: h.Secrets, timeout: time.Duration(min(cmp.Or(entry.Value.Timeout, 30000), 1<<40)) * time.Millisecond}
		target, err := renderServer(h, setup, entry.Value)
		if err != nil {
			return fmt.Errorf("MCP server %s: %w", srv.name, err)
		}
		life, cancel := context.WithCancel(ctx)
		srv.cancel, s.servers = cancel, append(s.servers, srv)
		starts = append(starts, func() error { return srv.start(life, h, target) })
	}
	var group errgroup.Group
	for _, start := range starts {
		group.Go(start)
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.addServerTools()
	return nil
}

func (s *server) start(ctx context.Context, h *Host, target *target) error {
	// A stream lives on in the context that opened it, so that context can have no deadline.
	timer := time.AfterFunc(s.timeout, s.cancel)
	err := s.connect(ctx, h, target)
	if err == nil && s.session.InitializeResult().Capabilities != nil && s.session.InitializeResult().Capabilities.Tools != nil {
		var tool *mcp.Tool
		for tool, err = range s.session.Tools(ctx, nil) {
			s.tools = append(s.tools, tool)
		}
	}
	if !timer.Stop() {
		err = fmt.Errorf("no answer within its timeout of %v", s.timeout)
	}
	if err == nil {
		return nil
	}
	if s.process != nil {
		s.close()
		err = s.process.explain(err)
	}
	return fmt.Errorf("the MCP server %s did not start: %w", s.name, err)
}

func (s *server) close() {
	if s.process != nil {
		s.process.stop(s.cancel)
	}
	if s.session != nil {
		// Close waits for the calls in flight, and for a server at a URL to take its leave.
		timer := time.AfterFunc(closeGrace, s.cancel)
		_ = s.session.Close() // the work is done; how the server leaves changes nothing
		timer.Stop()
	}
	s.cancel()
}

// addServerTools names each tool as its server does. Where a name is offered twice, each server's
// tool gets the server's name in front, so that neither hides the other.
func (s *Set) addServerTools() {
	offers := map[string]int{readMore: 1}
	taken := map[string]bool{readMore: true}
	for _, tool := range s.Tools {
		offers[tool.Name], taken[tool.Name] = 1, true
	}
	for _, srv := range s.servers {
		for _, tool := range srv.tools {
			offers[safeName(tool.Name)]++
		}
	}
	for _, srv := range s.servers {
		for _, tool := range srv.tools {
			base := safeName(tool.Name)
			if offers[base] > 1 {
				base = safeName(srv.name + "_" + tool.Name)
			}
			name := base
			for n := 2; taken[name] || name != safeName(tool.Name) && offers[name] > 0; n++ {
				name = base + "_" + strconv.Itoa(n)
			}
			taken[name] = true
			s.Tools = append(s.Tools, Tool{name, tool.Description, objectSchema(tool.InputSchema), srv.caller(tool.Name)})
		}
		if text := strings.TrimSpace(srv.session.InitializeResult().Instructions); text != "" {
			s.Prompt = strings.TrimSpace(fmt.Sprintf("%s\n\nThe tool server %s says of its use:\n%s", s.Prompt, srv.name, text))
		}
	}
}

// safeName makes a name that every provider takes, with room left for a number.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return name[:min(len(name), 60)]
}

// objectSchema fills in what servers leave out of a schema and providers insist on.
func objectSchema(schema any) json.RawMessage {
	members, ok := schema.(map[string]any)
	if !ok {
		members = map[string]any{}
	}
	delete(members, "$schema")
	members["type"] = "object"
	if members["properties"] == nil {
		members["properties"] = struct{}{}
	}
	return must(json.Marshal(members))
}

func (s *server) caller(tool string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, arguments string) (string, error) {
		if _, err := decodeObject(arguments); err != nil {
			return "", err
		}
		arguments = strings.TrimSpace(arguments)
		if arguments == "" || arguments == "null" {
			arguments = "{}"
		}
		ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within its timeout of %v", s.timeout))
		defer cancel()
		// The call cannot be cancelled while it writes to a server that has stopped reading.
		var result *mcp.CallToolResult
		ended := make(chan error, 1)
		go func() {
			var err error
			result, err = s.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
			ended <- err
		}()
		var err error
		select {
		case err = <-ended:
		case <-ctx.Done():
			err = ctx.Err()
		}
		switch {
		case err != nil:
			return "", errors.New(s.masked(fmt.Sprintf("MCP server %s: %v", s.name, cmp.Or(context.Cause(ctx), err))))
		case result.IsError:
			return "", errors.New(s.masked(resultText(result)))
		}
		return s.masked(resultText(result)), nil
	}
}

// masked keeps from the model a secret that the server was given and repeats, as errors often do.
func (s *server) masked(text string) string {
	if s.secrets == nil {
		return text
	}
	return s.secrets.Masked(text)
}

func resultText(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", c.Name, c.URI))
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				parts = append(parts, cmp.Or(c.Resource.Text, fmt.Sprintf("[%s is left out: it is not text]", c.Resource.URI)))
			}
		default:
			parts = append(parts, "[an image or a sound is left out: only text can be shown]")
		}
	}
	// A server should repeat structured content as text, but some give only a summary there.
	if result.StructuredContent != nil && !slices.ContainsFunc(parts, jsontext.IsContainer) {
		parts = append(parts, must(jsontext.Marshal(result.StructuredContent)))
	}
	return cmp.Or(strings.Join(parts, "\n"), "[no output]")
}
