package script

import (
	"cmp"
	"slices"
	"strings"

	"braidrun/pkg/workflow"

	"mvdan.cc/sh/v3/syntax"
)

// prepareShell needs no boot script: a shell finds the values of references among its variables.
func prepareShell(l *launch) error {
	s := l.script
	options := []string{"-e"}
	if s.language.name == workflow.Bash {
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
	entry := s.main.path
	if !s.main.holds() {
		copied := part{label: s.main.label, code: s.main.code}
		if s.main.path != "" {
			copied.code = sourceAsZero(copied.code)
		}
		if entry, err = l.file(copied, ".sh", 0); err != nil {
			return err
		}
	}
	// $0 is the author's file, if there is one, also when it is a copy that runs.
	if zero := cmp.Or(s.main.path, entry); prelude != "" || zero != entry {
		l.cmd.Args = append(options, "-c", prelude+". "+quote(entry), zero)
	} else {
		l.cmd.Args = append(options, entry)
	}
	return nil
}

// sourceAsZero has ${BASH_SOURCE[0]}, which would name the copy and cannot be set, read $0 instead.
func sourceAsZero(code string) string {
	if !strings.Contains(code, "BASH_SOURCE") {
		return code
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return code // bash will report it
	}
	var spans [][2]uint
	for node := range syntax.Preorder(file) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == "BASH_SOURCE" {
			if start, end := p.Param.Pos().Offset(), p.Param.End().Offset(); p.Index == nil {
				spans = append(spans, [2]uint{start, end})
			} else if strings.HasPrefix(code[end:], "[0]") {
				spans = append(spans, [2]uint{start, end + uint(len("[0]"))})
			}
		}
	}
	slices.SortFunc(spans, func(a, b [2]uint) int { return cmp.Compare(a[0], b[0]) })
	var out strings.Builder
	var done uint
	for _, span := range spans {
		out.WriteString(code[done:span[0]] + "0")
		done = span[1]
	}
	return out.String() + code[done:]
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
		if !syntax.ValidName(r.name) {
			continue
		}
		word, err := shellWord(l, r.text)
		if err != nil {
			return "", err
		}
		assignments.add("unset ", r.name, "; ", r.name, "=", word, "\n")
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

// shellWord has a large text read from a file: bash takes quadratic time over a word with many quotes.
func shellWord(l *launch, text string) (string, error) {
	if len(text) < smallValue {
		return quote(text), nil
	}
	read := "command -p cat "
	if l.script.language.name == workflow.Bash {
		read = "<"
	}
	path, err := l.valueFile(text)
	dropped := text[len(strings.TrimRight(text, "\n")):] // by the substitution
	return "$(" + read + quote(path) + ")" + quote(dropped), err
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
