package external

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/steps/agent/tools"
)

func claudeDialect() dialect {
	return dialect{
		keyVars: []string{"ANTHROPIC_API_KEY"}, urlVar: "ANTHROPIC_BASE_URL", homeVar: "CLAUDE_CONFIG_DIR",
		inherited: claudeInherits,
		options:   []string{"max_turns", "allowed_tools", "disallowed_tools"},
		prepare:   prepareClaude, read: readClaude,
	}
}

// claudeInherits names Claude Code's own settings in the environment. A cloud's credentials are among
// them only while that cloud is where it gets its model.
func claudeInherits(h *tools.Host) (names []string) {
	prefixes := []string{"ANTHROPIC_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_CLIENT_", "DISABLE_PROMPT_CACHING"}
	for cloud, more := range map[string][]string{
		"BEDROCK": {"AWS_"},
		"VERTEX":  {"CLOUD_ML_REGION", "VERTEX_REGION_", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_", "GCLOUD_PROJECT", "CLOUDSDK_"},
		"FOUNDRY": {"AZURE_CLIENT_", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE"},
	} {
		if !slices.Contains([]string{"", "0", "false"}, strings.ToLower(h.Getenv("CLAUDE_CODE_USE_"+cloud))) {
			prefixes = append(prefixes, more...)
		}
	}
	for _, entry := range h.Environ {
		name, _, _ := strings.Cut(entry, "=")
		if name != "ANTHROPIC_ADMIN_KEY" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			names = append(names, name)
		}
	}
	return names
}

func prepareClaude(c *call, cmd *proc.Command) error {
	turns, err := c.count("max_turns", 32)
	// In a rule, "//" starts an absolute path.
	absolute := func(path string) string { return "//" + strings.TrimPrefix(filepath.ToSlash(path), "/") }
	allowed, denied := c.list("allowed_tools"), append(c.list("disallowed_tools"), "Read(**/.env*)")
	for _, file := range c.host.EnvFiles {
		denied = append(denied, "Read("+absolute(file)+")")
	}
	if len(allowed) == 0 { // a list in the file is the author's whole grant
		if c.Setup.OutputDir != "" {
			allowed = append(allowed, "Edit("+absolute(c.Setup.OutputDir)+"/**)")
		}
		if slices.Contains(c.granted, tools.Write) {
			allowed = append(allowed, "Edit(./**)")
		}
		grant := func(p tools.Permission, names ...string) {
			if slices.Contains(c.granted, p) {
				allowed = append(allowed, names...)
			} else {
				denied = append(denied, names...)
			}
		}
		grant(tools.Shell, "Bash")
		grant(tools.Web, "WebFetch", "WebSearch")
	}
	args := append(cmd.Args, "-p", "--output-format", "stream-json", "--verbose", "--max-turns", strconv.Itoa(turns))
	// Any other mode may let through what is not allowed here. One in extra_args is the author's choice.
	if !slices.ContainsFunc(cmd.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "--permission-mode") || arg == "--dangerously-skip-permissions"
	}) {
		args = append(args, "--permission-mode=dontAsk")
	}
	args = withValue(args, "--model", c.setting("model"))
	args = withValue(args, "--append-system-prompt", c.System)
	args = withValue(args, "--add-dir", c.Setup.OutputDir)
	args = withValue(args, "--allowedTools", strings.Join(allowed, ","))
	cmd.Args, cmd.Stdin = withValue(args, "--disallowedTools", strings.Join(denied, ",")), strings.NewReader(c.Prompt)
	return err
}

func readClaude(c *call, line []byte) {
	switch e := gjson.ParseBytes(line); e.Get("type").Str {
	case "system":
		c.answer.Model = cmp.Or(e.Get("model").Str, c.answer.Model)
	case "assistant":
		for _, block := range e.Get(`message.content.#(type=="tool_use")#`).Array() {
			c.usedTool(block.Get("name").Str, block.Get("input").Raw)
		}
	case "result":
		c.answer.Usage = claudeUsage(e)
		c.answer.Text = e.Get("result").Str
		c.answered = c.answer.Text != ""
		switch subtype := e.Get("subtype").Str; {
		case subtype == "error_max_turns":
			c.failure = "it ran out of turns; raise " + c.prefix() + "max_turns"
		case e.Get("is_error").Bool() || strings.HasPrefix(subtype, "error"):
			c.failure = cmp.Or(c.answer.Text, e.Get("errors.0").Str, subtype, "it failed")
		case e.Get("stop_reason").Str == "refusal":
			c.failure = "the model refused to answer"
		case slices.Contains([]string{"max_tokens", "model_context_window_exceeded"}, e.Get("stop_reason").Str):
			c.failure = "its answer was cut off at the token limit; ask for less"
		}
	}
}

// claudeUsage reads a result's modelUsage, which counts subagents too. Its usage has only the main loop.
func claudeUsage(result gjson.Result) event.Usage {
	cost := result.Get("total_cost_usd")
	used := event.Usage{CostUSD: cost.Float(), Unpriced: cost.Type != gjson.Number}
	add := func(from gjson.Result, input, written, read, output string) {
		used.Input += from.Get(input).Int() + from.Get(written).Int() + from.Get(read).Int()
		used.Cached += from.Get(read).Int()
		used.Output += from.Get(output).Int()
	}
	models := result.Get("modelUsage").Map()
	for _, model := range models {
		add(model, "inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
	}
	if len(models) == 0 {
		add(result.Get("usage"), "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
	}
	return used
}
