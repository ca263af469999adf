package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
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

	fromFiles []string // the names that env files set
	// anyValue lets today's value of a secret stand for a recorded one. accepted has the digests for which an
	// earlier resume allowed that.
	anyValue bool
	accepted []string
}

func (r *Runner) environment(files []string) (*environment, error) {
	env := &environment{list: r.Environ, values: make(map[string]string, len(r.Environ))}
	for _, entry := range r.Environ {
		name, value, _ := strings.Cut(entry, "=")
		env.values[name] = value
	}
	inherited := maps.Clone(env.values)
	for _, file := range files {
		if err := readEnvFile(file, env.values); err != nil {
			return nil, err
		}
	}
	for name, value := range env.values {
		if inherited[name] != value {
			env.fromFiles = append(env.fromFiles, name)
		}
	}
	if len(files) > 0 {
		env.list = nil
		for _, name := range slices.Sorted(maps.Keys(env.values)) {
			env.list = append(env.list, name+"="+env.values[name])
		}
	}
	env.secrets = env.findSecrets()
	r.secrets.Store(env.secrets)
	return env, nil
}

// Masked masks the secrets in a message that is no event, such as the reason why a run did not start.
func (r *Runner) Masked(text string) string {
	if r.secrets.Load() == nil {
		_, _ = r.environment(nil) // only a file can make it fail
	}
	secrets := r.secrets.Load()
	return secrets.MaskStumps(secrets.Masked(text))
}

// findSecrets returns the values that are secrets without being named as such by a workflow.
func (e *environment) findSecrets() *secret.Set {
	found := secret.FromEnviron(e.list)
	for name, value := range e.values {
		if len(value) >= shortestKey && (name == steps.SlackVariable || provider.IsKeyVar(name)) {
			found.Add(name, value)
		}
	}
	return found
}

// digest returns a digest of an environment value, or "" if it is not set or may be a secret.
func (e *environment) digest(name string) string {
	if value, set := e.values[name]; set && !secret.Named(name) && !e.secrets.Holds(value) {
		return keys.Digest(value)
	}
	return ""
}

// changed reports whether a mark's secret has another value than it had.
func (e *environment) changed(mark secret.Mark) bool {
	e.secrets.Claim(mark, e.get(mark.Name))
	return e.secrets.Changed(mark)
}

// unmask is restore for what a run was given, which must come back as it was.
func (e *environment) unmask(recorded *event.Event) error {
	for _, field := range recorded.Secrets {
		for _, mark := range field.Marks {
			if !e.anyValue && !slices.Contains(e.accepted, mark.Digest) && e.changed(mark) {
				return fmt.Errorf("%w; set it as it was, or add --keep to put the new value in its place", &secret.ChangedError{Name: mark.Name})
			}
		}
	}
	return e.restore(recorded)
}

// restore puts today's values in place of the secrets that a recorded event names.
func (e *environment) restore(recorded *event.Event) error {
	for _, field := range recorded.Secrets {
		for _, mark := range field.Marks {
			e.secrets.Claim(mark, e.get(mark.Name))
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
