package function

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"braidrun/pkg/steps/script/binding"
)

// call is one run of a function, in an interpreter of its own.
type call struct {
	*server
	vm    *goja.Runtime
	exact *exactJSON

	requests    map[int]func(answer) error // what settles each request that has no reply yet
	queued      []*request                 // those among them that wait their turn
	lastRequest int
	timers      []timer // in the order that they fire
	lastTimer   int64
	unhandled   []*goja.Promise
}

func (c *call) run(program *goja.Program, t *task) (output string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err, _ = fault.(error)
			if err == nil {
				err = fmt.Errorf("the JavaScript engine broke down: %v", fault)
			}
		}
		err = c.explain(err)
	}()
	c.prepare(t.Values)
	if strings.Contains(t.Code, "JSON") {
		c.json()
	}
	if strings.Contains(t.Code, "ocale") {
		c.guardLocales()
	}
	compiled := must(c.vm.RunProgram(program))
	body, ok := goja.AssertFunction(compiled)
	if !ok {
		return "", errors.New("the function closes a brace that it did not open")
	}
	result, err := c.settle(must(body(goja.Undefined())))
	if err != nil {
		return "", err
	}
	// A request that was not awaited is still seen through: it may be the point of the step.
	for len(c.requests) > 0 {
		if err := c.next(); err != nil {
			return "", err
		}
	}
	if len(c.unhandled) > 0 {
		return "", fmt.Errorf("a promise that nothing awaits was rejected: %w", c.thrown(c.unhandled[0].Result()))
	}
	return c.output(result)
}

// settle waits for a value that is a promise.
func (c *call) settle(v goja.Value) (goja.Value, error) {
	if v.ExportType() != reflect.TypeFor[*goja.Promise]() {
		return v, nil
	}
	promise := v.Export().(*goja.Promise)
	for promise.State() == goja.PromiseStatePending {
		if err := c.next(); err != nil {
			return nil, err
		}
	}
	if promise.State() == goja.PromiseStateRejected {
		return nil, c.thrown(promise.Result())
	}
	return promise.Result(), nil
}

// must throws an error: into the script if one is running, else to run.
func must(v goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return v
}

