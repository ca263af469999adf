package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

const (
	defaultSeconds = 120
	maxSeconds     = 3600
)

// run runs a command that a model wrote. Its streams are joined, as on a terminal.
func (w *workspace) run(ctx context.Context, cmd proc.Command, seconds int) (string, error) {
	if seconds < 0 || seconds > maxSeconds {
		return "", fmt.Errorf("timeout_seconds must be from 1 to %d", maxSeconds)
	}
	seconds = cmp.Or(seconds, defaultSeconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second,
		fmt.Errorf("stopped after %d s; timeout_seconds sets the limit", seconds))
	defer cancel()
	if dir := w.setup.OutputDir; dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return "", err
		}
	}
	var output capped
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.setup.WorkDir, w.host.publicEnviron(), &output, &output
	if name, value, needed := interpreters().PythonMode(); needed {
		cmd.Env = proc.Setenv(cmd.Env, name, value)
	}
	if _, err := w.host.Procs.Run(ctx, cmd); err != nil {
		return "", errors.New(strings.TrimSpace(err.Error() + "\n" + output.String()))
	}
	return cmp.Or(output.String(), "[exit code 0, and no output]"), nil
}

// interpreters finds them as a code step does, but not in the working directory, which a model can write to.
func interpreters() proc.Search {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	return proc.NewSearch("", "").Then(folders...)
}

type shellArgs struct {
	Command string `json:"command" jsonschema:"A command or a whole script"`
	Timeout int    `json:"timeout_seconds,omitempty" jsonschema:"120 unless given"`
}

func (w *workspace) shellTool() Tool {
	return New("run_shell", "Run a command with sh in the working directory, with no input and no terminal, and get what it prints.",
		func(ctx context.Context, args shellArgs) (string, error) {
			return w.run(ctx, proc.Command{Path: cmp.Or(interpreters().Shell("sh"), "sh"), Args: []string{"-c", args.Command}}, args.Timeout)
		})
}

type gitArgs struct {
	Args    []string `json:"args" jsonschema:"The arguments, one an item, with no shell quoting"`
	Timeout int      `json:"timeout_seconds,omitempty" jsonschema:"120 unless given"`
}

func (w *workspace) gitTool() Tool {
	return New("git", "Run git in the working directory. No editor can be opened.", func(ctx context.Context, args gitArgs) (string, error) {
		return w.run(ctx, proc.Command{Path: "git", Args: args.Args}, args.Timeout)
	})
}

type codeArgs struct {
	Language string `json:"language" jsonschema:"python or javascript"`
	Code     string `json:"code" jsonschema:"A whole program"`
	Timeout  int    `json:"timeout_seconds,omitempty" jsonschema:"120 unless given"`
}

func (w *workspace) codeTool() Tool {
	return New("run_code", "Run a program in the working directory, and get what it prints.", func(ctx context.Context, args codeArgs) (string, error) {
		cmd := proc.Command{Stdin: strings.NewReader(args.Code)}
		switch workflow.Language(strings.ToLower(args.Language)) {
		case workflow.Python:
			cmd.Path, cmd.Args = cmp.Or(interpreters().Python(), "python3"), []string{"-u", "-"}
		case workflow.JavaScript:
			cmd.Path, cmd.Args = "node", []string{"-"}
		default:
			return "", errors.New("the language must be python or javascript")
		}
		return w.run(ctx, cmd, args.Timeout)
	})
}
