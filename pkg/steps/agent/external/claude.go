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
