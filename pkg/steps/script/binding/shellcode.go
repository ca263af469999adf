package binding

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// codeFinder finds the references that a shell script hands to another interpreter as code. It starts
// from each interpreter's code, and follows it back through variables, pipes, files and functions.
type codeFinder struct {
	*shell
	commands  []*syntax.Stmt                // those that are simple commands
	piped     map[*syntax.Stmt]*syntax.Stmt // what is before the pipe
	outer     map[*syntax.Stmt]*syntax.Stmt // the block or loop around a statement
	read      map[string][]*syntax.Stmt     // the commands that fill each variable: read, mapfile and printf -v
	arrays    map[string][]*syntax.Word     // the items of each
	assigned  map[string][]*syntax.Word     // the values of each variable
	written   map[string][]*syntax.Stmt     // what is written to each file
	functions map[string]*syntax.FuncDecl   // by name
	owners    map[*syntax.ParamExp]string   // the function that an expansion is in
	callers   map[string][]*syntax.CallExpr // by the command's name
}

// flow is what reaches one interpreter as its code.
type flow struct {
	marks   []int
	written bool // the author wrote some of it
	seen    map[syntax.Node]bool
}

func (s *shell) findCode(file *syntax.File) {
	f := &codeFinder{shell: s, piped: map[*syntax.Stmt]*syntax.Stmt{}, assigned: map[string][]*syntax.Word{},
		outer: map[*syntax.Stmt]*syntax.Stmt{}, read: map[string][]*syntax.Stmt{}, arrays: map[string][]*syntax.Word{},
		written: map[string][]*syntax.Stmt{}, functions: map[string]*syntax.FuncDecl{},
		owners: map[*syntax.ParamExp]string{}, callers: map[string][]*syntax.CallExpr{}}
	for node := range syntax.Preorder(file) {
		f.note(node)
	}
	for _, stmt := range f.commands {
		args := f.spread(stmt.Cmd.(*syntax.CallExpr).Args)
		f.command(args, stmt)
		if function := f.functions[f.bare(args[0])]; function != nil {
			f.inline(function, args[1:], stmt)
		}
	}
}

func (f *codeFinder) note(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name != nil && n.Value != nil {
			f.assigned[n.Name.Value] = append(f.assigned[n.Name.Value], n.Value)
		}
		if n.Name != nil && n.Array != nil {
			for _, item := range n.Array.Elems {
				if item.Value != nil {
					f.arrays[n.Name.Value] = append(f.arrays[n.Name.Value], item.Value)
				}
			}
		}
	case *syntax.WordIter:
		f.assigned[n.Name.Value] = append(f.assigned[n.Name.Value], n.Items...)
	case *syntax.BinaryCmd:
		if isPipe(n) {
			f.piped[n.Y] = n.X
		}
	case *syntax.FuncDecl:
		if n.Name == nil {
			return
		}
		f.functions[n.Name.Value] = n
		for inner := range syntax.Preorder(n.Body) {
			if expansion, ok := inner.(*syntax.ParamExp); ok {
				f.owners[expansion] = n.Name.Value
			}
		}
	case *syntax.Stmt:
		f.noteStatement(n)
	}
}

func (f *codeFinder) noteStatement(stmt *syntax.Stmt) {
	var targets []*syntax.Word
	for _, r := range stmt.Redirs {
		if r.Op == syntax.RdrOut || r.Op == syntax.AppOut {
			targets = append(targets, r.Word)
		}
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		name := f.bare(call.Args[0])
		f.commands, f.callers[name] = append(f.commands, stmt), append(f.callers[name], call)
		switch name {
		case "tee":
			targets = append(targets, call.Args[1:]...)
		case "set": // which gives the script its $1, as a call does a function
			if len(call.Args) > 1 && call.Args[1].Lit() == "--" {
				f.callers[""] = append(f.callers[""], &syntax.CallExpr{Args: call.Args[1:]})
			}
		case "read", "mapfile", "readarray":
			for _, arg := range call.Args[1:] {
				f.read[arg.Lit()] = append(f.read[arg.Lit()], stmt)
			}
		case "printf":
			if len(call.Args) > 3 && call.Args[1].Lit() == "-v" {
				f.read[f.bare(call.Args[2])] = append(f.read[f.bare(call.Args[2])], stmt)
			}
		}
	} else if stmt.Cmd != nil {
		for _, inner := range children(stmt.Cmd) {
			f.outer[inner] = stmt
		}
	}
	for _, target := range targets {
		f.written[f.fileName(target)] = append(f.written[f.fileName(target)], stmt)
	}
}

