package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/workflow"
)

// Setup says which tools one agent is to have.
type Setup struct {
	Agent string // its name, for messages
	// Groups is its tool_set. Those that this package does not build (exit, sub_agent, rag_tools,
	// and groups that braidrun lacks) are passed over. skill_tools is implied unless skills are off.
	Groups []string
	// Named says that Groups is the file's own list and not a preset's, which grants what they need.
	Named bool
	// Extra are the caller's own tools. They join the set, and keep their names against MCP servers.
	Extra []Tool

	WorkDir   string // absolute; it must exist
	OutputDir string // absolute; made at the first write
	FileDir   string // the folder of the workflow file, where skills are looked for

	Skills        *workflow.Skills // nil for the defaults
	DisableSkills bool
	Servers       workflow.Map[*workflow.MCPServer]
	// Render expands the templates in Skills and Servers.
	Render func(workflow.Template) (string, error)
	// Warn gets what the user should know: a skill that cannot be read, a write that was refused.
	// It may be nil.
	Warn func(text string)
	// ReadsSkills is told of each folder that is searched for skills, and ReadsFile of each further file of a
	// skill that the model reads. They may be nil.
	ReadsSkills, ReadsFile func(path string)
}

// Warnf passes a warning to Warn, if there is one.
func (s *Setup) Warnf(format string, args ...any) {
	if s.Warn != nil {
		s.Warn(fmt.Sprintf(format, args...))
	}
}

// Set is an agent's tools. Close it when the agent is done.
type Set struct {
	Tools []Tool
	// Prompt belongs in the system prompt: the catalogue of skills, and what MCP servers say of
	// their own use. It is often empty.
	Prompt string
	// HeldBack lists the groups that were left out for want of a permission. See Notice.
	HeldBack []string

	servers []*server
}

// Needs returns the permission without which a group is of no use, or "".
func Needs(group string) Permission {
	switch group {
	case "shell", "git", "code_execution":
		return Shell
	case "web":
		return Web
	}
	return ""
}

// Open builds an agent's tools and starts its MCP servers, which last until Close. An error
// should fail the step; nothing is then left running.
func (h *Host) Open(ctx context.Context, setup Setup) (*Set, error) {
	set := &Set{Tools: slices.Clone(setup.Extra)}
	space := &workspace{host: h, setup: &setup}
	for _, group := range []string{"file_system", "shell", "git", "code_execution", "web"} {
		p := Needs(group)
		switch {
		case !slices.Contains(setup.Groups, group):
		case p == "" || setup.Named || slices.Contains(h.Allowed, p):
			set.Tools = append(set.Tools, space.tools(group)...)
		case h.mayAllow(p):
			for _, tool := range space.tools(group) {
				set.Tools = append(set.Tools, h.asksFirst(tool, p, setup.Agent))
			}
		default:
			set.HeldBack = append(set.HeldBack, group)
		}
	}
	if err := set.addSkills(h, &setup); err != nil {
		return nil, err
	}
	if err := set.addServers(ctx, h, &setup); err != nil {
		set.Close()
		return nil, err
	}
	if len(set.Tools) > len(setup.Extra) {
		set.Tools = paged(set.Tools, h.Secrets)
	}
	return set, nil
}

// keyedTools are the tools of the first release's groups. They stand for their groups in the keys of
// recorded calls, so the list never grows.
const keyedTools = "read_file list_directory search_files write_file edit_file move_file delete_file run_shell git run_code " +
	"fetch_page http_request download_file"

func (w *workspace) tools(group string) []Tool {
	tools := w.toolsOf(group)
	for i, tool := range tools {
		tools[i].Unkeyed = !strings.Contains(" "+keyedTools+" ", " "+tool.Name+" ")
	}
	return tools
}

func (w *workspace) toolsOf(group string) []Tool {
	switch group {
	case "file_system":
		return w.fileTools()
	case "shell":
		return []Tool{w.shellTool()}
	case "git":
		return []Tool{w.gitTool()}
	case "code_execution":
		return []Tool{w.codeTool()}
	default:
		return w.webTools()
	}
}

func (h *Host) asksFirst(tool Tool, p Permission, agent string) Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments string) (string, error) {
		if err := h.Require(ctx, p, agent); err != nil {
			return "", err
		}
		return run(ctx, arguments)
	}
	return tool
}

// Notice tells the user which groups an agent did not get and how to grant them, or is empty.
func Notice(agent string, heldBack []string) string {
	if len(heldBack) == 0 {
		return ""
	}
	var flags []string
	for _, group := range heldBack {
		flags = append(flags, string(Needs(group)))
	}
	return fmt.Sprintf("tools held back from the agent %s: %s; to grant them, pass --allow %s or name them in its tool_set",
		agent, strings.Join(heldBack, ", "), strings.Join(slices.Compact(flags), ","))
}

// Close stops the MCP servers, and returns once their processes are gone.
func (s *Set) Close() {
	for _, server := range s.servers {
		server.close()
	}
	s.servers = nil
}
