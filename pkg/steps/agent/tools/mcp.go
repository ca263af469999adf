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
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// source is a server, with those of its tools that an agent gets.
type source struct {
	*server
	config  *workflow.MCPServer
	offered []gjson.Result
}

// addServers starts the servers side by side, and adds their tools in file order.
func (s *Set) addServers(ctx context.Context, h *Host, setup *Setup) error {
	var sources []*source
	for _, entry := range setup.Servers {
		config := entry.Value
		if config == nil || !config.Enabled {
			continue
		}
		target, err := renderServer(h, setup, config)
		srv := &server{name: entry.Key.Text, host: h, target: target, turn: make(chan struct{}, 1),
			timeout: time.Duration(min(cmp.Or(config.Timeout, 30000), 1<<40)) * time.Millisecond}
		if err == nil && config.Shared {
			srv, err = h.share(srv)
		}
		if err != nil {
			return fmt.Errorf("MCP server %s: %w", entry.Key.Text, err)
		}
		if !config.Shared {
			s.servers = append(s.servers, srv)
		}
		sources = append(sources, &source{server: srv, config: config})
	}
	var group errgroup.Group
	for _, from := range sources {
		group.Go(func() error { return from.choose(ctx, setup) })
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.addServerTools(setup, sources)
	return nil
}

// choose connects, and picks the tools that the file lists, or all.
func (s *source) choose(ctx context.Context, setup *Setup) error {
	if _, err := s.open(ctx, setup); err != nil {
		return err
	}
	var names []string
	for _, tool := range s.tools {
		name := tool.Get("name").Str
		names = append(names, name)
		if s.config.Tools == nil || slices.Contains(s.config.Tools, name) {
			s.offered = append(s.offered, tool)
		}
	}
	for _, wanted := range s.config.Tools {
		if !slices.Contains(names, wanted) {
			return fmt.Errorf("the MCP server %s has no tool %q; it has %s", s.name, wanted, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return nil
}

// addServerTools names each tool as its server does. Where a name is offered twice, each server's
// tool gets the server's name in front, so that neither hides the other.
func (s *Set) addServerTools(setup *Setup, sources []*source) {
	offers := map[string]int{readMore: 1}
	taken := map[string]bool{readMore: true}
	for _, tool := range s.Tools {
		offers[tool.Name], taken[tool.Name] = 1, true
	}
	for _, from := range sources {
		for _, tool := range from.offered {
			offers[safeName(tool.Get("name").Str)]++
		}
	}
	for _, from := range sources {
		for _, tool := range from.offered {
			own := tool.Get("name").Str
			base := safeName(own)
			if offers[base] > 1 {
				base = safeName(from.name + "_" + own)
			}
			name := base
			for n := 2; taken[name] || name != safeName(own) && offers[name] > 0; n++ {
				name = base + "_" + strconv.Itoa(n)
			}
			taken[name] = true
			schema := objectSchema(tool.Get("inputSchema"))
			s.Tools = append(s.Tools, Tool{Name: name, Description: tool.Get("description").Str, Schema: schema, Run: from.caller(setup, own, schema)})
		}
		if text := strings.TrimSpace(from.instructions); text != "" {
			s.Prompt = strings.TrimSpace(fmt.Sprintf("%s\n\nThe tool server %s says of its use:\n%s", s.Prompt, from.name, text))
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
func objectSchema(schema gjson.Result) json.RawMessage {
	members := []string{`"type":"object"`}
	if !schema.Get("properties").IsObject() {
		members = append(members, `"properties":{}`)
	}
	for key, value := range schema.ForEach {
		if key.Str != "" && key.Str != "$schema" && key.Str != "type" && (value.Type != gjson.Null || key.Str == "default") {
			members = append(members, key.Raw+":"+jsontext.Compact(value.Raw))
		}
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

func (s *server) caller(setup *Setup, tool string, schema json.RawMessage) func(context.Context, string) (string, error) {
	return func(ctx context.Context, arguments string) (string, error) {
		arguments = fitArguments(schema, arguments)
		if _, err := decodeObject(arguments); err != nil {
			return "", err
		}
		result, structured, err := s.call(ctx, setup, tool, arguments)
		if err != nil {
			return "", errors.New(s.masked(err.Error()))
		}
		text := s.masked(resultText(ctx, result, structured))
		if result.IsError {
			return "", errors.New(text)
		}
		return text, nil
	}
}

// masked keeps from the model a secret that the server was given and repeats, as errors often do.
func (s *server) masked(text string) string {
	if s.host.Secrets == nil {
		return text
	}
	return s.host.Secrets.Masked(text)
}

// imageText shows an image of a result, or says why it is left out.
func imageText(ctx context.Context, name string, data []byte) string {
	text, err := show(ctx, name, data)
	if err != nil {
		return fmt.Sprintf("[%s is left out: %v]", name, err)
	}
	return text
}

func resultText(ctx context.Context, result *mcp.CallToolResult, structured []gjson.Result) string {
	var parts []string
	for i, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", c.Name, c.URI))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, imageText(ctx, r.URI, r.Blob))
			} else if r != nil {
				parts = append(parts, r.Text)
			}
		case *mcp.ImageContent:
			parts = append(parts, imageText(ctx, "part "+strconv.Itoa(i+1), c.Data))
		default:
			parts = append(parts, "[a sound is left out: only text and images can be shown]")
		}
	}
	// A server should repeat structured content as text, but some give only a summary there.
	if len(structured) > 0 && !slices.ContainsFunc(parts, jsontext.IsContainer) {
		parts = append(parts, jsontext.Compact(structured[0].Raw))
	}
	return cmp.Or(strings.Join(parts, "\n"), "[no output]")
}
