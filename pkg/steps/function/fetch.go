package function

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/dop251/goja"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/steps/fetch"
)

// fetch is the web's, for text: the options are method, headers, body and redirect.
func (c *call) fetch(in goja.FunctionCall) goja.Value {
	promise, resolve, reject := c.vm.NewPromise()
	var r *request
	if thrown := c.vm.Try(func() { r = c.request(in) }); thrown != nil {
		return must(c.vm.ToValue(promise), reject(thrown.Value()))
	}
	failure := c.vm.NewTypeError("") // made now, while the stack holds the caller's line
	c.lastRequest++
	r.ID = c.lastRequest
	if c.requests == nil {
		c.requests = map[int]func(answer) error{}
	}
	c.requests[r.ID] = func(a answer) error {
		if a.Reply == nil {
			_ = failure.Set("message", "fetch failed: "+a.Fault)
			return reject(failure)
		}
		return resolve(c.response(a.Reply))
	}
	c.queued = append(c.queued, r)
	c.sendQueued()
	return c.vm.ToValue(promise)
}

func (c *call) sendQueued() {
	if len(c.queued) > 0 && len(c.requests)-len(c.queued) < maxRequests {
		c.send(report{Kind: fetching, Request: c.queued[0]})
		c.queued = c.queued[1:]
	}
}

func (c *call) replied(a answer) error {
	settle := c.requests[a.ID]
	delete(c.requests, a.ID)
	c.sendQueued()
	return settle(a)
}

func (c *call) request(in goja.FunctionCall) *request {
	r := &request{Method: http.MethodGet, URL: in.Argument(0).String(), Header: http.Header{}}
	if absent(in.Argument(1)) {
		return r
	}
	options := in.Argument(1).ToObject(c.vm)
	r.Method = strings.ToUpper(cmp.Or(textOf(options.Get("method")), r.Method))
	if headers := options.Get("headers"); !absent(headers) {
		object := headers.ToObject(c.vm)
		for _, name := range object.Keys() {
			value := object.Get(name)
			if object.ClassName() == "Array" {
				pair := value.ToObject(c.vm)
				name, value = textOf(pair.Get("0")), pair.Get("1")
			}
			if err := fetch.AddHeader(r.Header, name, textOf(value)); err != nil {
				panic(c.vm.NewTypeError("%s", err.Error()))
			}
		}
	}
	if _, isObject := options.Get("body").(*goja.Object); isObject {
		panic(c.vm.NewTypeError("the body of a fetch is text; use JSON.stringify"))
	}
	r.Body = textOf(options.Get("body"))
	if len(r.Body) > limit.Text {
		panic(c.vm.NewTypeError("the body of a fetch passed the limit of %s", limit.TextInWords))
	}
	if r.Body != "" && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "text/plain;charset=UTF-8")
	}
	switch mode := textOf(options.Get("redirect")); mode {
	case "", "follow":
	case "manual":
		r.Manual = true
	default:
		panic(c.vm.NewTypeError(`redirect is "follow" or "manual", not %q`, mode))
	}
	return r
}

func (c *call) response(reply *fetch.Reply) *goja.Object {
	headers := c.vm.NewObject()
	response := c.vm.NewObject()
	// New objects take any property.
	_ = headers.Set("has", func(name string) bool { return reply.Header.Values(name) != nil })
	_ = headers.Set("get", func(name string) goja.Value {
		if values := reply.Header.Values(name); values != nil {
			return c.vm.ToValue(strings.Join(values, ", "))
		}
		return goja.Null()
	})
	_ = response.Set("ok", reply.OK())
	_ = response.Set("status", reply.Status)
	_ = response.Set("statusText", http.StatusText(reply.Status))
	_ = response.Set("url", reply.URL)
	_ = response.Set("headers", headers)
	body := strings.TrimPrefix(reply.Body, "\ufeff")
	_ = response.Set("text", c.async(func() goja.Value { return c.vm.ToValue(body) }))
	_ = response.Set("json", c.async(func() goja.Value {
		if !jsontext.Valid(body) {
			panic(must(c.vm.New(c.vm.Get("SyntaxError"), c.vm.ToValue(fmt.Sprintf("the reply, with status %d, is not JSON", reply.Status)))))
		}
		return c.parse(body)
	}))
	return response
}

// async makes a method that gives the result of work, or what it throws, as a promise.
func (c *call) async(work func() goja.Value) func(goja.FunctionCall) goja.Value {
	return func(goja.FunctionCall) goja.Value {
		promise, settle, reject := c.vm.NewPromise()
		var result goja.Value
		if thrown := c.vm.Try(func() { result = work() }); thrown != nil {
			settle, result = reject, thrown.Value()
		}
		return must(c.vm.ToValue(promise), settle(result))
	}
}
