package function

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// guardLocales makes the methods that take a locale refuse one. The engine has no locales: it would
// ignore the arguments, or read them as a radix.
func (c *call) guardLocales() {
	for _, path := range strings.Fields(`Number.toLocaleString BigInt.toLocaleString Array.toLocaleString Date.toLocaleString
		Date.toLocaleDateString Date.toLocaleTimeString String.toLocaleLowerCase String.toLocaleUpperCase String.localeCompare`) {
		class, name, _ := strings.Cut(path, ".")
		prototype := c.vm.Get(class).ToObject(c.vm).Get("prototype").ToObject(c.vm)
		method, _ := goja.AssertFunction(prototype.Get(name))
		own := 0 // the arguments before the locale
		if name == "localeCompare" {
			own = 1
		}
		_ = prototype.Set(name, func(in goja.FunctionCall) goja.Value { // built-in methods are writable
			if slices.ContainsFunc(in.Arguments[min(own, len(in.Arguments)):], func(v goja.Value) bool { return !absent(v) }) {
				panic(c.vm.NewTypeError("%s takes no locale or options in a function step; leave them out, or use a code step with language: javascript", name))
			}
			return must(method(in.This, in.Arguments...))
		})
	}
}
