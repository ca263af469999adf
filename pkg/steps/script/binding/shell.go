package binding

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell binds bash and sh from their syntax tree. This file finds how a reference is quoted;
// shellwords.go finds what the command around it will do with the value, and shellcode.go
// whether it reaches another interpreter.
type shell struct {
	*rewriter
	posix bool
	text  string        // src with a parsable byte for each mark
	path  []syntax.Node // from the file down to the node in hand

	tables  map[string]bool  // arrays declared with -A, whose keys are not evaluated
	numbers map[string]bool  // variables that arithmetic reads
	stored  map[string][]int // the references assigned to each variable
	redone  map[syntax.Node]bool
}

func bindShell(r *rewriter, posix bool) {
	s := &shell{rewriter: r, posix: posix, tables: map[string]bool{}, numbers: map[string]bool{},
		stored: map[string][]int{}, redone: map[syntax.Node]bool{}}
	file, err := s.parse()
	if err != nil {
		var syntaxErr syntax.ParseError
		if errors.As(err, &syntaxErr) {
			err = fmt.Errorf("line %d of the script: %s", syntaxErr.Pos.Line(), syntaxErr.Text)
		}
		r.skip(0, len(r.src))
		r.refuse(r.sites[0].at, "is in a script that cannot be parsed: "+err.Error(), "correct the script, or read the value from the environment")
		return
	}
	syntax.Walk(file, s.visit)
	s.findCode(file)
	for variable := range s.numbers {
		for _, at := range s.stored[variable] {
			if site := s.site(at); site.form == Text {
				site.form = Operand
			}
		}
	}
}

func (s *shell) parse() (*syntax.File, error) {
	text := []byte(s.src)
	for _, site := range s.sites {
		i := site.at - 1
		for isWord(s.byteAt(i)) {
			i--
		}
		text[site.at] = '_'
		if s.byteAt(i) == '$' {
			text[site.at] = '%' // which cannot lengthen the name of a variable
		}
	}
	s.text = string(text)
	parse := func(variant syntax.LangVariant) (*syntax.File, error) {
		return syntax.NewParser(syntax.KeepComments(true), syntax.Variant(variant)).Parse(strings.NewReader(s.text), "")
	}
	// Where sh is bash, people use what bash has.
	if s.posix && !strings.Contains(s.text, "[[") && !strings.Contains(s.text, "((") {
		if file, err := parse(syntax.LangPOSIX); err == nil {
			return file, nil
		}
	}
	return parse(syntax.LangBash)
}

func span(n syntax.Node) (start, end int) { return int(n.Pos().Offset()), int(n.End().Offset()) }

func (s *shell) visit(n syntax.Node) bool {
	if n == nil {
		s.path = s.path[:len(s.path)-1]
		return true
	}
	s.path = append(s.path, n)
	switch n := n.(type) {
	case *syntax.Comment:
		start, _ := span(n)
		s.skip(start, min(start+1+len(n.Text), s.find(start, "\n")))
	case *syntax.DeclClause:
		s.declared(n)
	case *syntax.Lit:
		if s.place().arithmetic {
			s.numbers[n.Value] = true
		}
		s.bindIn(n)
	case *syntax.SglQuoted:
		s.bindIn(n)
	}
	return true
}

// place is where a piece of a word stands, within the nearest command.
type place struct {
	word       *syntax.Word // the outermost
	depth      int          // of that word in the path
	quoted     bool         // an expansion is not split, and a quote would be text or end the quotation
	heredoc    *syntax.Redirect
	arithmetic bool
	backquoted bool
}

