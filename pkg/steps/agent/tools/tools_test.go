//go:build unix

package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// bench is a host with a working directory, and one agent's setup.
type bench struct {
	*testing.T
	host     *Host
	setup    Setup
	set      *Set
	warnings []string
}

func newBench(t *testing.T, groups ...string) *bench {
	work := filepath.Join(t.TempDir(), "work")
	b := &bench{T: t}
	b.host = &Host{Procs: proc.NewSupervisor(nil), Environ: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, StateDir: filepath.Join(work, "state")}
	b.setup = Setup{Agent: "a", Groups: groups, WorkDir: work, FileDir: work, OutputDir: filepath.Join(work, "state/runs/mine/output"),
		Render: func(t workflow.Template) (string, error) { return t.Source, nil },
		Warn:   func(text string) { b.warnings = append(b.warnings, text) }}
	b.must(os.Mkdir(work, 0o777))
	t.Cleanup(func() { _ = b.host.Procs.Close() })
	return b
}

func text(source string) (t workflow.Template) {
	t.Set(source, diag.Pos{}, diag.Reporter{})
	return t
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.setup.WorkDir, name) }

func (b *bench) file(name, content string) {
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o777))
	b.must(os.WriteFile(b.path(name), []byte(content), 0o777))
}

func (b *bench) content(name string) string {
	data, _ := os.ReadFile(b.path(name))
	return string(data)
}

func (b *bench) open() {
	b.Helper()
	set, err := b.host.Open(b.Context(), b.setup)
	b.must(err)
	b.set = set
	b.Cleanup(set.Close)
}