func (c *call) prepare(values []value) {
	vm := c.vm
	vm.SetMaxCallStackSize(maxDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	vm.SetPromiseRejectionTracker(func(p *goja.Promise, operation goja.PromiseRejectionOperation) {
		if operation == goja.PromiseRejectionReject {
			c.unhandled = append(c.unhandled, p)
		} else if i := slices.Index(c.unhandled, p); i >= 0 {
			c.unhandled = slices.Delete(c.unhandled, i, i+1)
		}
	})
	items := make([]any, len(values))
	for i, v := range values {
		items[i] = v.Text
		if v.IsJSON {
			items[i] = c.parse(v.Text)
		}
	}
	_ = vm.GlobalObject().SetPrototype(vm.NewDynamicObject(&globals{call: c, made: map[string]goja.Value{binding.Array: vm.NewArray(items...)}}))
}

// next waits for a request or a timer, and runs the code that waited for it.
func (c *call) next() error {
	if len(c.requests)+len(c.timers) == 0 {
		return errors.New("the function awaits a promise that nothing will settle")
	}
	delay := time.Duration(-1)
	if len(c.timers) > 0 {
		delay = max(0, time.Until(c.timers[0].due))
	}
	a := c.wait(delay)
	if a.ID == 0 {
		return c.fireTimer()
	}
	return c.replied(a)
}

// stringify writes a value as JSON, whatever the function has done to the global of that name.
func (c *call) stringify(v, replacer goja.Value) (goja.Value, error) {
	return c.json().write(goja.Undefined(), v, replacer)
}

func (c *call) output(result goja.Value) (string, error) {
	if goja.IsUndefined(result) {
		return "", nil
	}
	// JSON would make null of it, and the mistake would pass for a result.
	if goja.IsNaN(result) || goja.IsInfinity(result) {
		return "", fmt.Errorf("the result is %s, which JSON cannot hold", result.String())
	}
	if goja.IsString(result) || goja.IsNumber(result) || goja.IsBigInt(result) {
		return result.String(), nil
	}
	if object, ok := result.(*goja.Object); ok && object.ClassName() == "Error" {
		return "", fmt.Errorf("the result is an error that was returned, not thrown: %w", c.thrown(result))
	}
	text, err := c.stringify(result, goja.Undefined())
	if err != nil {
		return "", fmt.Errorf("the result cannot be written as JSON: %s", c.explain(err).Error())
	}
	if goja.IsUndefined(text) {
		return "", errors.New("the result cannot be written as JSON; return data, not a function or a symbol")
	}
	if strings.Contains(text.String(), "{}") || strings.Contains(text.String(), "null") {
		if err := c.emptied(result); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

// emptied reports a part of a result that JSON writes as {} or null, though it is not empty.
func (c *call) emptied(result goja.Value) (fault error) {
	_, _ = c.stringify(result, c.vm.ToValue(func(in goja.FunctionCall) goja.Value { // it has just been written without fault
		if v := in.Argument(1); fault == nil && (goja.IsNaN(v) || goja.IsInfinity(v)) {
			fault = fmt.Errorf("the result holds %s at %q, which JSON cannot hold; return null if there is no number", v.String(), in.Argument(0).String())
		}
		if object, ok := in.Argument(1).(*goja.Object); ok && fault == nil {
			verb := "holds"
			if object == result {
				verb = "is"
			}
			switch kind := textOf(object.GetSymbol(goja.SymToStringTag)); kind {
			case "Map", "Set":
				fault = fmt.Errorf("the result %s a %s, which JSON cannot hold; return an array or a plain object", verb, kind)
			case "Promise":
				fault = errors.New("the result holds a promise; await it, or a list of them with Promise.all")
			}
		}
		return in.Argument(1)
	}))
	return fault
}

// explain words an error of the engine's for the function's author.
func (c *call) explain(err error) error {
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return located(fmt.Sprintf("calls nest deeper than the limit of %d", maxDepth), overflow.Error())
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return c.thrown(exception.Value())
	}
	return err
}

func (c *call) thrown(v goja.Value) error {
	message, stack := c.show(v), ""
	if object, ok := v.(*goja.Object); ok && object.ClassName() == "Error" {
		_ = c.vm.Try(func() { stack = strings.TrimPrefix(textOf(object.Get("stack")), message) }) // with no stack, there is no line
	}
	if message == "ReferenceError: input is not defined" {
		message += "; read a step's output with <NAME.content> or <NAME.result>"
	}
	if strings.HasPrefix(message, "TypeError") && strings.Contains(message, "BigInt") {
		message += "; a whole number past 9007199254740991 is a BigInt, which String(n) keeps whole and Number(n) rounds"
	}
	return located(message, stack)
}

var stackLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[ (]` + fileName + `:(\d+):\d+`) })

// located puts the innermost line of a stack trace before a message.
func located(message, stack string) error {
	if match := stackLine().FindStringSubmatch(stack); match != nil {
		return fmt.Errorf("line %s: %s", match[1], message)
	}
	return errors.New(message)
}

// show words a value for a log or an error.
func (c *call) show(v goja.Value) (text string) {
	if object, ok := v.(*goja.Object); ok && object.ClassName() != "Error" && object.ClassName() != "RegExp" {
		if json, err := c.stringify(v, goja.Undefined()); err == nil && goja.IsString(json) {
			return json.String()
		}
	}
	if c.vm.Try(func() { text = v.String() }) != nil {
		return "[object]"
	}
	return text
}

// textOf returns a property as text, and one that is absent as empty.
func textOf(v goja.Value) string {
	if absent(v) {
		return ""
	}
	return v.String()
}

func absent(v goja.Value) bool { return v == nil || goja.IsUndefined(v) || goja.IsNull(v) }