// children returns the statements that are directly within a command.
func children(command syntax.Command) (stmts []*syntax.Stmt) {
	syntax.Walk(command, func(node syntax.Node) bool {
		inner, ok := node.(*syntax.Stmt)
		if ok {
			stmts = append(stmts, inner)
		}
		return !ok
	})
	return stmts
}

// spread puts the items of an array in place of "${NAME[@]}".
func (f *codeFinder) spread(args []*syntax.Word) (words []*syntax.Word) {
	for _, arg := range args {
		name, whole := strings.CutSuffix(strings.TrimPrefix(f.bare(arg), "${"), "[@]}")
		if whole && f.arrays[name] != nil {
			words = append(words, f.arrays[name]...)
		} else {
			words = append(words, arg)
		}
	}
	return words
}

func isPipe(n *syntax.BinaryCmd) bool { return n.Op == syntax.Pipe || n.Op == syntax.PipeAll }

// bare returns a word as written, without its quotes.
func (f *codeFinder) bare(word *syntax.Word) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.ReplaceAll(f.source(word), `"`, ""), "'", ""), `\`)
}

// fileName is the same for the ways in which a script may spell one file, as a Python module too.
func (f *codeFinder) fileName(word *syntax.Word) string {
	return strings.TrimSuffix(path.Base(strings.ReplaceAll(strings.ReplaceAll(f.bare(word), "{", ""), "}", "")), ".py")
}

// inline reads the commands of a function as if they stood where it is called.
func (f *codeFinder) inline(function *syntax.FuncDecl, args []*syntax.Word, caller *syntax.Stmt) {
	for node := range syntax.Preorder(function.Body) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		words := call.Args
		if i := slices.IndexFunc(words, func(w *syntax.Word) bool { return listed(f.bare(w), "$@ ${@}") }); i >= 0 {
			words = slices.Concat(words[:i], args, words[i+1:])
		}
		if len(words) > 0 {
			f.command(words, caller)
		}
	}
}

// command looks for interpreters in a command: at its start, or behind what only runs them.
func (f *codeFinder) command(words []*syntax.Word, stmt *syntax.Stmt) {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = f.bare(word)
	}
	first := path.Base(texts[0])
	if f.written[f.fileName(words[0])] != nil && strings.Contains(texts[0], "/") {
		f.run(first, unknownInterpreter(), invocation{files: []int{0}}, words, stmt)
	}
	wrapped := listed(first, wrappers) || f.functions[first] != nil || strings.Contains(texts[0], "$")
	for i := range words {
		name, in, options, ok := f.interpreter(words[i], texts[i], i == 0)
		if !ok || i > 0 && listed(first, "echo printf grep egrep") {
			continue
		}
		v := in.read(append(options, texts[i+1:]...))
		if i > 0 && !wrapped { // only an option such as python -c, or a dash, leaves no doubt that this is a command
			if in.operands != scriptFile || in.names == "" {
				continue
			}
			v = invocation{code: v.code, input: v.input && slices.Contains(texts[i:], "-")}
		}
		if len(v.code) > 0 && options == nil && (in.isShell() || name == "ssh") {
			v.input = readsInput(texts[i+1+v.code[0]]) && len(v.code) == 1
		}
		// xargs -I pastes its input into the code.
		v.input = v.input && first != "xargs" || first == "xargs" && v.code != nil && slices.ContainsFunc(texts[:i], func(t string) bool { return strings.HasPrefix(t, "-I") })
		f.run(name, in, v, slices.Concat(make([]*syntax.Word, len(options)), words[i+1:]), stmt)
	}
}

// interpreter tells which one a word names. A variable may hold options too, as PY="python3 -u" does.
func (f *codeFinder) interpreter(word *syntax.Word, text string, first bool) (name string, in interpreter, options []string, ok bool) {
	if !strings.ContainsAny(text, "$`"+markText) || strings.Contains(text, "/") && !strings.ContainsAny(path.Base(text), "$})`"+markText) {
		in, ok = interpreterNamed(text)
		return path.Base(text), in, nil, ok && (first || !listed(text, ". r at ed source script shell"))
	}
	if strings.Contains(text, markText) {
		return "the command", unknownInterpreter(), nil, first
	}
	values := f.assigned[strings.Trim(text, "${}")]
	for _, value := range values {
		fields := strings.Fields(f.bare(value))
		for i, field := range fields {
			if in, ok := interpreterNamed(strings.TrimRight(field, ")}`")); ok && !strings.Contains(field, markText) {
				if strings.Contains(f.bare(value), "$") {
					return text, in, nil, true
				}
				return text, in, fields[i+1:], true
			}
		}
	}
	if values != nil && !slices.ContainsFunc(values, func(w *syntax.Word) bool { return strings.ContainsAny(f.source(w), "$`"+markText) }) {
		return "", in, nil, false // the script names some other program
	}
	if strings.Contains(f.source(word), " ") && !strings.HasPrefix(text, "$(") && text[0] != '`' {
		return "", in, nil, false
	}
	// $PYTHON_BIN, ${PY:-python3} and $(command -v node) say what they hold.
	for _, piece := range slices.Backward(strings.FieldsFunc(text, func(r rune) bool { return r == '_' || r < 0x80 && !isWord(byte(r)) })) {
		if in, ok := interpreterNamed(piece); ok && !listed(strings.ToLower(piece), "r at ed source script") {
			return text, in, nil, true
		}
	}
	return text, unknownInterpreter(), nil, first
}

