//go:build unix

package external

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// bench is a host with a working directory, and one agent's setup.
type bench struct {
	*testing.T
	host  *tools.Host
	setup tools.Setup
}

func newBench(t *testing.T, groups ...string) *bench {
	work := t.TempDir()
	host := &tools.Host{Procs: proc.NewSupervisor(nil), Environ: []string{"PATH=/usr/bin:/bin"}}
	t.Cleanup(func() { _ = host.Procs.Close() })
	return &bench{t, host, tools.Setup{Agent: "a", Groups: groups, WorkDir: work, OutputDir: filepath.Join(work, "output")}}
}

func (b *bench) file(name, content string) {
	if err := os.WriteFile(filepath.Join(b.setup.WorkDir, name), []byte(content), 0o777); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) content(name string) string {
	data, _ := os.ReadFile(filepath.Join(b.setup.WorkDir, name))
	return string(data)
}

func (b *bench) expect(got, pattern string) {
	b.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(got) {
		b.Errorf("got %q, want a match of %s", got, pattern)
	}
}

// external runs a stand-in program that notes how it was started and then runs script.
func (b *bench) external(kind workflow.AgentType, script, key string, settings ...string) (Answer, string) {
	b.file("fake", "#!/bin/sh\nprintf '%s\\n' \"$@\" >args; env | sort >env; cat >stdin\n"+script)
	prefix := kind.SettingPrefix()
	used := ""
	request := Request{Type: kind, System: "-be brief", Prompt: "do $(it)", Setup: b.setup, Key: key,
		Settings: map[string]string{prefix + "command": "./fake"}, OnTool: func(name, arguments string) { used += name + arguments }}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		request.Settings[prefix+name] = value
	}
	answer, err := Run(b.Context(), b.host, request)
	if err != nil {
		return answer, "error: " + err.Error()
	}
	return answer, used
}

const claudeReply = `echo 'not JSON
{"type":"system","model":"m"}
{"type":"assistant","message":{"content":[{"type":"text"},{"type":"tool_use","name":"Read","input":{"a":1}}]}}
{"type":"result","subtype":"success","result":"done","total_cost_usd":0.5,"usage":{"input_tokens":1,"cache_read_input_tokens":10,"cache_creation_input_tokens":100,"output_tokens":7}}'`

func TestClaudeCode(t *testing.T) {
	b := newBench(t, "file_system", "shell", "web")
	b.host.Allowed = []tools.Permission{tools.Web}
	answer, used := b.external(workflow.ClaudeCode, claudeReply, "", "extra_args=-y, pkg", "model=big")
	if answer.Text != "done" || answer.Model != "m" || answer.Usage != (event.Usage{Input: 111, Output: 7, Cached: 10, CostUSD: 0.5}) {
		t.Errorf("got %+v", answer)
	}
	b.expect(fmt.Sprint(used, answer.HeldBack, b.content("stdin")), `^Read{"a":1}\[shell\]do \$\(it\)$`)
	b.expect(b.content("args"), `^-y\npkg\n-p\n.*--max-turns\n32\n--permission-mode=dontAsk\n--model=big\n--append-system-prompt=-be brief\n.*`+
		`--allowedTools=Edit\(//[^,]*/output/\*\*\),WebFetch,WebSearch\n--disallowedTools=Read\(\*\*/.env\*\),Bash\n$`)
	for script, want := range map[string]string{
		"echo log in first >&2; exit 1": `claude: exit code 1: log in first$`,
		"true":                          `without an answer`,
		claudeReply + "; exit 2":        `exit code 2`,
		`echo '{"type":"result","subtype":"error_max_turns"}'`:                                    `raise external_agent_claude_max_turns`,
		`echo '{"type":"result","subtype":"success","is_error":true,"result":"API down"}'`:        `claude: API down`,
		`echo '{"type":"result","subtype":"success","result":"half","stop_reason":"max_tokens"}'`: `cut off`,
		`echo '{"type":"result","subtype":"success","result":"no","stop_reason":"refusal"}'`:      `refused`,
	} {
		answer, got := b.external(workflow.ClaudeCode, script, "")
		b.expect(answer.Text+got, "^error: .*"+want)
	}
	_, got := b.external(workflow.ClaudeCode, claudeReply, "", "max_turns=many")
	b.expect(got, `max_turns must be a whole number`)
}

func TestCodex(t *testing.T) {
	b := newBench(t, "file_system")
	const message = `echo '{"type":"item.completed","item":{"type":"agent_message","text":"done"}}';`
	answer, used := b.external(workflow.Codex, `echo '{"type":"error","message":"reconnecting"}
{"type":"item.completed","item":{"type":"command_execution","command":"ls"}}';`+message+
		`echo '{"type":"turn.completed","usage":{"input_tokens":9,"cached_input_tokens":4,"output_tokens":2}}'`, "")
	if answer.Text != "done" || answer.Usage != (event.Usage{Input: 9, Output: 2, Cached: 4, Unpriced: true}) {
		t.Errorf("got %+v", answer)
	}
	b.expect(used+b.content("stdin"), `^command_execution{"command":"ls"}-be brief\n\ndo`)
	b.expect(b.content("args"), `^exec\n.*--sandbox=read-only\n--\n-\n$`)
	b.setup.Named = true
	_, got := b.external(workflow.Codex, message, "")
	b.expect(got+b.content("args"), `without an answer.*--sandbox=workspace-write`)
	_, got = b.external(workflow.Codex, message+`echo '{"type":"turn.failed","error":{"message":"quota"}}'`, "")
	b.expect(got, `^error: codex: quota$`)
}

