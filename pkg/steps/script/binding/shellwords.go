package binding

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// portableEcho stands in for sh's echo, which reads backslashes on some systems and not on others.
const portableEcho = `braidrun_echo() ( IFS=' '; if [ "$1" = -n ]; then shift; printf %b "$*"; else printf '%b\n' "$*"; fi ); `

// use returns the form that the command around a reference needs, or refuses the reference.
func (s *shell) use(at int, p place) (form Form, ok bool) {
	if p.arithmetic {
		return Integer, true
	}
	if !p.quoted && s.inRange(at) {
		s.refuse(at, "is in a {from..to} range, which the shell expands before any value", "use $(seq 1 REF)")
		return Text, false
	}
	switch n := s.path[p.depth-1].(type) {
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			return Operand, true
		}
	case *syntax.Assign:
		declaration, _ := s.path[p.depth-2].(*syntax.DeclClause)
		if n.Name == nil || declaration != nil && strings.ContainsAny(flags(declaration), "aAn") && p.word == n.Value {
			return Operand, true
		}
		s.stored[n.Name.Value] = append(s.stored[n.Name.Value], at)
	case *syntax.Redirect:
		if p.word == n.Word && (n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc) {
			s.refuse(at, "is in the word that ends a heredoc", "use a fixed word")
			return Text, false
		}
	case *syntax.CallExpr:
		return s.argument(at, n, p.word), true
	}
	return Text, true
}

func (s *shell) argument(at int, call *syntax.CallExpr, word *syntax.Word) Form {
	words := s.words(call)
	n := slices.Index(call.Args, word) - (len(call.Args) - len(words))
	if len(call.Args) == 1 && s.alone(word) {
		s.warn(at, "stands as a whole command, so its value is taken as one program's name", `to run it as a command line, write eval "REF"`)
	}
	if n < 1 {
		return Text
	}
	switch command := words[0]; {
	case command == "printf" && (n == 1 || n == 2 && words[1] == "--" || n == 3 && words[1] == "-v"):
		return Printf
	case command == "echo" && s.posix && len(words) == len(call.Args) && call.Args[0].Lit() == "echo":
		s.replaceEcho(call)
		return Escapes
	case command == "echo" && listed(words[1], "-e -ne -en"):
		return Escapes
	case listed(command, "read unset mapfile readarray let declare local typeset"), words[n-1] == "-v" && listed(command, "printf test ["):
		return Operand
	}
	return Text
}

func (s *shell) replaceEcho(call *syntax.CallExpr) {
	if file := s.path[0]; !s.redone[file] {
		s.redone[file] = true
		s.insert(0, portableEcho)
	}
	if !s.redone[call] {
		s.redone[call] = true
		start, end := span(call.Args[0])
		s.replace(start, end, "braidrun_echo")
	}
}

// words returns a command as written, without what merely runs it.
func (s *shell) words(call *syntax.CallExpr) []string {
	var words []string
	for _, arg := range call.Args {
		if word := s.source(arg); words != nil || !listed(word, "command builtin exec env sudo") {
			words = append(words, word)
		}
	}
	return words
}

// alone reports whether a word is one reference, quoted or not.
func (s *shell) alone(word *syntax.Word) bool { return strings.Trim(s.source(word), `"'`) == markText }

func (s *shell) inRange(at int) bool {
	if _, quoted := s.path[len(s.path)-1].(*syntax.SglQuoted); quoted {
		return false
	}
	const ends = "0123456789-." + markText
	start, end := len(strings.TrimRight(s.src[:at], ends)), s.past(at, ends)
	return s.byteAt(start-1) == '{' && s.byteAt(end) == '}' && strings.Contains(s.src[start:end], "..")
}

func (s *shell) declared(declaration *syntax.DeclClause) {
	options := flags(declaration)
	for _, arg := range declaration.Args {
		if arg.Name != nil && strings.Contains(options, "A") {
			s.tables[arg.Name.Value] = true
		}
		if arg.Name != nil && strings.Contains(options, "i") {
			s.numbers[arg.Name.Value] = true
		}
	}
}

func flags(declaration *syntax.DeclClause) (letters string) {
	for _, arg := range declaration.Args {
		if arg.Name == nil && arg.Value != nil && strings.HasPrefix(arg.Value.Lit(), "-") {
			letters += arg.Value.Lit()
		}
	}
	return letters
}
