package script

import (
	"runtime"
	"slices"
	"strings"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow/template"
)

// The environment variables that hold the run's id. The last two are set only in a sub-workflow.
const (
	RunIDName    = "WF_EXECUTION_ID"
	ParentIDName = "WF_PARENT_EXECUTION_ID"
	RootIDName   = "WF_ROOT_EXECUTION_ID"
)

// inherited is the environment that every script of a run starts from.
type inherited struct {
	entries []string
	index   map[string]int
}

func inherit(environ []string) *inherited {
	// Started by a step of another run, braidrun must not pass that step's values off as its own.
	nested := slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, RunIDName+"=") })
	base := &inherited{index: make(map[string]int, len(environ))}
	for _, entry := range environ {
		if nested && hasPrefix(entry, template.VariablePrefix, template.OutputPrefix, template.AllInputs, binding.ShellPrefix,
			bundleName, ParentIDName, RootIDName) {
			continue
		}
		name, _, _ := strings.Cut(entry, "=")
		if i, ok := base.index[fold(name)]; ok {
			base.entries[i] = entry
		} else {
			base.index[fold(name)] = len(base.entries)
			base.entries = append(base.entries, entry)
		}
	}
	return base
}

func (b *inherited) get(name string) string {
	if i, ok := b.index[name]; ok {
		return b.entries[i][len(name)+1:]
	}
	return ""
}

// environment is that of one script.
type environment struct {
	base    *inherited
	entries []string
	own     map[string]int // the entries that were set, by name
	size    int            // of those, in bytes
}

func (b *inherited) extend() environment {
	const usual = 32
	return environment{base: b, own: make(map[string]int, usual), entries: append(make([]string, 0, len(b.entries)+usual), b.entries...)}
}

func (e *environment) set(name, value string) {
	key := fold(name)
	i, ok := e.own[key]
	if !ok {
		i, ok = e.base.index[key]
		if !ok {
			i, e.entries = len(e.entries), append(e.entries, "")
		}
		e.own[key] = i
	}
	e.entries[i] = name + "=" + value
	e.size += len(e.entries[i]) + 9 // with its NUL and its pointer
}

func (e *environment) get(name string) string {
	if i, ok := e.own[name]; ok {
		return e.entries[i][len(name)+1:]
	}
	return e.base.get(name)
}

func fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
