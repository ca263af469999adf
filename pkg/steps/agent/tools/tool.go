// Package tools is what an agent can do besides talk: files, processes, the web, skills and MCP
// servers, and the rules on which of them it may use. It knows nothing of models.
//
// A run has one [Host]. [Host.Open] gives an agent its [Set] of tools, and [Host.RunExternal]
// hands a prompt to Claude Code or Codex.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Tool is one function that a model may call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage // the JSON Schema of the arguments, an object
	// Unkeyed leaves the tool out of the keys of recorded calls, so that a release which adds it does not
	// have older runs repeat theirs.
	Unkeyed bool
	// Run gets the arguments as the model wrote them, and may be called concurrently. Unless ctx
	// is done, its error is for the model to read and act on, and does not fail the step.
	Run func(ctx context.Context, arguments string) (string, error)
}

// New makes a tool whose arguments are the struct A. A field's json tag names it, omitempty makes
// it optional, and its jsonschema tag describes it. Arguments that do not fit never reach run.
func New[A any](name, description string, run func(context.Context, A) (string, error)) Tool {
	schema := schemaOf[A]()
	return Tool{Name: name, Description: description, Schema: schema.text, Run: func(ctx context.Context, arguments string) (string, error) {
		arguments = fitArguments(schema.text, arguments)
		members, err := decodeObject(arguments)
		if err != nil {
			return "", err
		}
		maps.DeleteFunc(members, func(_ string, value any) bool { return value == nil }) // null is as good as left out
		var args A
		err = schema.resolved().Validate(members)
		if err == nil {
			err = json.Unmarshal([]byte(arguments), &args)
		}
		if err != nil {
			return "", fmt.Errorf("the arguments do not fit the schema of %s: %w", name, err)
		}
		return run(ctx, args)
	}}
}

type argumentSchema struct {
	text     json.RawMessage
	resolved func() *jsonschema.Resolved
}

// schemas remembers schemaOf by type: every agent step builds its tools, and deriving their schemas
// costs more than the rest of a model call.
var schemas sync.Map

func schemaOf[A any]() argumentSchema {
	if known, ok := schemas.Load(reflect.TypeFor[A]()); ok {
		return known.(argumentSchema)
	}
	schema := must(jsonschema.For[A](nil))
	for _, property := range schema.Properties {
		// A slice may be null to Go, but some providers refuse a list of types.
		for list := property; list != nil && len(list.Types) == 2; list = list.Items {
			list.Type, list.Types = list.Types[1], nil
		}
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	made := argumentSchema{must(json.Marshal(schema)), sync.OnceValue(func() *jsonschema.Resolved { return must(schema.Resolve(nil)) })}
	schemas.Store(reflect.TypeFor[A](), made)
	return made
}

func decodeObject(arguments string) (members map[string]any, err error) {
	if err := json.Unmarshal([]byte(arguments), &members); err != nil {
		return nil, fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	return members, nil
}

// must is for errors that only a badly declared argument type can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
