// Package external hands an agent's work to another program: Claude Code or Codex.
package external

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// Request is one prompt for Claude Code or Codex.
type Request struct {
	Type           workflow.AgentType
	System, Prompt string
	// Setup gives the directories, and by Groups and Named what the program may do. Its tools,
	// skills and servers are not used: the program has its own.
	Setup tools.Setup
	// Settings holds the keys of overrides that start with external_agent_, with their templates
	// expanded. A list is one text with commas, or a JSON array.
	Settings map[string]string
	// Key is the key that the workflow itself names for Provider(Type), or empty.
	Key string
	// OnTool is told of each tool that the program uses, as it does. It may be nil.
	OnTool func(name, arguments string)
}

// Answer is what an external agent gave.
type Answer struct {
	Text     string
	Model    string      // as the program or the settings name it; it may be empty
	Usage    event.Usage // also set when the program failed; Unpriced if it reports no cost
	HeldBack []string    // as in tools.Set
}

// Provider returns whose key an external agent takes, or "" if the type names no such agent.
func Provider(agentType workflow.AgentType) string {
	switch agentType {
	case workflow.ClaudeCode:
		return "anthropic"
	case workflow.Codex:
		return "openai"
	}
	return ""
}

// dialect is how one program is started and understood.
type dialect struct {
	keyVars []string // each is given the key
	urlVar  string
	homeVar string // the folder of its own login
	// inherited names the further credentials and settings that it takes from the environment.
	inherited func(*tools.Host) []string
	options   []string // its settings, besides those of both
	prepare   func(*call, *proc.Command) error
	read      func(c *call, line []byte)
}

// call is one run of an external agent.
type call struct {
	Request
	dialect
	host    *tools.Host
	granted []tools.Permission

	answer   Answer
	answered bool
	failure  string // the reason that the program gave
}

func (c *call) prefix() string { return c.Type.SettingPrefix() }

func (c *call) setting(key string) string { return strings.TrimSpace(c.Settings[c.prefix()+key]) }

// count returns a setting that is a whole number above 0.
func (c *call) count(key string, otherwise int) (int, error) {
	n, err := strconv.ParseInt(cmp.Or(c.setting(key), strconv.Itoa(otherwise)), 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s%s must be a whole number above 0", c.prefix(), key)
	}
	return int(n), nil
}

func dialectOf(agentType workflow.AgentType) dialect {
	if agentType == workflow.Codex {
		return codexDialect()
	}
	return claudeDialect()
}

// Installed reports an external agent's program that is not on the PATH. One that is named by a
// path is not looked for: a step may make it.
func Installed(agentType workflow.AgentType, settings map[string]string) error {
	c := &call{Request: Request{Type: agentType, Settings: settings}, dialect: dialectOf(agentType)}
	name := cmp.Or(c.setting("command"), c.Type.Program())
	if _, err := exec.LookPath(name); err != nil && filepath.Base(name) == name {
		return fmt.Errorf("%s is not on the PATH; install it, or set %scommand", name, c.prefix())
	}
	return nil
}

// Run hands a prompt to Claude Code or Codex, and waits for the answer.
func Run(ctx context.Context, h *tools.Host, request Request) (Answer, error) {
	c := &call{Request: request, dialect: dialectOf(request.Type), host: h}
	cmd, err := c.command(ctx)
	if err != nil {
		return Answer{}, err
	}
	seconds, err := c.count("timeout_seconds", 1800)
	if err != nil {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second,
		fmt.Errorf("stopped after %d s, its %stimeout_seconds", seconds, c.prefix()))
	defer cancel()

	c.answer.Model, c.answer.Usage.Unpriced = c.setting("model"), true
	events, stdout := io.Pipe()
	read := make(chan struct{})
	go func() {
		defer close(read)
		lines := bufio.NewScanner(events)
		lines.Buffer(nil, limit.Text)
		for lines.Scan() {
			c.read(c, lines.Bytes())
		}
		events.CloseWithError(proc.ErrOutputLimit)
	}()
	var stderr proc.LastWords
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	_, err = h.Procs.Run(ctx, cmd)
	_ = stdout.Close()
	<-read
	switch {
	case c.failure != "" && ctx.Err() == nil:
		err = errors.New(c.failure)
	case err != nil:
		err = stderr.Explain(err)
	case !c.answered:
		err = stderr.Explain(errors.New("it ended without an answer"))
	default:
		return c.answer, nil
	}
	c.answer.Text = ""
	return c.answer, fmt.Errorf("%s: %w", c.Type.Program(), err)
}

func (c *call) command(ctx context.Context) (cmd proc.Command, err error) {
	known := append([]string{"command", "extra_args", "model", "base_url", "api_key", "timeout_seconds"}, c.options...)
	for key := range c.Settings {
		if option, ours := strings.CutPrefix(key, c.prefix()); ours && !slices.Contains(known, option) {
			c.Setup.Warnf("%s has no effect: %s takes %s", key, c.Type.Program(), strings.Join(known, ", "))
		}
	}
	for _, group := range c.Setup.Groups {
		p := tools.Needs(group)
		if group == "file_system" {
			p = tools.Write
		}
		switch {
		case p == "":
		case c.Setup.Named || c.host.Require(ctx, p, c.Setup.Agent) == nil:
			c.granted = append(c.granted, p)
		case p != tools.Write:
			c.answer.HeldBack = append(c.answer.HeldBack, group)
		}
	}
	if dir := c.Setup.OutputDir; dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return cmd, err
		}
	}
	cmd = proc.Command{Path: proc.Locate(c.Setup.WorkDir, cmp.Or(c.setting("command"), c.Type.Program())), Args: c.list("extra_args"), Dir: c.Setup.WorkDir}
	if cmd.Env, err = c.environ(); err != nil {
		return cmd, err
	}
	err = c.prepare(c, &cmd)
	return cmd, err
}

// environ keeps the rule for keys: one from the environment goes only to the provider, or to an
// address from the environment.
func (c *call) environ() ([]string, error) {
	env := c.host.MinimalEnviron(append(c.inherited(c.host), c.urlVar, c.homeVar)...)
	key := cmp.Or(c.setting("api_key"), c.Key)
	if address := c.setting("base_url"); address != "" {
		// The program falls back on its own login, which must not go there either.
		temp, err := c.host.Procs.TempDir()
		if err == nil {
			temp, err = os.MkdirTemp(temp, c.Type.Program())
		}
		if err != nil {
			return nil, err
		}
		env = proc.Setenv(proc.Setenv(c.host.MinimalEnviron(), c.urlVar, address), c.homeVar, temp)
		key = cmp.Or(key, "none")
	}
	for _, name := range c.keyVars {
		key = cmp.Or(key, c.host.Getenv(name))
	}
	for _, name := range c.keyVars {
		if key != "" {
			env = proc.Setenv(env, name, key)
		}
	}
	return env, nil
}

func (c *call) usedTool(name, arguments string) {
	if c.OnTool != nil {
		c.OnTool(name, arguments)
	}
}

// list returns a setting that is a JSON array, or items with commas between them.
func (c *call) list(key string) []string {
	if items, ok := jsontext.Items(c.setting(key)); ok {
		return items
	}
	var items []string
	for item := range strings.SplitSeq(c.setting(key), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// withValue appends a flag unless its value is empty. The "=" keeps a value from being read as a flag.
func withValue(args []string, flag, value string) []string {
	if value == "" {
		return args
	}
	return append(args, flag+"="+value)
}