// run guards the references that reach one interpreter. Some of args may be nil.
func (f *codeFinder) run(name string, in interpreter, v invocation, args []*syntax.Word, stmt *syntax.Stmt) {
	code := &flow{seen: map[syntax.Node]bool{}}
	for _, i := range v.code {
		f.word(code, args[i])
	}
	for _, i := range v.files {
		f.file(code, args[i], stmt)
	}
	if v.input {
		f.input(code, stmt)
	}
	if !code.written {
		return // a value that is the whole of a program is meant as one
	}
	for _, at := range code.marks {
		guard := Guard{Runner: name, Rewrite: in.rewrite}
		for _, i := range v.code {
			if args[i] == nil || !listed("sed", in.names) {
				continue
			}
			if start, end := span(args[i]); start <= at && at < end && !strings.ContainsAny(f.src[start:at], "=") {
				guard.Number = !sedText(strings.TrimPrefix(f.src[start:at], "-e"))
			}
		}
		f.guard(at, guard)
	}
}

// fresh reports whether the flow has yet to take in a node.
func (c *flow) fresh(node syntax.Node) bool {
	seen := c.seen[node]
	c.seen[node] = true
	return !seen
}

// word adds the text that a word expands to.
func (f *codeFinder) word(c *flow, word *syntax.Word) {
	if word != nil && c.fresh(word) {
		f.parts(c, word.Parts)
	}
}

func (f *codeFinder) parts(c *flow, parts []syntax.WordPart) {
	for _, part := range parts {
		switch n := part.(type) {
		case *syntax.Lit:
			f.text(c, n, n.Value)
		case *syntax.SglQuoted:
			f.text(c, n, n.Value)
		case *syntax.DblQuoted:
			f.parts(c, n.Parts)
		case *syntax.CmdSubst:
			f.output(c, n.Stmts...)
		case *syntax.ParamExp:
			f.variable(c, n)
		}
	}
}

// text adds a literal, in whose value each reference is one byte.
func (f *codeFinder) text(c *flow, literal syntax.Node, value string) {
	sites := f.within(span(literal))
	for _, site := range sites {
		c.marks = append(c.marks, site.at)
	}
	c.written = c.written || len(strings.TrimSpace(value)) > len(sites)
}