func (b *bench) names() string {
	var names []string
	for _, tool := range b.set.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// call returns a tool's result, or its error after "error: ".
func (b *bench) call(name, arguments string, args ...any) string {
	i := slices.IndexFunc(b.set.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return "no such tool"
	}
	result, err := b.set.Tools[i].Run(b.Context(), fmt.Sprintf(arguments, args...))
	if err != nil {
		return "error: " + err.Error()
	}
	return result
}

func (b *bench) expect(got, pattern string) {
	b.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(got) {
		b.Errorf("got %.600q, want %q", got, pattern)
	}
}

func TestArguments(t *testing.T) {
	b := newBench(t, "file_system")
	b.file("a", "text")
	b.open()
	b.expect(b.call("read_file", `{"path":"a","lines":null}`), `^text\n$`)
	b.expect(b.call("list_directory", ``), `^a\t4\n$`)
	for _, bad := range []string{`{`, `[]`, `{}`, `{"path":"a","lines":"many"}`, `{"path":"a","colour":1}`} {
		b.expect(b.call("read_file", "%s", bad), `^error: the arguments`)
	}
}

func TestKeptFiles(t *testing.T) {
	b := newBench(t, "file_system")
	b.setup.Named = true
	b.host.EnvFiles = []string{b.path("conf/keys.txt")}
	kept := []string{".env", ".ENV.local", "sub/.env.prod", ".envs/a", "conf/keys.txt", "state/runs/other/journal",
		"sub/.braidrun/runs/x/journal", ".git/config", "../outside", "target"}
	for _, name := range kept {
		b.file(name, "hush")
	}
	b.file("sub/notes.txt", "public")
	for link, target := range map[string]string{"to-env": ".env", "to-runs": "state/runs", "up": "..", "abs": b.path("../outside"),
		".env.link": "target", "inside": b.path("sub/notes.txt"), "dangling": "../new"} {
		b.must(os.Symlink(target, b.path(link)))
	}
	b.must(os.Link(b.path(".env"), b.path("hard-env")))
	b.must(os.Link(b.path("conf/keys.txt"), b.path("hard-keys")))
	b.must(syscall.Mkfifo(b.path("pipe"), 0o600))
	b.open()
	for _, name := range append(kept, "to-env", "to-runs/other/journal", "up/outside", "abs", "hard-env", "hard-keys", ".env.link",
		"sub/../.env", b.path(".env"), b.setup.OutputDir+"/../../other/journal", "dangling", ".env.new", "pipe") {
		b.expect(b.call("read_file", `{"path":%q}`, name), `^error: `)
		b.expect(b.call("write_file", `{"path":%q,"content":"x"}`, name), `^error: `)
		b.expect(b.call("edit_file", `{"path":%q,"old":"hush","new":"x"}`, name), `^error: `)
		b.expect(b.call("move_file", `{"from":%q,"to":"moved"}`, name), `^error: `)
		b.expect(b.call("search_files", `{"path":%q,"pattern":"hush"}`, name), `^error: |^\[nothing`)
	}
	for _, name := range kept {
		b.expect(b.call("delete_file", `{"path":%q}`, name), `^error: `)
		b.expect(b.content(name), `^hush$`)
	}
	b.expect(b.call("move_file", `{"from":"conf","to":"elsewhere"}`), `is a directory`)
	b.expect(b.call("delete_file", `{"path":"inside"}`), `is a link`)
	b.expect(b.call("read_file", `{"path":"inside"}`), `^public`)
	b.expect(b.call("search_files", `{"pattern":"hush|public"}`), `^sub/notes.txt:1: public$`)
	b.expect(b.call("search_files", `{"name":"*.txt"}`), `^sub/notes.txt$`)
	b.expect(b.call("list_directory", `{"path":"sub"}`), `^notes.txt\t6\n$`)
	b.expect(b.call("list_directory", `{"path":"to-runs"}`), `kept from agents`)
	if listing := b.call("list_directory", `{}`); regexp.MustCompile(`(?i)\.env|state|hard|\.git`).MatchString(listing) {
		t.Errorf("the listing shows too much:\n%s", listing)
	}
}

func TestWritesNeedPermission(t *testing.T) {
	b := newBench(t, "file_system")
	b.file("a", "old")
	b.open()
	out := b.setup.OutputDir + "/new/report.md"
	b.expect(b.call("write_file", `{"path":%q,"content":"hi"}`, out), `^wrote 2 bytes`)
	b.expect(b.call("read_file", `{"path":%q}`, out), `^hi`)
	b.expect(b.call("write_file", `{"path":"a","content":"new"}`), `--allow write.*Write under .*output`)
	b.expect(b.call("move_file", `{"from":"a","to":%q}`, out+"2"), `--allow write`)
	b.expect(b.call("delete_file", `{"path":"a"}`), `--allow write`)
	b.expect(b.content("a")+strings.Join(b.warnings, "|"), `^oldthe agent a was kept from writing a,[^|]*$`)

	b.host.Allowed = []Permission{Write}
	b.expect(b.call("move_file", `{"from":%q,"to":"a"}`, out), `a already exists`)
	b.expect(b.call("move_file", `{"from":%q,"to":"docs/r.md"}`, out)+b.content("docs/r.md"), `^moved .*hi$`)
	b.expect(b.call("read_file", `{"path":%q}`, out), `no such file`)
	b.expect(b.call("delete_file", `{"path":"a"}`)+b.content("a"), `^deleted a$`)
}

func TestEdit(t *testing.T) {
	b := newBench(t, "file_system")
	b.setup.Named = true
	b.file("dos", "\ufeffone\r\ntwo\r\ntwo\r\n")
	b.file("many", "a b c d e f")
	b.open()
	b.expect(b.call("read_file", `{"path":"dos"}`), `^one\ntwo\ntwo\n$`)
	b.expect(b.call("edit_file", `{"path":"dos","old":"two","new":"2"}`), `occurs 2 times`)
	b.expect(b.call("edit_file", `{"path":"dos","old":"one\ntwo","new":"1\n2"}`), `^replaced 1`)
	b.expect(b.content("dos"), "^\ufeff1\r\n2\r\ntwo\r\n$")
	if info, _ := os.Stat(b.path("dos")); info.Mode()&0o100 == 0 {
		t.Error("the file lost its mode")
	}
	var all sync.WaitGroup
	for _, letter := range strings.Fields("a b c d e f") {
		all.Go(func() { b.call("edit_file", `{"path":"many","old":%q,"new":%q}`, letter, strings.ToUpper(letter)) })
	}
	all.Wait()
	b.expect(b.content("many"), `^A B C D E F$`)
}

func TestLongResultsCanBeReadWhole(t *testing.T) {
	b := newBench(t, "file_system", "shell")
	b.setup.Named = true
	long := strings.Repeat("日本語 and more\n", 9000)
	b.file("long", long)
	b.open()
	follow := func(got, note string, next func(m []string) string) {
		t.Helper()
		whole, pages := "", 0
		for pattern := regexp.MustCompile(note); pattern.MatchString(got); pages++ {
			whole += pattern.ReplaceAllString(got, "")
			got = next(pattern.FindStringSubmatch(got))
		}
		if whole+got != long || pages < 4 {
			t.Errorf("got %d bytes in %d pages", len(whole+got), pages)
		}
	}
	follow(b.call("read_file", `{"path":"long"}`), `\[cut after line \d+; .* start_line (\d+)\]$`,
		func(m []string) string { return b.call("read_file", `{"path":"long","start_line":%s}`, m[1]) })
	follow(b.call("run_shell", `{"command":"cat long"}`), `\n\[cut at byte .* id (".*") and offset (\d+)\]$`,
		func(m []string) string { return b.call("read_more", `{"id":%s,"offset":%s}`, m[1], m[2]) })
	b.expect(b.call("run_shell", `{"command":"cat long; exit 3"}`), `^error: exit code 3\n.*call read_more`)
	b.expect(b.call("search_files", `{"pattern":"more"}`), `^\[cut at 1000 results`)
	b.expect(b.call("read_more", `{"id":"gone","offset":0}`), `call the tool that gave it again`)
}

func TestPermissions(t *testing.T) {
	groups := []string{"exit", "web", "shell", "git", "code_execution", "browser"}
	b := newBench(t, groups...)
	b.open()
	b.expect(b.names()+Notice("a", b.set.HeldBack), `^tools held back from the agent a: shell, git, code_execution, web; .* --allow shell,web `)
	b.host.Allowed = []Permission{Shell}
	b.open()
	b.expect(fmt.Sprint(b.names(), b.set.HeldBack), `^run_shell git run_code read_more\[web\]$`)

	for _, yes := range []bool{true, false} {
		b, asked := newBench(t, groups...), 0
		b.host.Ask = func(context.Context, string) (bool, error) { asked++; return yes, nil }
		b.open()
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				b.expect(b.call("run_shell", `{"command":"echo ran"}`), map[bool]string{true: "^ran", false: "--allow shell"}[yes])
			})
		}
		all.Wait()
		b.open()
		if asked != 1 || slices.Contains(b.set.HeldBack, "shell") == yes {
			t.Errorf("after %v: asked %d times, held back %v", yes, asked, b.set.HeldBack)
		}
	}
	if got, err := ParsePermissions([]string{"write, web", "shell"}); len(got) != 3 || err != nil {
		t.Errorf("got %v and %v", got, err)
	}
	if _, err := ParsePermissions([]string{"all"}); err == nil {
		t.Error("an unknown permission passed")
	}
}

