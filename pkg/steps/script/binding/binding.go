// Package binding rewrites the references in a script into expressions that read their values as
// data. No value ever enters the code, so a script is compiled once, whatever it is run with, and
// the worst that a misread quotation can do is give a syntax error or the wrong text.
//
// A script may still hand a value on to another interpreter as code. Where that can be seen, the
// value gets a Guard.
//
// Line numbers are kept. Each language has a file that tells how a reference is quoted.
package binding

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

const (
	// Array is the global through which a script reads value n, as Array[n] (from 0, in Lua too).
	// In Ruby the name starts with "$".
	Array = "_braidrun"
	// ShellPrefix, followed by n, names the variable that holds value n in a shell.
	ShellPrefix = "BRAIDRUN_REF_"
)

// Program is a script with no reference left in it.
type Program struct {
	Code   string
	Values []Value // what the code reads; a reference in a comment is not among them

	commented map[*template.Ref]bool // and, if there are problems, those that were refused
}

// Problem is a reference that cannot be bound, or that is unlikely to do what its author meant.
type Problem struct {
	Ref           *template.Ref
	Warning       bool // the program can run
	Message, Hint string
}

// Compile binds a script in any workflow.Language.
// The program must not be run if there is a problem other than a warning.
func Compile(language workflow.Language, script template.Template) (Program, []Problem) {
	return CompileAfter(language, script, 0)
}

// CompileAfter is Compile for a script that follows a preamble: it numbers its values from first.
func CompileAfter(language workflow.Language, script template.Template, first int) (Program, []Problem) {
	r := newRewriter(script)
	if len(r.sites) == 0 && (language != workflow.FunctionLanguage || strings.Contains(r.src, markText)) {
		return Program{Code: r.src}, nil
	}
	if strings.Count(r.src, markText) > len(r.sites) {
		return Program{}, []Problem{{Ref: r.sites[0].ref, Message: "the script holds a NUL byte", Hint: "write it as an escape"}}
	}
	before, after := Array+"[", "]"
	switch language {
	case workflow.Bash, workflow.CLI:
		before, after = "${"+ShellPrefix, "}"
		bindShell(r, language == workflow.CLI)
	case workflow.Python:
		python{r}.code(0, false)
	case workflow.JavaScript, workflow.TypeScript, workflow.FunctionLanguage:
		javascript{r, language != workflow.FunctionLanguage}.code(0, false)
	case workflow.Ruby:
		before = "$" + before
		(&ruby{rewriter: r}).code(0, false)
	case workflow.Lua:
		lua{r}.code()
	default:
		return Program{Code: script.Source}, nil // the parser reports an unknown language
	}
	if len(r.sites) > 0 {
		r.findCalls(language)
	}
	return r.finish(first, before, after), r.problems
}

// mark stands for a reference in the text that the lexers read.
const (
	mark     = 0
	markText = "\x00"
)

// unbound replaces a reference in a comment. The text as written may hold what ends the comment.
const unbound = "_"

// rewriter gathers what a lexer decides about each reference, and its edits to the text around.
type rewriter struct {
	src      string
	sites    []site
	edits    []edit
	problems []Problem
	depth    int // of code within strings within code
}

// maxDepth keeps a lexer within its stack. The references that it leaves unread are refused.
const maxDepth = 1000

type site struct {
	at            int // in src
	ref           *template.Ref
	state         state
	form          Form
	guard         Guard
	before, after string // around the expression
}

type state int

const (
	unseen state = iota
	bound
	left // in a comment, or refused
)

// edit replaces src[start:end], which holds no mark.
type edit struct {
	start, end int
	text       string
}

func newRewriter(script template.Template) *rewriter {
	r := &rewriter{src: script.Source}
	if script.Parts == nil {
		return r
	}
	var src strings.Builder
	for _, part := range script.Parts {
		if part.Ref == nil {
			src.WriteString(part.Text)
			continue
		}
		r.sites = append(r.sites, site{at: src.Len(), ref: part.Ref})
		src.WriteByte(mark)
	}
	r.src = src.String()
	return r
}

// within returns the references in src[start:end].
func (r *rewriter) within(start, end int) []site {
	index := func(at int) int {
		i, _ := slices.BinarySearchFunc(r.sites, at, func(s site, at int) int { return cmp.Compare(s.at, at) })
		return i
	}
	return r.sites[index(start):index(max(start, end))]
}

