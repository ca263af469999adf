package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/outbound"
	"braidrun/pkg/internal/proc"
	"braidrun/pkg/internal/secret"
)

// Permission is something that an agent may do only with the user's consent.
type Permission string

// The permissions, as --allow spells them.
const (
	Write Permission = "write" // change files in the working directory, not only in output_dir
	Shell Permission = "shell" // run programs
	Web   Permission = "web"   // reach public web addresses
)

// ParsePermissions reads the values of --allow, each of which may be a list with commas.
func ParsePermissions(values []string) ([]Permission, error) {
	var all []Permission
	for name := range strings.FieldsFuncSeq(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		p := Permission(name)
		if p != Write && p != Shell && p != Web {
			return nil, fmt.Errorf("--allow %s: there is no such permission; use write, shell or web", name)
		}
		all = append(all, p)
	}
	return all, nil
}

// Action says what the permission lets an agent do, to follow "may".
func (p Permission) Action() string {
	switch p {
	case Write:
		return "change files in the working directory"
	case Shell:
		return "run shell commands"
	default:
		return "use the web"
	}
}

// Host is what all the agents of a run share. Set its fields before the first use, and do not copy it.
type Host struct {
	Allowed []Permission // by --allow
	// Ask puts a yes-or-no question to the user. It is nil if there is no terminal. It is called
	// when an agent first needs a permission, one call at a time, and once for each permission.
	Ask func(ctx context.Context, question string) (bool, error)

	Outbound outbound.Policy // what web tools and MCP servers at a URL may send

	Documents *document.Reader

	Procs   *proc.Supervisor // runs every process
	Environ []string         // the run's environment, secrets included
	Secrets *secret.Set      // kept from the processes that agents start
	// EnvFiles and StateDir are never readable, by any name. The paths are absolute.
	EnvFiles []string
	StateDir string
	Uploads  string // the files that came with the run, which can be read though they lie in StateDir; may be empty
	WorkDir  string // where braidrun was started, and shared servers run

	sharing sync.Mutex
	shared  map[string]*server // by their settings

	offered sync.Map // the paths given to Offer

	asking  sync.Mutex
	answers sync.Map // Permission to bool
	network *network // replaces the real one in tests
}

// mayAllow reports whether p is granted, or could still be.
func (h *Host) mayAllow(p Permission) bool {
	answer, asked := h.answers.Load(p)
	return slices.Contains(h.Allowed, p) || h.Ask != nil && (!asked || answer == true)
}

// Require returns an error unless p is granted. It asks if no one has yet.
func (h *Host) Require(ctx context.Context, p Permission, agent string) error {
	if slices.Contains(h.Allowed, p) {
		return nil
	}
	answer, asked := h.answers.Load(p)
	if !asked && h.Ask != nil {
		h.asking.Lock()
		defer h.asking.Unlock()
		answer, asked = h.answers.Load(p)
		if !asked {
			yes, err := h.Ask(ctx, fmt.Sprintf("the agent %s asks to %s; allow that for all agents of this run?", agent, p.Action()))
			if err != nil {
				return err
			}
			h.answers.Store(p, yes)
			answer = yes
		}
	}
	if answer != true {
		return fmt.Errorf("agents may not %s in this run; that takes --allow %s", p.Action(), p)
	}
	return nil
}

// Getenv returns a variable of the run's environment.
func (h *Host) Getenv(name string) string {
	for _, entry := range slices.Backward(h.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// basic reports whether nearly every program needs the environment variable.
func basic(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "LC_") || slices.Contains([]string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE",
		"TZ", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"}, name)
}

// environ returns the basic variables, and the others that keep accepts.
func (h *Host) environ(keep func(name, value string) bool) []string {
	var kept []string
	for _, entry := range h.Environ {
		if name, value, _ := strings.Cut(entry, "="); basic(name) || keep(name, value) {
			kept = proc.Setenv(kept, name, value)
		}
	}
	return kept
}

// MinimalEnviron is for programs that are not the workflow's own: MCP servers and external agents.
func (h *Host) MinimalEnviron(also ...string) []string {
	return h.environ(func(name, _ string) bool { return reaches(name) || slices.Contains(also, name) })
}

// reaches reports whether a program needs the variable to get through a company's network: it
// names a proxy, or the certificates to trust.
func reaches(name string) bool {
	return slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE",
		"GIT_SSL_CAINFO", "NPM_CONFIG_CAFILE", "PIP_CERT", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "DENO_CERT"}, strings.ToUpper(name))
}

// publicEnviron is for commands that a model wrote. It errs towards leaving a variable out: one
// that is named as a secret goes even if it is too short to be masked.
func (h *Host) publicEnviron() []string {
	return h.environ(func(name, value string) bool {
		return !secret.Named(name) && (h.Secrets == nil || !h.Secrets.Holds(value))
	})
}
