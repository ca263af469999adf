package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// The parameters that braidrun adds of its own accord, and so leaves out if a model refuses them.
const (
	ownTemperature = "temperature"
	ownSchema      = "schema"
)

// fit returns the request with only what the model takes.
func (c *Client) fit(m Model, req Request) Request {
	c.mu.Lock()
	noTemperature := req.SoftTemperature && c.declined[[2]string{m.String(), ownTemperature}]
	noSchema := c.declined[[2]string{m.String(), ownSchema + string(req.Schema)}]
	c.mu.Unlock()

	p := m.Provider
	req.MaxTokens = cmp.Or(req.MaxTokens, m.MaxTokens)
	if noTemperature || !provider.TakesTemperature(m.Name) {
		req.Temperature = nil
	} else if req.Temperature != nil && p.MaxTemperature > 0 {
		req.Temperature = new(min(*req.Temperature, p.MaxTemperature))
	}
	if len(req.Tools) == 0 {
		req.ToolChoice = ""
	}
	mayCall := len(req.Tools) > 0 && req.ToolChoice != ChooseNone
	if noSchema || p.Schema == provider.NoSchema || p.Schema == provider.SchemaAlone && mayCall ||
		gjson.GetBytes(req.Schema, "type").Str != "object" || p.Wire == provider.Messages && !closed(req.Schema, false) {
		req.Schema = nil
	}
	return req
}

// decline reports whether err refuses a parameter that the call can do without, and notes that for
// the rest of the run.
func (c *Client) decline(m Model, sent *Request, err error, l Listener) bool {
	f, ok := errors.AsType[*failure](err)
	if !ok || f.status != http.StatusBadRequest && f.status != http.StatusUnprocessableEntity {
		return false
	}
	var what, key string
	switch text := strings.ToLower(f.text); {
	case sent.Temperature != nil && sent.SoftTemperature && mentions(text, "temperature"):
		what, key = "the preset's temperature", ownTemperature
	case sent.Schema != nil && mentions(text, "response_format", "schema", "output_config", "grammar"):
		what, key = "the schema, which is still checked here", ownSchema+string(sent.Schema)
	default:
		return false
	}
	l.Emit(event.Event{Type: event.Log, Text: fmt.Sprintf("%v; asking without %s", err, what)})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.declined[[2]string{m.String(), key}] = true
	return true
}

// closed reports whether every object in a schema forbids other members and, if allRequired is
// set, requires all its own. Providers enforce only such schemas.
func closed(schema json.RawMessage, allRequired bool) bool {
	var check func(v gjson.Result) bool
	check = func(v gjson.Result) bool {
		if members := v.Get("properties"); v.IsObject() && (v.Get("type").Str == "object" || members.IsObject()) {
			if v.Get("additionalProperties").Type != gjson.False || allRequired && len(v.Get("required").Array()) != len(members.Map()) {
				return false
			}
		}
		ok := true
		if v.IsObject() || v.IsArray() {
			v.ForEach(func(_, child gjson.Result) bool {
				ok = check(child)
				return ok
			})
		}
		return ok
	}
	return check(gjson.ParseBytes(schema))
}

// echoFor returns the message's reasoning if the model wrote it.
func (msg Message) echoFor(m Model) Echo {
	if msg.Echo == nil || msg.Echo.Model != m.String() {
		return Echo{}
	}
	return *msg.Echo
}
