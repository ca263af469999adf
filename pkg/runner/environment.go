package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/steps"
)

// shortestKey tells a key from a placeholder such as "none", which local servers ask for and which
// would be masked wherever the word occurs.
const shortestKey = 8

// environment is the process's environment, overridden by the run's env files.
type environment struct {
	list    []string
	values  map[string]string
	secrets *secret.Set
}

func (r *Runner) environment(files []string) (*environment, error) {
	env := &environment{list: r.Environ, values: make(map[string]string, len(r.Environ))}
	for _, entry := range r.Environ {
		name, value, _ := strings.Cut(entry, "=")
		env.values[name] = value
	}
	for _, file := range files {
		if err := readEnvFile(file, env.values); err != nil {
			return nil, err
		}
	}
	if len(files) > 0 {
		env.list = nil
		for _, name := range slices.Sorted(maps.Keys(env.values)) {
			env.list = append(env.list, name+"="+env.values[name])
		}
	}
	env.secrets = secret.FromEnviron(env.list)
	for name, value := range env.values {
		if len(value) >= shortestKey && (name == steps.SlackVariable || provider.IsKeyVar(name)) {
			env.secrets.Add(name, value)
		}
	}
	return env, nil
}

// unmask restores the secrets that a recorded event names.
func (e *environment) unmask(recorded *event.Event) error {
	for _, field := range recorded.Secrets {
		for _, mark := range field.Marks {
			// A form with a slash is a URL's password, which the set has found by itself.
			if !strings.Contains(mark.Form, "/") {
				e.secrets.Add(mark.Name, e.get(mark.Name))
			}
		}
	}
	err := recorded.Unmask(e.secrets)
	if _, missing := errors.AsType[*secret.MissingError](err); missing {
		return fmt.Errorf("%w; export it, or put it in a file for --env-file", err)
	}
	return err
}

func (e *environment) lookup(name string) (string, bool) {
	value, ok := e.values[name]
	return value, ok
}

func (e *environment) get(name string) string { return e.values[name] }
