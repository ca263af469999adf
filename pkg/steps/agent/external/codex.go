package external

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/steps/agent/tools"
)

func codexDialect() dialect {
	return dialect{
		keyVars: []string{"CODEX_API_KEY", "OPENAI_API_KEY"}, urlVar: "OPENAI_BASE_URL", homeVar: "CODEX_HOME",
		inherited: func(*tools.Host) []string { return []string{"CODEX_CA_CERTIFICATE"} },
		options:   []string{"sandbox"},
		prepare:   prepareCodex, read: readCodex,
	}
}

func prepareCodex(c *call, cmd *proc.Command) error {
	sandbox := "read-only"
	if slices.Contains(c.granted, tools.Write) {
		sandbox = "workspace-write"
	}
	sandbox = cmp.Or(c.setting("sandbox"), sandbox)
	args := append(cmd.Args, "exec", "--skip-git-repo-check", "--json", "--sandbox="+sandbox)
	if sandbox == "workspace-write" {
		args = withValue(args, "--add-dir", c.Setup.OutputDir)
	}
	// Codex passes over OPENAI_BASE_URL, and would send the key and the prompt to OpenAI. A JSON string is a TOML one too.
	if address := cmp.Or(c.setting("base_url"), c.host.Getenv(c.urlVar)); address != "" {
		args = append(args, "--config", "openai_base_url="+jsontext.Quote(address))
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
