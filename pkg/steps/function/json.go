package function

import (
	"crypto/rand"
	"math/big"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/steps/script/binding"
)

// exactJSON is the interpreter's JSON, made to keep every digit of a whole number: one that a
// Number would round is read as a BigInt, and a BigInt is written as a number.
type exactJSON struct {
	vm               *goja.Runtime
	read, write, raw goja.Callable
}

// json builds it at its first use, as most functions need none. For code that names JSON, that is before it runs.
func (c *call) json() *exactJSON {
	if c.exact != nil {
		return c.exact
	}
	vm := c.vm
	object := vm.Get("JSON").ToObject(vm)
	j := &exactJSON{vm: vm}
	j.read, _ = goja.AssertFunction(object.Get("parse"))
	j.write, _ = goja.AssertFunction(object.Get("stringify"))
	j.raw, _ = goja.AssertFunction(object.Get("rawJSON"))
	toJSON := vm.ToValue(func(in goja.FunctionCall) goja.Value { return j.number(in.This) })
	// Built-in objects are writable.
	prototype := vm.ToValue(new(big.Int)).ToObject(vm).Prototype()
	_ = prototype.DefineDataProperty("toJSON", toJSON, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	_ = object.Set("parse", func(in goja.FunctionCall) goja.Value { return j.parse(in.Argument(0).String(), in.Argument(1)) })
	_ = object.Set("stringify", func(in goja.FunctionCall) goja.Value {
		return must(j.stringify(in.Argument(0), in.Argument(1), in.Argument(2)))
	})
	c.exact = j
	return j
}

func (c *call) parse(text string) goja.Value {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && text != "-0" {
		return c.vm.ToValue(n)
	}
	return c.json().parse(text, goja.Undefined())
}

func (j *exactJSON) number(bigInt goja.Value) goja.Value {
	return must(j.raw(goja.Undefined(), j.vm.ToValue(bigInt.String())))
}

// parse has the large numbers cross the built-in as strings, with a mark that no data can guess.
func (j *exactJSON) parse(text string, reviver goja.Value) goja.Value {
	spans := binding.LargeIntegers(text)
	if len(spans) == 0 || !jsontext.Valid(text) {
		return must(j.read(goja.Undefined(), j.vm.ToValue(text), reviver))
	}
	mark := rand.Text()
	own, _ := goja.AssertFunction(reviver)
	revive := func(in goja.FunctionCall) goja.Value {
		v := in.Argument(1)
		if goja.IsString(v) && strings.HasPrefix(v.String(), mark) {
			n, _ := new(big.Int).SetString(v.String()[len(mark):], 10)
			v = j.vm.ToValue(n)
		}
		if own != nil {
			return must(own(in.This, in.Argument(0), v))
		}
		return v
	}
	return must(j.read(goja.Undefined(), j.vm.ToValue(spans.Quote(text, mark)), j.vm.ToValue(revive)))
}

// stringify shows a replacer each BigInt as it is, as the standard's does.
func (j *exactJSON) stringify(v, replacer, space goja.Value) (goja.Value, error) {
	if own, ok := goja.AssertFunction(replacer); ok {
		replacer = j.vm.ToValue(func(in goja.FunctionCall) goja.Value {
			key, v := in.Argument(0), in.Argument(1)
			if object, ok := v.(*goja.Object); ok && object.ClassName() == "RawJSON" {
				if before := in.This.ToObject(j.vm).Get(key.String()); goja.IsBigInt(before) {
					v = before
				}
			}
			v = must(own(in.This, key, v))
			if goja.IsBigInt(v) {
				return j.number(v)
			}
			return v
		})
	}
	return j.write(goja.Undefined(), v, replacer, space)
}