func (s *shell) place() (p place) {
	decided := false // on quoting
	i := len(s.path) - 2
climb:
	for ; i >= 0; i-- {
		child := s.path[i+1]
		switch n := s.path[i].(type) {
		case *syntax.Stmt:
			break climb
		case *syntax.Word:
			p.word, p.depth = n, i
		case *syntax.DblQuoted:
			p.quoted, decided = p.quoted || !decided, true
		case *syntax.Redirect:
			if n.Hdoc != nil && child == n.Hdoc {
				p.heredoc, p.quoted = n, p.quoted || !decided
			}
		case *syntax.ParamExp:
			// A pattern has its own quoting; the default of ${x:-...} shares that around it.
			decided = decided || n.Exp == nil || !strings.ContainsAny(n.Exp.Op.String(), "-=?+")
			sliced := n.Slice != nil && (child == n.Slice.Offset || child == n.Slice.Length)
			p.arithmetic = p.arithmetic || sliced || child == n.Index && n.Param != nil && !s.tables[n.Param.Value]
		case *syntax.Assign:
			p.arithmetic = p.arithmetic || child == n.Index && n.Name != nil && !s.tables[n.Name.Value]
		case *syntax.ArrayElem:
			array, _ := s.path[i-2].(*syntax.Assign)
			p.arithmetic = p.arithmetic || child == n.Index && (array == nil || array.Name == nil || !s.tables[array.Name.Value])
		case *syntax.BinaryTest:
			p.arithmetic = p.arithmetic || listed(n.Op.String(), "-eq -ne -lt -le -gt -ge")
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
			p.arithmetic = true
		}
	}
	p.backquoted = slices.ContainsFunc(s.path[:i+1], func(n syntax.Node) bool {
		substitution, ok := n.(*syntax.CmdSubst)
		return ok && substitution.Backquotes
	})
	return p
}

// bindIn binds the references in a literal piece of a word.
func (s *shell) bindIn(n syntax.Node) {
	start, end := span(n)
	sites := s.within(start, end)
	if len(sites) == 0 {
		return
	}
	p := s.place()
	switch s.path[len(s.path)-2].(type) {
	case *syntax.Word, *syntax.DblQuoted, *syntax.ExtGlob:
	default:
		for _, site := range sites {
			s.refuse(site.at, "is in the name of a variable or function, where it would be code", "use a fixed name")
		}
		return
	}
	single, _ := n.(*syntax.SglQuoted)
	plain := p.heredoc != nil && strings.ContainsAny(s.source(p.heredoc.Word), `'"\`)
	for _, site := range sites {
		at := site.at
		dollar := s.byteAt(at-1) == '$' && at > start && !s.escaped(at-1) // a price, as in ${{var:total}}
		if p.backquoted && (plain || dollar || s.byteAt(at-1) == '\\') {
			s.refuse(at, "needs escapes that backquotes would change", "write $(...) in place of the backquotes")
			continue
		}
		form, ok := s.use(at, p)
		switch {
		case !ok:
		case plain:
			s.unquote(p.heredoc)
			s.bind(at, form, "", "")
		case p.quoted || p.arithmetic && single == nil:
			s.bindQuoted(at, form, "", "")
			if dollar {
				s.insert(at-1, `\`)
			}
		case single != nil && single.Dollar:
			s.bindQuoted(at, form, `'"`, `"$'`)
		case single != nil:
			s.bind(at, form, `'"`, `"'`)
		default:
			s.bind(at, form, `"`, `"`)
			if dollar {
				s.insert(at-1, `\`)
			} else if s.escaped(at) {
				s.replace(at-1, at, "")
			}
		}
	}
}

func (s *shell) source(n syntax.Node) string {
	start, end := span(n)
	return s.src[start:end]
}

// unquote respells a heredoc that expands nothing as one that expands only the values.
func (s *shell) unquote(heredoc *syntax.Redirect) {
	if s.redone[heredoc] {
		return
	}
	s.redone[heredoc] = true
	const fresh = "BRAIDRUN_END_OF_TEXT"
	old := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(s.source(heredoc.Word))
	start, end := span(heredoc.Word)
	s.replace(start, end, fresh)
	body, _ := span(heredoc.Hdoc)
	for line := body; line < len(s.src); {
		first, stop := line, s.find(line, "\n")
		if heredoc.Op == syntax.DashHdoc {
			first = s.past(line, "\t")
		}
		if s.src[first:stop] == old {
			s.replace(first, stop, fresh)
			return
		}
		s.escapeAll(first, stop, "\\$`")
		line = stop + 1
	}
}