func (f *codeFinder) variable(c *flow, n *syntax.ParamExp) {
	// The script may be escaping the value: ${x//...}, ${x@Q}.
	if n.Param == nil || n.Length || n.Repl != nil || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps {
		return
	}
	if n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "-=+") {
		f.word(c, n.Exp.Word)
	}
	name := n.Param.Value
	position, _ := strconv.Atoi(name)
	for _, call := range f.callers[f.owners[n]] {
		for i, arg := range call.Args {
			if i > 0 && (i == position || name == "*" || name == "@") {
				f.word(c, arg)
			}
		}
	}
	for _, stmt := range f.read[name] {
		if args := stmt.Cmd.(*syntax.CallExpr).Args; f.bare(args[0]) == "printf" {
			f.printed(c, slices.Concat(args[:1], args[3:]), stmt)
		} else {
			f.input(c, stmt)
		}
	}
	// Likewise x=$(escape "$x").
	if !slices.ContainsFunc(f.assigned[name], func(value *syntax.Word) bool { return f.rewrites(value, name) }) {
		for _, value := range f.assigned[name] {
			f.word(c, value)
		}
	}
}

// rewrites reports whether the value of a variable is worked out from its old one, and does not just hold it.
func (f *codeFinder) rewrites(value *syntax.Word, name string) bool {
	text := f.bare(value)
	return strings.HasPrefix(text, "${"+name+"/") || strings.HasPrefix(text, "${"+name+"@") ||
		strings.HasPrefix(text, "$(") && strings.Contains(strings.ReplaceAll(text, "{", ""), "$"+name)
}

// file adds what the script has put in a file.
func (f *codeFinder) file(c *flow, word *syntax.Word, reader *syntax.Stmt) {
	if word == nil {
		return
	}
	if substitution, ok := word.Parts[0].(*syntax.ProcSubst); ok {
		f.output(c, substitution.Stmts...)
	} else if isInput(f.bare(word)) {
		f.input(c, reader)
	} else {
		f.output(c, f.written[f.fileName(word)]...)
	}
}

// input adds what a statement reads.
func (f *codeFinder) input(c *flow, stmt *syntax.Stmt) {
	own := false
	for _, r := range stmt.Redirs {
		switch {
		case r.Hdoc != nil:
			f.word(c, r.Hdoc)
		case r.Op == syntax.WordHdoc:
			f.word(c, r.Word)
		case r.Op == syntax.RdrIn && !isInput(f.bare(r.Word)):
			f.file(c, r.Word, stmt)
		default:
			continue
		}
		own = true
	}
	if before := f.piped[stmt]; before != nil {
		f.output(c, before)
	} else if outer := f.outer[stmt]; outer != nil && !own {
		f.input(c, outer)
	}
}

// output adds what statements print, as far as they pass values on unchanged.
func (f *codeFinder) output(c *flow, stmts ...*syntax.Stmt) {
	for _, stmt := range stmts {
		if !c.fresh(stmt) {
			continue
		}
		switch n := stmt.Cmd.(type) {
		case nil: // $(<file)
			f.input(c, stmt)
		case *syntax.CallExpr:
			f.printed(c, n.Args, stmt)
		case *syntax.BinaryCmd:
			if !isPipe(n) {
				f.output(c, n.X)
			}
			f.output(c, n.Y)
		default:
			f.output(c, children(n)...)
		}
	}
}

func (f *codeFinder) printed(c *flow, args []*syntax.Word, stmt *syntax.Stmt) {
	if len(args) == 0 {
		return
	}
	switch name := f.bare(args[0]); {
	case name == "printf" && len(args) > 1 && strings.Contains(f.bare(args[1]), "%q"):
		c.written = true
	case name == "echo" || name == "printf":
		for _, arg := range args[1:] {
			if !listed(f.bare(arg), `-n -e %s %s\n`) {
				f.word(c, arg)
			}
		}
	case listed(name, "cat tee envsubst grep head tail sort uniq"):
		if name != "cat" || len(args) == 1 {
			f.input(c, stmt)
		}
		for _, arg := range args[1:] {
			f.file(c, arg, stmt)
		}
	case listed(name, "sed tr"):
		// With a value alone as their input, these may be escaping it. With code around it, they cannot.
		before := &flow{seen: c.seen}
		f.input(before, stmt)
		if before.written {
			c.marks, c.written = append(c.marks, before.marks...), true
		}
	case f.functions[name] != nil:
		f.output(c, f.functions[name].Body)
	}
}
