package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// prepareShell needs no boot script: a shell finds the values of references among its variables.
func prepareShell(l *launch) error {
	s := l.script
	options := []string{"-e"}
	if s.language.name == "bash" {
		// Without --norc, bash -c reads .bashrc in a session of ssh.
		options = []string{"--norc", "-eo", "pipefail"}
	}
	prelude, err := shellPrelude(l)
	if err != nil {
		return err
	}
	if prelude == "" && s.fitsArgument() {
		l.cmd.Args = append(options, "-c", s.main.code, s.main.label)
		return nil
	}
	entry, err := l.file(s.main, ".sh", 0)
	if prelude != "" {
		options = append(options, "-c", prelude+`. "$0"`)
	}
	l.cmd.Args = append(options, entry)
	return err
}

// fitsArgument reports whether the script is one command line that cannot tell that it has no file,
// and will not find its own text in the list of processes.
func (s *Script) fitsArgument() bool {
	code := strings.TrimSpace(s.main.code)
	return s.main.path == "" && len(code) < 1024 && !strings.ContainsAny(code, "\n\x00") && !hasPrefix(code, "-", "+") &&
		!s.Mentions("$0", "${0", "BASH_SOURCE", "pgrep", "pkill", "ps ", "ps|")
}

// shellPrelude returns the commands that load large values and the preamble. Each is a file of
// its own, so that the script keeps its line numbers.
func shellPrelude(l *launch) (prelude string, err error) {
	var assignments gathered
	for _, r := range l.data {
		// They are not exported, or no program could be started.
		if syntax.ValidName(r.name) {
			assignments.add("unset ", r.name, "; ", r.name, "=", quote(r.text), "\n")
		}
	}
	if len(l.data) > 0 {
		path, err := l.temp(assignments.all()...)
		if err != nil {
			return "", err
		}
		prelude = ". " + quote(path) + "; "
	}
	if preamble := l.script.preamble; preamble.code != "" {
		preamble.code += "\n\n:" // a last line like `test -n "$X" && set -x` is no failure
		path, err := l.file(preamble, ".sh", 0)
		if err != nil {
			return "", err
		}
		prelude += ". " + quote(path) + "; "
	}
	return prelude, nil
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
