package tools

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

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
		dir := setup.WorkDir
		if config.Shared { // steps may each have a folder of their own
			dir = h.WorkDir
		}
		t.command = proc.Command{Path: render(config.Command), Dir: within(dir, render(config.Cwd)), Env: h.MinimalEnviron()}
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
