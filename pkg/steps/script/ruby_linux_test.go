package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"braidrun/pkg/internal/proc"
)

// rubyForked is a script that prints whether its parent is a Ruby.
const rubyForked = `p File.read("/pro" "c/#{Process.send("pp" "id")}/comm").include?("ruby")`

func (b *bench) warmUpRuby() {
	b.Helper()
	for range maxStarts {
		if stdout, _, _ := b.run("ruby", rubyForked); stdout == "true\n" {
			return
		}
	}
	b.Fatal("no step was forked")
}

func TestARubyForkIsLikeAFreshStart(t *testing.T) {
	home := "HOME=" + t.TempDir()
	plain, warm := newBench(t, home, noForkName+"=1"), newBench(t, home, noForkName+"=")
	warm.warmUpRuby()
	plain.write("helper.rb", "def fails = raise('in helper')")
	temporary := regexp.MustCompile(`braidrun-\d+/\w+-\d+`)
	for _, c := range []struct{ source, want string }{
		{`p ENV.to_h.reject { |k, _| k.include?("FORK") }.sort, Dir.pwd; system("echo $OWN $PWD")`, "mine /"},
		{`p [ARGV, $0 == __FILE__, __dir__ == File.dirname($0), self, local_variables, $LOAD_PATH, $VERBOSE, $!, Thread.list.size, Thread.current.keys]`, "[[], true, true, main, []"},
		{`p [$stdin, $stdout, $stderr].map { [_1.class, _1.sync, _1.tty?, _1.external_encoding, _1.binmode?, _1.close_on_exec?] }, $stdin.read, "é".encoding`, "UTF-8"},
		{`system("ls /dev/fd/"); p Process.getsid == $$, File.umask`, "true"},
		{`p %w[INT TERM CHLD PIPE HUP].map { trap(_1, "IGNORE") }`, "DEFAULT"},
		{"def f\n  Integer('x')\nrescue\n  raise 'no'\nend\nputs 'before'\nf", "step.rb:7:in"},
		{"require_relative 'helper'\nfails", "in helper"},
		{"[].frist", "Did you mean"},
		{"puts 1\nif", "step.rb:2"},
		{"p({a: 1, a: 2})", "warning"},
		{"exit 7", "exit code 7"},
		{"abort 'why'", "why\n|exit code 1"},
		{"Process.kill('TERM', $$); sleep", "killed by SIGTERM"},
		{"at_exit { puts 'last' }; BEGIN { puts 'first' }; return if true; puts 'never'", "first\nlast"},
		{"# frozen_string_literal: true\np 'a'.frozen?", "true"},
		{"p defined?(Mark), $mark; Mark = $mark = 1", "nil\nnil"},
		{"def own = 1\np Object.new.send(:own), Object.private_method_defined?(:own)", "1\ntrue"},
		{"require 'json'; require 'net/http'; puts JSON.dump([{{var:x}}])", `[""]`},
		{"Process.wait(fork { puts 'child' }); p $?.success?", "child\ntrue"},
		{"print DATA.read\n__END__\ndata", "data"},
	} {
		var results [2]string
		for i, b := range []*bench{plain, warm} {
			b.job = Job{Dir: plain.dir, Env: []Value{{Name: "OWN", Text: "mine"}}}
			stdout, stderr, err := b.run("ruby", c.source)
			results[i] = temporary.ReplaceAllString(fmt.Sprint(stdout, "|", stderr, "|", err), "")
		}
		if results[0] != results[1] || !strings.Contains(results[0], c.want) {
			t.Errorf("%s\nplain:  %s\nforked: %s\nwant:   %s", c.source, results[0], results[1], c.want)
		}
	}
	warm.prints("ruby", rubyForked, "true")
	plain.prints("ruby", rubyForked, "false")
}

func TestAGemInstalledByAnEarlierStepIsFound(t *testing.T) {
	gems := t.TempDir()
	b := newBench(t, "GEM_HOME="+gems)
	b.warmUpRuby()
	for name, content := range map[string]string{"gems/own-1/lib/own.rb": "puts 'found'",
		"specifications/own-1.gemspec": `Gem::Specification.new { |s| s.name = "own"; s.version = "1"; s.files = ["lib/own.rb"] }`} {
		path := filepath.Join(gems, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	b.prints("ruby", "require 'own'", "found")
}

func TestRubyForksRunAtOnceAndTakeAnInterrupt(t *testing.T) {
	b := newBench(t)
	b.warmUpRuby()
	var all sync.WaitGroup
	for n := range 20 {
		all.Go(func() {
			if _, _, err := b.run("ruby", fmt.Sprint("exit ", n+1)); fmt.Sprint(err) != fmt.Sprint("exit code ", n+1) {
				t.Errorf("step %d: got %v", n, err)
			}
		})
	}
	all.Wait()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	stdout, err := b.Run(ctx, b.compile("ruby", "begin; warn 'ready'; sleep; rescue Interrupt; puts 'tidied'; end"),
		Job{Log: writerFunc(func() { cancel(proc.ErrInterrupted) })})
	if stdout != "tidied\n" || !errors.Is(err, proc.ErrInterrupted) {
		t.Errorf("got %q and %v", stdout, err)
	}
}
