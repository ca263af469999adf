package parser

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"braidrun/pkg/workflow/diag"
)

// searchLimit is the size of file, in bytes, up to which a syntax error's line is searched for.
const searchLimit = 2 << 20

// splitError takes apart yaml.v3's "yaml: line N: problem". The line is 1 if it gives none.
func splitError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if number, rest, ok := strings.Cut(strings.TrimPrefix(problem, "line "), ": "); ok {
		if n, err := strconv.Atoi(number); err == nil {
			return n, rest
		}
	}
	return 1, problem
}

// faultyLine finds the line at fault. yaml.v3 often names the start of the enclosing block, so
// this looks for the shortest run of lines that fails in the same way.
func faultyLine(src *diag.Source, err error) int32 {
	named, problem := splitError(err)
	if len(src.Text) > searchLimit || strings.Contains(problem, "end of stream") {
		return int32(named)
	}
	lines := strings.Count(src.Text, "\n") + 1
	extra := sort.Search(lines-named, func(i int) bool {
		_, again := documents(src.Text[:src.Offset(diag.Pos{Line: int32(named + i + 1), Col: 1})])
		if again == nil {
			return false
		}
		_, same := splitError(again)
		return same == problem
	})
	return int32(named + extra)
}

// reportSyntax turns yaml.v3's error into one that names the cause, at its line.
func reportSyntax(src *diag.Source, r diag.Reporter, err error) {
	if reportOddBreak(src, r) {
		return
	}
	_, problem := splitError(err)
	line := faultyLine(src, err)
	oddSpace := regexp.MustCompile(`(?:^ *-?|^ *(?:- )?\w+:)([\x{a0}\x{3000}])`)
	if strings.Contains(problem, "mapping values are not allowed") && oddSpace.MatchString(src.Line(line-1)) {
		line-- // it was read as text, which this line would continue
	}
	text := src.Line(line)
	odd := oddSpace.FindStringSubmatchIndex(text)
	indent := len(text) - len(strings.TrimLeft(text, " \t"))
	at := func(offset int) diag.Pos { return src.At(src.Offset(diag.Pos{Line: line, Col: 1}) + offset) }
	report := func(offset int, message, hint string) {
		r.Errorf(at(offset), diag.Syntax, "%s", message).Fix("%s", hint)
	}
	bare := regexp.MustCompile(`(?:^\s*-|:)\s+(\{\{)`).FindStringSubmatchIndex(text)
	switch tab := strings.IndexByte(text[:indent], '\t'); {
	case isTooDeep(err):
		reportTooDeep(r, at(indent))
	case tab >= 0:
		r.Errorf(point(at(tab)), diag.Syntax, "a tab indents this line").Fix("YAML is indented with spaces")
	case strings.HasPrefix(text, "```"):
		report(0, "a Markdown code fence is not YAML", "remove this line, and any other fence")
	case odd != nil:
		reportOddSpace(r, point(at(odd[2])))
	case bare != nil:
		report(bare[2], unquotedMessage, unquotedHint)
	case strings.Contains(problem, "control characters"):
		report(max(0, strings.IndexFunc(text, func(c rune) bool { return c != '\t' && unicode.IsControl(c) })),
			"the line holds a control character", `remove it, or write it as an escape such as "\e" inside double quotes`)
	case strings.Contains(problem, "end of stream"), strings.Contains(problem, "document indicator"):
		report(max(0, strings.LastIndexAny(text, `"'`)), "a quote is never closed", "close it")
	case strings.Contains(problem, "mapping values are not allowed") && strings.Count(text+" ", ": ") > 1:
		report(strings.LastIndex(text+" ", ": "), `unquoted text holds ": "`, "put the value in quotes, or write it as a | block")
	case strings.Contains(problem, "unknown escape"), strings.Contains(problem, "hexdecimal"):
		report(max(0, strings.IndexByte(text, '\\')), "a backslash in double quotes starts an escape that YAML does not know", "use single quotes")
	case strings.Contains(problem, "expected ','"):
		report(max(indent, strings.LastIndexAny(text, "[{")), "invalid YAML: "+problem, "close the bracket, and quote any item that holds : , [ ] { or }")
	case strings.Contains(problem, "unknown anchor"):
		report(max(0, strings.IndexByte(text, '*')), problem, "define it with & further up, or put text that starts with * in quotes")
	case strings.Contains(problem, "cannot start any token"):
		report(indent, "invalid YAML: "+problem, "put a value that starts with @, ` or % in quotes")
	default:
		report(indent, "invalid YAML: "+problem, "check this line's indentation, and that each key ends in a colon and a space")
	}
}

// reportOddBreak reports a character that YAML takes for a line end and editors do not, if it is
// what keeps the file from parsing.
func reportOddBreak(src *diag.Source, r diag.Reporter) bool {
	const breaks = "\u0085\u2028\u2029"
	at := strings.IndexAny(src.Text, breaks)
	if at < 0 {
		return false
	}
	if _, err := documents(strings.Join(strings.FieldsFunc(src.Text, func(c rune) bool { return strings.ContainsRune(breaks, c) }), " ")); err != nil {
		return false
	}
	char, _ := utf8.DecodeRuneInString(src.Text[at:])
	r.Errorf(point(src.At(at)), diag.Syntax, "YAML reads the invisible character %U as a line end", char).Fix("replace each with a space or a real line end")
	return true
}

// reportOddSpace reports a space that a web page or an input method left, which YAML reads as a letter.
func reportOddSpace(r diag.Reporter, pos diag.Pos) {
	r.Errorf(pos, diag.Syntax, "a no-break or full-width space stands where YAML needs a plain one").Fix("retype the space")
}

const (
	unquotedMessage = "YAML reads an unquoted {{ as the start of a mapping"
	unquotedHint    = `put the value in quotes: "{{var:name}}"`
)
