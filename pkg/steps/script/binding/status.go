package binding

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"braidrun/pkg/workflow/template"
)

// Statuses finds where shell scripts read the exit status of a command whose failure would have
// ended them, as they run with -e. The zero value is ready for a preamble, and then its script.
type Statuses struct {
	off    bool // after set +e
	found  Spans
	tested map[string]bool // the commands that are called where -e does not apply
}

// Find returns the places in the script's source where the status can only be 0.
func (s *Statuses) Find(script template.Template) Spans {
	if !strings.Contains(script.Source, "?") && !strings.Contains(script.Source, "PIPESTATUS") && !strings.Contains(script.Source, "set +") {
		return nil
	}
	source := []byte(script.Source)
	for _, ref := range script.Refs() {
		copy(source[ref.Start:], strings.Repeat("_", len(ref.Text)))
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(string(source)), "")
	if err != nil {
		return nil // the shell will report it
	}
	s.found, s.tested = nil, map[string]bool{}
	var functions []*syntax.FuncDecl
	s.list(file.Stmts, &functions)
	for _, function := range functions {
		if function.Name != nil && !s.tested[function.Name.Value] && !strings.Contains(script.Source, "set +") {
			s.statement(function.Body, new([]*syntax.FuncDecl))
		}
	}
	return s.found
}

func (s *Statuses) list(stmts []*syntax.Stmt, functions *[]*syntax.FuncDecl) {
	for i, stmt := range stmts {
		if i > 0 && !s.off && endsOnFailure(stmts[i-1]) {
			s.read(stmt)
		}
		s.statement(stmt, functions)
	}
}

// statement follows set, and goes into the lists that -e applies to.
func (s *Statuses) statement(stmt *syntax.Stmt, functions *[]*syntax.FuncDecl) {
	if stmt.Negated {
		s.test(stmt)
		return
	}
	switch n := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		s.set(n)
		s.test(substitutions(n)...)
	case *syntax.FuncDecl:
		*functions = append(*functions, n)
	case *syntax.Block:
		s.list(n.Stmts, functions)
	case *syntax.Subshell:
		off := s.off
		s.list(n.Stmts, functions)
		s.off = off
	case *syntax.BinaryCmd:
		s.test(n.X)
		s.statement(n.Y, functions)
	case *syntax.IfClause:
		for ; n != nil; n = n.Else {
			s.test(n.Cond...)
			s.list(n.Then, functions)
		}
	case *syntax.WhileClause:
		s.test(n.Cond...)
		s.list(n.Do, functions)
	case *syntax.ForClause:
		s.list(n.Do, functions)
	case *syntax.CaseClause:
		for _, item := range n.Items {
			s.list(item.Stmts, functions)
		}
	}
}

func substitutions(call *syntax.CallExpr) (stmts []*syntax.Stmt) {
	for node := range syntax.Preorder(call) {
		if substitution, ok := node.(*syntax.CmdSubst); ok {
			stmts = append(stmts, substitution.Stmts...)
		}
	}
	return stmts
}

func (s *Statuses) test(stmts ...*syntax.Stmt) {
	for _, stmt := range stmts {
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				s.tested[call.Args[0].Lit()] = true
			}
		}
	}
}

func (s *Statuses) set(call *syntax.CallExpr) {
	if len(call.Args) == 0 || call.Args[0].Lit() != "set" {
		return
	}
	for i, arg := range call.Args[1:] {
		option := arg.Lit()
		if option == "errexit" {
			option = call.Args[i].Lit() + "e"
		}
		if strings.IndexAny(option, "+-") == 0 && strings.Contains(option, "e") {
			s.off = option[0] == '+'
		}
	}
}

func endsOnFailure(stmt *syntax.Stmt) bool {
	if stmt.Negated || stmt.Background {
		return false
	}
	switch n := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if len(n.Args) == 0 {
			return substitutions(n) != nil
		}
		return !listed(n.Args[0].Lit(), "true : echo set")
	case *syntax.BinaryCmd:
		return isPipe(n)
	case *syntax.Subshell, *syntax.TestClause, *syntax.ArithmCmd:
		return true
	}
	return false
}

// read notes where a statement reads the status before any command of its own has set it.
func (s *Statuses) read(stmt *syntax.Stmt) {
	var first syntax.Node = stmt.Cmd
	switch n := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		s.read(n.X)
		return
	case *syntax.IfClause:
		if len(n.Cond) > 0 {
			s.read(n.Cond[0])
		}
		return
	case *syntax.CaseClause:
		first = n.Word
	case *syntax.CallExpr:
		if len(n.Args) > 0 && listed(n.Args[0].Lit(), "exit return") {
			return // which is what -e does
		}
	case *syntax.DeclClause, *syntax.TestClause, *syntax.ArithmCmd:
	default:
		return
	}
	syntax.Walk(first, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && listed(p.Param.Value, "? PIPESTATUS") {
			start, end := span(p)
			s.found = append(s.found, [2]int{start, end})
		}
		_, nested := node.(*syntax.CmdSubst)
		return !nested
	})
}
