package function

import (
	"encoding/base64"
	"slices"
	"sort"
	"strings"
	"time"

	"braidrun/pkg/internal/limit"

	"github.com/dop251/goja"
)

// globals is the prototype of the global object. It makes each name when the code first asks for
// it, so a function pays only for what it uses.
type globals struct {
	*call
	made map[string]goja.Value
}

func (g *globals) Get(name string) goja.Value {
	if v, ok := g.made[name]; ok {
		return v
	}
	var v any
	switch name {
	case "console":
		v = g.console()
	case "fetch":
		v = g.fetch
	case "setTimeout":
		v = g.setTimeout
	case "clearTimeout":
		v = g.clearTimeout
	case "btoa":
		v = g.btoa
	case "atob":
		v = g.atob
	default:
		return nil
	}
	g.made[name] = g.vm.ToValue(v)
	return g.made[name]
}

func (g *globals) Has(name string) bool      { return g.Get(name) != nil }
func (*globals) Set(string, goja.Value) bool { return false }
func (*globals) Delete(string) bool          { return false }
func (*globals) Keys() []string              { return nil }

func (c *call) console() *goja.Object {
	console := c.vm.NewObject()
	log := c.vm.ToValue(func(in goja.FunctionCall) goja.Value {
		words := make([]string, len(in.Arguments))
		for i, argument := range in.Arguments {
			words[i] = c.show(argument)
		}
		line := strings.Join(words, " ") + "\n"
		if len(line) > limit.Text {
			panic(c.vm.NewTypeError("a line of the log passed the limit of %s", limit.TextInWords))
		}
		c.send(report{Kind: logged, Text: line})
		return goja.Undefined()
	})
	for _, name := range [...]string{"log", "info", "warn", "error", "debug"} {
		_ = console.Set(name, log) // a new object takes any property
	}
	return console
}

// timer is a call of setTimeout that has yet to fire.
type timer struct {
	id   int64
	due  time.Time
	fire func() error
}

func (c *call) setTimeout(in goja.FunctionCall) goja.Value {
	callback, ok := goja.AssertFunction(in.Argument(0))
	if !ok {
		panic(c.vm.NewTypeError("setTimeout takes a function"))
	}
	// The engine reuses the array of arguments.
	arguments := append([]goja.Value(nil), in.Arguments[min(2, len(in.Arguments)):]...)
	c.lastTimer++
	delay := time.Duration(max(0, min(in.Argument(1).ToInteger(), 1<<31))) * time.Millisecond
	t := timer{id: c.lastTimer, due: time.Now().Add(delay), fire: func() error {
		_, err := callback(goja.Undefined(), arguments...)
		return err
	}}
	at := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].due.After(t.due) })
	c.timers = slices.Insert(c.timers, at, t)
	return c.vm.ToValue(t.id)
}

func (c *call) fireTimer() error {
	t := c.timers[0]
	c.timers = c.timers[1:]
	return t.fire()
}

func (c *call) clearTimeout(id int64) {
	c.timers = slices.DeleteFunc(c.timers, func(t timer) bool { return t.id == id })
}

func (c *call) btoa(text string) string {
	var data []byte
	for _, r := range text {
		if r > 0xff {
			panic(c.vm.NewTypeError("btoa takes only Latin-1 text; use btoa(unescape(encodeURIComponent(text)))"))
		}
		data = append(data, byte(r))
	}
	return base64.StdEncoding.EncodeToString(data)
}

func (c *call) atob(text string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	if err != nil {
		panic(c.vm.NewTypeError("atob takes base64"))
	}
	var decoded strings.Builder
	for _, b := range data {
		decoded.WriteRune(rune(b))
	}
	return decoded.String()
}
