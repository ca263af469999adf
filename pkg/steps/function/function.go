// Package function runs the JavaScript of function steps on an embedded engine.
//
// A function is compiled once, and each call gets an engine of its own. It can log, wait and make
// HTTP requests; it has no files, processes or environment.
package function

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"braidrun/pkg/steps/fetch"
	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

const (
	fileName = "function"
	// The opening adds no line, so the engine's line numbers are the author's.
	plainOpening, asyncOpening, closing = "(function(){", "(async function(){", "\n})"

	maxDepth  = 10000   // calls
	maxGrowth = 1 << 30 // bytes that the heap may grow by while a function computes
)

// Function is compiled code. It is safe for concurrent use.
type Function struct {
	program *goja.Program
	values  []binding.Value
	locales bool // the code may call a method that takes a locale
}

// SyntaxError is code that does not compile.
type SyntaxError struct {
	Line    int // in the function, from 1
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Compile compiles the body of an async function. Bad JavaScript is a *SyntaxError.
func Compile(body template.Template) (*Function, error) {
	bound, problems := binding.Compile(workflow.FunctionLanguage, body)
	for _, p := range problems {
		if !p.Warning {
			return nil, errors.New(p.Message)
		}
	}
	// Setting up promises takes a new engine longer than most functions run.
	opening := plainOpening
	if strings.Contains(bound.Code, "await") {
		opening = asyncOpening
	}
	source := opening + bound.Code + closing
	// A sourceMappingURL comment would have the parser read a file.
	tree, err := goja.Parse(fileName, source, parser.WithDisableSourceMaps)
	f := &Function{values: bound.Values, locales: strings.Contains(bound.Code, "ocale")}
	if err == nil {
		f.program, err = goja.CompileAST(tree, false)
	}
	if err == nil && len(tree.Body) == 1 {
		return f, nil
	}
	offset, message := len(source), "unexpected token }"
	if bad, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		offset, message = bad.Offset, bad.Message
	} else if err != nil {
		message = err.Error()
	}
	end := len(opening) + len(strings.TrimRight(bound.Code, " \t\n"))
	if offset > end && err != nil {
		message = "a bracket is left open, or one too many is closed"
	}
	return nil, &SyntaxError{Line: strings.Count(source[:max(0, min(offset, end))], "\n") + 1, Message: message}
}

// Host is what a call can reach.
type Host struct {
	Resolve func(*template.Ref) (string, error)
	Log     func(text string)
	Client  fetch.Client
	// Observe is called for each request, after which the result depends on more than the values read.
	Observe func()
}

// Call returns the function's result: a string as it is, undefined as empty, and the rest as JSON.
func (f *Function) Call(ctx context.Context, host Host) (string, error) {
	values := make([]value, len(f.values))
	for i, v := range f.values {
		text, err := host.Resolve(v.Ref)
		if err == nil {
			values[i].text, values[i].isJSON, err = v.Prepare(text)
		}
		if err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := newCall(ctx, host)
	type result struct {
		output string
		err    error
	}
	// An interrupt cannot stop a built-in, such as a slow regular expression, so the engine has a
	// goroutine that can be left behind.
	done := make(chan result, 1)
	go func() {
		output, err := c.run(f, values)
		done <- result{output, err}
	}()
	watch := time.NewTicker(100 * time.Millisecond)
	defer watch.Stop()
	var base uint64
	for {
		select {
		case r := <-done:
			return r.output, r.err
		case <-ctx.Done():
			c.vm.Interrupt(nil)
			return "", context.Cause(ctx)
		case <-watch.C:
			// The engine has no memory limit. What the heap gains while a call waits is not its doing.
			if heap := heapSize(); base == 0 || c.waiting.Load() {
				base = heap
			} else if heap > base+maxGrowth {
				cancel(errors.New("the function took more than 1 GiB of memory; use a code step for work of this size"))
			}
		}
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
