//go:build unix

package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"braidrun/pkg/internal/secret"
	"braidrun/pkg/workflow"
)

func TestMain(m *testing.M) {
	if os.Getenv("TOOLS_TEST_ROLE") == "server" {
		_ = testServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	goleak.VerifyTestMain(m)
}

func testServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{Instructions: "Be brief.", PageSize: 2})
	type args struct {
		Text string `json:"text,omitempty"`
	}
	add := func(name string, run func(context.Context, string) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, a args) (*mcp.CallToolResult, any, error) {
			text, err := run(ctx, a.Text)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	add("env.get", func(_ context.Context, name string) (string, error) { return "=" + os.Getenv(name), nil })
	add("exit", func(context.Context, string) (string, error) { os.Exit(1); return "", nil })
	add("fail", func(context.Context, string) (string, error) { return "", errors.New("no luck") })
	add("hang", func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	add("pid", func(context.Context, string) (string, error) { return strconv.Itoa(os.Getpid()), nil })
	return server
}

func (b *bench) server(name string, config workflow.MCPServer, command ...string) {
	config.Enabled = true
	if len(command) > 0 {
		config.Command = text(command[0])
		for _, arg := range command[1:] {
			config.Args = append(config.Args, text(arg))
		}
		config.Env = workflow.Map[workflow.Template]{entry("TOOLS_TEST_ROLE", "server"), entry("WHO", name), entry("GORACE", "atexit_sleep_ms=0")}
	}
	b.setup.Servers = append(b.setup.Servers, workflow.Entry[*workflow.MCPServer]{Key: workflow.Name{Text: name}, Value: &config})
}

func entry(key, value string) workflow.Entry[workflow.Template] {
	return workflow.Entry[workflow.Template]{Key: workflow.Name{Text: key}, Value: text(value)}
}

func (b *bench) expectGone(pid string) {
	b.Helper()
	if n, err := strconv.Atoi(strings.TrimSpace(pid)); err != nil || syscall.Kill(n, 0) == nil {
		b.Errorf("the process %q is still there", pid)
	}
}

func TestStdioServers(t *testing.T) {
	b := newBench(t)
	b.host.Environ = append(b.host.Environ, "OTHER=hush")
	b.setup.Extra = []Tool{{Name: "exit"}}
	b.server("one", workflow.MCPServer{}, os.Args[0])
	b.open()
	b.expect(b.names(), `^exit env_get one_exit fail hang pid read_more$`)
	b.expect(b.set.Prompt, `one says of its use:\nBe brief.$`)
	b.expect(b.call("env_get", `{"text":"OTHER"}`), `^=$`)
	b.expect(b.call("fail", ``), `^error: no luck$`)
	b.expect(b.call("one_exit", ``), `^error: MCP server one: `)
	b.expect(b.call("pid", ``)+fmt.Sprint(b.warnings), `^\d+\[the session with the MCP server one was lost`)

	b.server("two", workflow.MCPServer{}, os.Args[0])
	b.open()
	b.expect(b.call("one_env_get", `{"text":"WHO"}`)+b.call("two_env_get", `{"text":"WHO"}`), `^=one=two$`)
	b.set.servers[0].timeout = 1e7
	b.expect(b.call("one_hang", ``), `no answer within its timeout of 10ms`)
	pid := b.call("two_pid", ``)
	b.set.Close()
	b.expectGone(pid)
}

func TestASecretThatAServerRepeatsIsKeptFromTheModel(t *testing.T) {
	b := newBench(t)
	b.host.Secrets = secret.FromEnviron([]string{"MY_TOKEN=hush-hush-hush"})
	b.server("hush-hush-hush", workflow.MCPServer{}, os.Args[0])
	b.open()
	b.expect(b.call("env_get", `{"text":"WHO"}`), `^=\*\*\*$`)
}

func TestServerThatDoesNotStart(t *testing.T) {
	for script, want := range map[string]string{
		"echo no database >&2; exit 3":      `exit code 3: no database$`,
		"exec sleep 60":                     `no answer within its timeout of 300ms$`,
		"echo Usage: give a folder; exit 2": `exit code 2: Usage: give a folder$`,
	} {
		b := newBench(t)
		b.server("good", workflow.MCPServer{}, "sh", "-c", `echo $$ >pid; exec "$0"`, os.Args[0])
		b.server("bad", workflow.MCPServer{Timeout: map[bool]int64{true: 300}[strings.Contains(script, "sleep")]}, "sh", "-c", script)
		_, err := b.host.Open(t.Context(), b.setup)
		b.expect(fmt.Sprint(err), `^the MCP server bad did not start: .*`+want)
		b.expectGone(b.content("pid"))
	}
	b := newBench(t)
	b.server("gone", workflow.MCPServer{}, "no-such-program")
	_, err := b.host.Open(t.Context(), b.setup)
	b.expect(fmt.Sprint(err), `gone did not start: cannot start no-such-program`)
}

func TestHTTPServers(t *testing.T) {
	serve := func(*http.Request) *mcp.Server { return testServer() }
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	mux := http.NewServeMux()
	mux.Handle("/new", mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/old", mcp.NewSSEHandler(serve, nil))
	mux.Handle("/moved", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "k" {
			t.Error("a request lacks the header")
		}
		mux.ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, c := range [][3]string{{"/new", "http", "^error: no luck"}, {"/new", "", "^error: no luck"}, {"/old", "sse", "^error: no luck"},
		{"/old", "", "^error: no luck"}, {"/moved", "", "another address"}, {"/none", "", "did not start"}, {"/new", "websocket", "not supported"}} {
		b := newBench(t)
		b.server("web", workflow.MCPServer{URL: text(server.URL + c[0]), Type: workflow.Name{Text: c[1]}, Headers: workflow.Map[workflow.Template]{entry("X-Key", "k")}})
		var err error
		if b.set, err = b.host.Open(t.Context(), b.setup); err != nil {
			b.expect(err.Error(), c[2])
			continue
		}
		b.expect(b.call("fail", `{}`), c[2])
		b.set.Close()
	}
}

func TestLinesThatAreNoMessagesArePassedOver(t *testing.T) {
	b := newBench(t)
	b.server("noisy", workflow.MCPServer{}, "sh", "-c", `"$0" | while IFS= read -r line; do
		printf 'Ready\r\n\n42\n{"level":"info"}\ngot {"jsonrpc":"2.0","id":9,"method":"x"}\nworking...%s\r\n' "$line"; done`, os.Args[0])
	b.open()
	b.expect(b.call("env_get", `{"text":"WHO"}`), `^=noisy$`)
}

// A server that has restarted refuses the old session's calls, in one of several ways.
func TestALostSessionIsRenewed(t *testing.T) {
	for _, refusal := range []struct {
		status int
		body   string
	}{
		{404, "no such session"},
		{404, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`},
		{400, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`},
		{500, "the call may have been made"},
	} {
		inner := testServer()
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return inner }, nil)
		var forgotten atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id := r.Header.Get("Mcp-Session-Id")
			if id != "" && r.Header.Get("Mcp-Protocol-Version") == "" {
				t.Error("a request of a session names no version")
			}
			if id == forgotten.Load() && r.Method == http.MethodPost {
				http.Error(w, refusal.body, refusal.status)
				return
			}
			handler.ServeHTTP(w, r)
		}))
		b := newBench(t)
		b.server("web", workflow.MCPServer{URL: text(server.URL)})
		b.open()
		session := b.set.servers[0].link.session.ID()
		forgotten.Store(session)
		want := `^\d+$`
		if refusal.status == 500 {
			want = `^error: `
		}
		b.expect(b.call("pid", `{}`), want)
		b.set.Close()
		server.Close()
		for left := range inner.Sessions() {
			_ = left.Close()
		}
	}
}

// TestLiveReferenceServer talks to the protocol's reference server, which .ci/live installs.
func TestLiveReferenceServer(t *testing.T) {
	command := strings.Fields(os.Getenv("BRAIDRUN_TEST_MCP"))
	if len(command) == 0 {
		t.Skip("BRAIDRUN_TEST_MCP is not set")
	}
	b := newBench(t)
	b.host.Environ = append(b.host.Environ, "HOME="+os.Getenv("HOME"), "OTHER_TOKEN=hush")
	b.server("all", workflow.MCPServer{Timeout: 120000}, command...)
	b.open()
	t.Log(b.names())
	b.expect(b.call("echo", `{"message":"héllo"}`), `héllo`)
	b.expect(b.call("get-sum", `{"a":"40","b":2}`), `42`)
	b.expect(b.call("get-sum", `{"a":"forty"}`), `^error: `)
	b.expect(b.call("get-tiny-image", ``), `part 2 is left out: only text can be shown`)
	b.expect(b.call("get-structured-content", `{"location":"Chicago"}`), `"temperature"`)
	if env := b.call("get-env", ``); !strings.Contains(env, "WHO") || strings.Contains(env, "hush") {
		t.Errorf("the server's environment is %s", env)
	}
}