func TestShell(t *testing.T) {
	b := newBench(t, "shell", "git", "code_execution")
	b.setup.Named = true
	b.host.Environ = append(b.host.Environ, "PLAIN=shown", "OPENAI_API_KEY=hush", "HOOK=hush-hook", "DB=pg://u:hush-hush-hush@db/x", "COPY=a hush-hook")
	b.host.Secrets = secret.FromEnviron(b.host.Environ)
	b.host.Secrets.Add("HOOK", "hush-hook")
	b.open()
	b.expect(b.call("run_shell", `{"command":"env | grep -e hush -e shown"}`), `^PLAIN=shown\n$`)
	b.expect(b.call("run_shell", `{"command":"cat; echo oops >&2; exit 7"}`), `^error: exit code 7\noops$`)
	b.expect(b.call("run_shell", `{"command":"sleep 60","timeout_seconds":1}`), `^error: stopped after 1 s`)
	b.expect(b.call("run_code", `{"language":"python","code":"print(6*7)"}`), `^42|cannot start python3`)
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	b.expect(b.call("git", `{"args":["rev-parse","--sq-quote","$(a b)"]}`), `'\$\(a b\)'`)
}

func TestSkills(t *testing.T) {
	b := newBench(t)
	b.open()
	b.expect(b.names()+b.set.Prompt, `^$`)
	b.file("skills/tidy/SKILL.md", "\ufeff---\r\nname: tidy\r\ndescription: >\r\n  Tidies\r\n  up\r\n---\r\nSee ref.md")
	b.file("skills/tidy/ref.md", "details")
	b.file("skills/bad/SKILL.md", "---\nname: [\n---\n")
	b.file("skills/none/README.md", "")
	b.file("more/tidy/SKILL.md", "hidden by the first")
	b.file("more/plain/SKILL.md", "No front matter")
	b.setup.Skills = &workflow.Skills{Enabled: true, AdditionalPaths: []workflow.Template{text("more")}}
	b.open()
	b.expect(b.set.Prompt, `first.\n- tidy: Tidies up\n- plain: $`)
	b.expect(strings.Join(b.warnings, "|"), `^the skill in [^|]*bad is left out[^|]*$`)
	b.expect(b.call("use_skill", `{"name":"tidy"}`), `\n\nSee ref.md$`)
	b.expect(b.call("use_skill", `{"name":"tidy","file":"ref.md"}`), `^details`)
	b.expect(b.call("use_skill", `{"name":"tidy","file":"../bad/SKILL.md"}`), `^error: .*outside`)
	b.setup.Skills.WhitelistMode, b.setup.Skills.EnabledSkills = true, []workflow.Name{{Text: "plain"}}
	b.open()
	b.expect(b.set.Prompt, `first.\n- plain: $`)
	b.setup.Skills.DisabledSkills = b.setup.Skills.EnabledSkills
	b.open()
	b.expect(b.names(), `^$`)
}