func TestExternalKeys(t *testing.T) {
	b := newBench(t)
	b.host.Environ = append(b.host.Environ, "ANTHROPIC_API_KEY=env-key", "ANTHROPIC_AUTH_TOKEN=env-token", "ANTHROPIC_BASE_URL=env-url",
		"CLAUDE_CONFIG_DIR=env-login", "OPENAI_API_KEY=env-openai", "OTHER=env-other")
	for _, c := range []struct {
		kind               workflow.AgentType
		key, address, want string
	}{
		{workflow.ClaudeCode, "", "", "ANTHROPIC_API_KEY=env-key ANTHROPIC_AUTH_TOKEN=env-token ANTHROPIC_BASE_URL=env-url CLAUDE_CONFIG_DIR=env-login"},
		{workflow.ClaudeCode, "", "file-url", "ANTHROPIC_API_KEY=none ANTHROPIC_BASE_URL=file-url CLAUDE_CONFIG_DIR=/\\S+"},
		{workflow.ClaudeCode, "file-key", "file-url", "ANTHROPIC_API_KEY=file-key ANTHROPIC_BASE_URL=file-url CLAUDE_CONFIG_DIR=/\\S+"},
		{workflow.Codex, "", "", "CODEX_API_KEY=env-openai OPENAI_API_KEY=env-openai"},
		{workflow.Codex, "", "file-url", "CODEX_API_KEY=none CODEX_HOME=/\\S+ OPENAI_API_KEY=none OPENAI_BASE_URL=file-url"},
	} {
		b.external(c.kind, "grep -E '^(ANTH|CLAUDE|CODEX|OPENAI|OTHER)' env | xargs >seen", c.key, "base_url="+c.address)
		b.expect(b.content("seen"), "^"+c.want+"\n$")
	}
}

func TestClaudeCodeCountsSubagents(t *testing.T) {
	answer, _ := newBench(t).external(workflow.ClaudeCode, `echo '{"type":"result","subtype":"success","result":"done","total_cost_usd":2,`+
		`"usage":{"input_tokens":1,"output_tokens":7},"modelUsage":{"claude-4.5":{"inputTokens":1,"outputTokens":7},`+
		`"small":{"inputTokens":20,"outputTokens":30,"cacheReadInputTokens":400,"cacheCreationInputTokens":5000}}}'`, "")
	if want := (event.Usage{Input: 5421, Output: 37, Cached: 400, CostUSD: 2}); answer.Usage != want {
		t.Errorf("got %+v, want %+v", answer.Usage, want)
	}
}

func TestClaudeCodeGetsTheCloudThatItUses(t *testing.T) {
	for _, c := range []struct{ use, address, want string }{
		{"BEDROCK=1", "", "ANTHROPIC_VERTEX_PROJECT_ID=p AWS_REGION=r AWS_SECRET_ACCESS_KEY=k CLAUDE_CODE_USE_BEDROCK=1"},
		{"VERTEX=1", "", "ANTHROPIC_VERTEX_PROJECT_ID=p CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=c GOOGLE_APPLICATION_CREDENTIALS=g"},
		{"BEDROCK=0", "", "ANTHROPIC_VERTEX_PROJECT_ID=p CLAUDE_CODE_USE_BEDROCK=0"},
		{"BEDROCK=1", "file-url", ""},
	} {
		b := newBench(t)
		b.host.Environ = append(b.host.Environ, "CLAUDE_CODE_USE_"+c.use, "AWS_REGION=r", "AWS_SECRET_ACCESS_KEY=k",
			"ANTHROPIC_VERTEX_PROJECT_ID=p", "CLOUD_ML_REGION=c", "GOOGLE_APPLICATION_CREDENTIALS=g")
		b.external(workflow.ClaudeCode, "grep -E '^(ANTHROPIC_V|AWS|CLAUDE_CODE|CLOUD|GOOGLE)' env | xargs >seen", "", "base_url="+c.address)
		b.expect(b.content("seen"), "^"+c.want+"\n$")
	}
}

func TestCodexIsToldItsAddress(t *testing.T) {
	b := newBench(t)
	b.host.Environ = append(b.host.Environ, "OPENAI_BASE_URL=http://env.test/v1")
	for setting, want := range map[string]string{"": "http://env.test/v1", "http://file.test/v1": "http://file.test/v1"} {
		b.external(workflow.Codex, "true", "", "base_url="+setting)
		b.expect(b.content("args"), `\n--config\nopenai_base_url="`+want+`"\n.*--\n-\n$`)
	}
}
