package tools

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/jsontext"
	"braidrun/pkg/proc"
)

// list returns a setting that is a JSON array, or items with commas between them.
func (c *call) list(key string) []string {
	if items, ok := jsontext.Items(c.setting(key)); ok {
		return items
	}
	var items []string
	for item := range strings.SplitSeq(c.setting(key), ",") {
		if item = strings.TrimSpace(item); item != "" {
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

func claudeDialect() dialect {
	return dialect{
		name: "claude", keyVars: []string{"ANTHROPIC_API_KEY"}, urlVar: "ANTHROPIC_BASE_URL", homeVar: "CLAUDE_CONFIG_DIR",
		inherited: []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		options:   []string{"max_turns", "allowed_tools", "disallowed_tools"},
		prepare:   prepareClaude, read: readClaude,
	}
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
		if slices.Contains(c.granted, Write) {
			allowed = append(allowed, "Edit(./**)")
		}
		grant := func(p Permission, tools ...string) {
			if slices.Contains(c.granted, p) {
				allowed = append(allowed, tools...)
			} else {
				denied = append(denied, tools...)
			}
		}
		grant(Shell, "Bash")
		grant(Web, "WebFetch", "WebSearch")
	}
	args := append(cmd.Args, "-p", "--output-format", "stream-json", "--verbose", "--max-turns", strconv.Itoa(turns))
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
		usage, cost := e.Get("usage"), e.Get("total_cost_usd")
		cached := usage.Get("cache_read_input_tokens").Int()
		c.answer.Usage = event.Usage{
			Input:  usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + cached,
			Output: usage.Get("output_tokens").Int(), Cached: cached, CostUSD: cost.Float(), Unpriced: cost.Type != gjson.Number,
		}
		c.answer.Text = e.Get("result").Str
		c.answered = c.answer.Text != ""
		switch subtype := e.Get("subtype").Str; {
		case subtype == "error_max_turns":
			c.failure = "it ran out of turns; raise " + c.prefix() + "max_turns"
		case e.Get("is_error").Bool() || strings.HasPrefix(subtype, "error"):
			c.failure = cmp.Or(c.answer.Text, e.Get("errors.0").Str, subtype, "it failed")
		}
	}
}

func codexDialect() dialect {
	return dialect{
		name: "codex", keyVars: []string{"CODEX_API_KEY", "OPENAI_API_KEY"}, urlVar: "OPENAI_BASE_URL", homeVar: "CODEX_HOME",
		options: []string{"sandbox"},
		prepare: prepareCodex, read: readCodex,
	}
}

func prepareCodex(c *call, cmd *proc.Command) error {
	sandbox := "read-only"
	if slices.Contains(c.granted, Write) {
		sandbox = "workspace-write"
	}
	sandbox = cmp.Or(c.setting("sandbox"), sandbox)
	args := append(cmd.Args, "exec", "--skip-git-repo-check", "--json", "--sandbox="+sandbox)
	if sandbox == "workspace-write" {
		args = withValue(args, "--add-dir", c.Setup.OutputDir)
	}
	cmd.Args = append(withValue(args, "--model", c.setting("model")), "--", "-")
	prompt := c.Prompt
	if c.System != "" {
		prompt = c.System + "\n\n" + prompt
	}
	cmd.Stdin = strings.NewReader(prompt)
	return nil
}

func readCodex(c *call, line []byte) {
	switch e := gjson.ParseBytes(line); e.Get("type").Str {
	case "item.completed":
		switch item := e.Get("item"); item.Get("type").Str {
		case "agent_message":
			c.answer.Text = item.Get("text").Str
		case "command_execution", "file_change", "mcp_tool_call", "web_search":
			c.usedTool(item.Get("type").Str, item.Get("{command,changes,tool,arguments,query}").Raw)
		}
	case "turn.completed":
		usage := e.Get("usage")
		c.answer.Usage.Add(event.Usage{
			Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int(), Cached: usage.Get("cached_input_tokens").Int(),
		})
		// An error before this point was one that the program got over.
		c.answered, c.failure = c.answer.Text != "", ""
	case "turn.failed", "error":
		c.failure = cmp.Or(e.Get("error.message").Str, e.Get("message").Str, "it failed")
	}
}
