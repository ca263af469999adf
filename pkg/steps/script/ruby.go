package script

import (
	"context"
	"strings"

	"braidrun/pkg/internal/proc"
)

func prepareRuby(l *launch) error {
	l.addMove()
	return l.joined(".rb", "ruby.rb", func(boot string) []string { return []string{"-r", boot} })
}

func (f *forkers) ruby(ctx context.Context, l *launch) *proc.Forker {
	// In a fork, the script is not Ruby's main file, has frames beneath it, and finds sockets loaded.
	first, _, _ := strings.Cut(l.script.main.code, "\n")
	if strings.HasPrefix(first, "#!") && strings.Contains(first, " -") || l.script.Mentions("__END__", "TOPLEVEL_BINDING", "ERB", "argv0",
		"caller", "backtrace", "full_message", "LOADED_FEATURES", "ObjectSpace", "Socket", "TCP", "UDP", "UNIX", "Addrinfo") {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h, kind := l.host, warmKind{program: l.cmd.Path}
	forkable := func() bool {
		return h.forkable([]string{"RUBYOPT", "RUBYGEMS_GEMDEPS"}, []string{"RUBYLIB", "GEM_HOME", "GEM_PATH"}) && isBinary(kind.program)
	}
	if !f.seen(kind, forkable) {
		return nil
	}
	return f.byKind[kind].get(func() (*proc.Forker, error) { return h.startForker(ctx, kind.program, "ruby.rb", "forker.rb") })
}