func (r *rewriter) site(at int) *site { return &r.within(at, at+1)[0] }

func (r *rewriter) bind(at int, form Form, before, after string) {
	s := r.site(at)
	s.state, s.form, s.before, s.after = bound, form, before, after
}

// bindQuoted binds a reference in a literal where a backslash escapes. One just before the
// reference is kept as text, as in "C:\{{var:folder}}".
func (r *rewriter) bindQuoted(at int, form Form, before, after string) {
	if r.escaped(at) {
		before = `\` + before
	}
	r.bind(at, form, before, after)
}

// bindBare binds a reference that stands as an expression of its own.
func (r *rewriter) bindBare(at int) {
	previous, next := r.byteAt(at-1), r.byteAt(at+1)
	member := previous == '.' && r.byteAt(at-2) != '.'
	if isWord(previous) || isWord(next) || member || next == mark || previous == mark || next == '.' && isDigit(r.byteAt(at+2)) {
		r.refuse(at, "is part of a name or a number, where it would be code", "put it in a string, or let it stand alone")
	} else if r.site(at).ref.AsText {
		r.bind(at, Text, "", "")
	} else {
		r.bind(at, Parsed, "", "")
	}
}

// formatted notes that the references at marks stand in a format string.
func (r *rewriter) formatted(marks []int, form Form) {
	for _, at := range marks {
		r.site(at).form = form
	}
}

// skip leaves the references of a comment as they are, and returns its end.
func (r *rewriter) skip(start, end int) int {
	sites := r.within(start, end)
	for i := range sites {
		sites[i].state = left
	}
	return end
}

// guard lets only a plain word or number through a reference that is part of another program.
func (r *rewriter) guard(at int, g Guard) {
	s := r.site(at)
	if s.state != bound || s.form == Integer || s.guard != (Guard{}) {
		return
	}
	s.guard = g
	r.warn(at, g.demand(), g.Rewrite)
}

func (r *rewriter) refuse(at int, message, hint string) {
	r.warn(at, message, hint)
	r.site(at).state, r.problems[len(r.problems)-1].Warning = left, false
}

func (r *rewriter) warn(at int, message, hint string) {
	ref := r.site(at).ref
	r.problems = append(r.problems, Problem{ref, true, ref.Text + " " + message, strings.ReplaceAll(hint, "REF", ref.Text)})
}

func (r *rewriter) replace(start, end int, text string) {
	r.edits = append(r.edits, edit{start, end, text})
}

func (r *rewriter) insert(at int, text string) { r.replace(at, at, text) }

// escapeAll puts a backslash before each of the special bytes in src[start:end].
func (r *rewriter) escapeAll(start, end int, special string) {
	for i := start; i < end; i++ {
		if strings.IndexByte(special, r.src[i]) >= 0 {
			r.insert(i, `\`)
		}
	}
}

func (r *rewriter) finish(first int, before, after string) Program {
	type key struct {
		text  string
		form  Form
		guard Guard
	}
	var p Program
	numbers := map[key]int{}
	for _, s := range r.sites {
		if s.state == unseen {
			r.refuse(s.at, "stands where a script cannot take a value", "assign it to a variable first, and use that")
		}
		if s.state != bound {
			if p.commented == nil {
				p.commented = map[*template.Ref]bool{}
			}
			p.commented[s.ref] = true
			r.replace(s.at, s.at+1, unbound)
			continue
		}
		n, ok := numbers[key{s.ref.Text, s.form, s.guard}]
		// Like two literals, two parsed values are two objects.
		if !ok || s.form == Parsed {
			n = first + len(p.Values)
			numbers[key{s.ref.Text, s.form, s.guard}] = n
			p.Values = append(p.Values, Value{s.ref, s.form, s.guard})
		}
		r.replace(s.at, s.at+1, s.before+before+strconv.Itoa(n)+after+s.after)
	}
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	var code strings.Builder
	done := 0
	for _, e := range r.edits {
		code.WriteString(r.src[done:max(done, e.start)])
		code.WriteString(e.text)
		done = max(done, e.end)
	}
	p.Code = code.String() + r.src[done:]
	return p
}
