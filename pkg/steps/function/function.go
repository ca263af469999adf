// Package function runs the JavaScript of function steps. A function can log, wait and make HTTP
// requests; it has no files, processes or environment.
//
// The embedded interpreter can neither limit its memory nor stop a built-in, and a stack overflow in
// one ends the whole process. So functions run in engines: child processes that take one call at a
// time, and are reused. Begin at Engines.Call for braidrun's side, and at ServeIfAsked for the engine's.
package function

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

const (
	fileName = "function"
	// The opening adds no line, so the interpreter's line numbers are the author's.
	plainOpening, asyncOpening, closing = "(function(){", "(async function(){", "\n})"

	maxChecked = 256 << 10 // bytes of code; a longer sum could overflow the compiler's stack
)

// Function is the body of an async function, with its references turned into reads.
type Function struct {
	code   string
	values []binding.Value
}

// SyntaxError is code that does not compile.
type SyntaxError struct {
	Line    int // in the function, from 1
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Bind prepares a function to be called, any number of times.
func Bind(body template.Template) (*Function, error) {
	bound, problems := binding.Compile(workflow.FunctionLanguage, body)
	for _, p := range problems {
		if !p.Warning {
			return nil, errors.New(p.Message)
		}
	}
	return &Function{code: bound.Code, values: bound.Values}, nil
}

// Check returns a *SyntaxError for bad JavaScript. It works in this process, so it leaves to the
// engine whatever could bring that down.
func (f *Function) Check() error {
	_, err := compile(f.code, len(f.code) > maxChecked || hasBigPower(f.code))
	return err
}

// hasBigPower reports whether code may hold a constant such as 9n ** 9999999999n, which the
// compiler would work out.
func hasBigPower(code string) bool {
	if !strings.Contains(code, "**") && !strings.Contains(code, "<<") && !strings.Contains(code, ">>") {
		return false
	}
	for i := 1; i < len(code); i++ {
		if code[i] == 'n' && (code[i-1] >= '0' && code[i-1] <= '9' || strings.Contains(code, "0x")) {
			return true
		}
	}
	return false
}

// compile returns no program if it is only to parse.
func compile(code string, onlyParse bool) (program *goja.Program, err error) {
	// Setting up promises takes a new interpreter longer than most functions run.
	opening := plainOpening
	if strings.Contains(code, "await") {
		opening = asyncOpening
	}
	source := opening + code + closing
	// A sourceMappingURL comment would have the parser read a file.
	tree, err := goja.Parse(fileName, source, parser.WithDisableSourceMaps)
	if err == nil && !onlyParse {
		program, err = goja.CompileAST(tree, false)
	}
	if err == nil && len(tree.Body) == 1 {
		return program, nil
	}
	offset, message := len(source), "unexpected token }"
	if bad, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		offset, message = bad.Offset, bad.Message
	} else if err != nil {
		message = err.Error()
	}
	end := len(opening) + len(strings.TrimRight(code, " \t\n"))
	if offset > end && err != nil {
		message = "a bracket is left open, or one too many is closed"
	}
	return nil, &SyntaxError{Line: strings.Count(source[:max(0, min(offset, end))], "\n") + 1, Message: message}
}
