//go:build unix

package script

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// bench is a host with a folder to work in.
type bench struct {
	testing.TB
	*Host
	preamble string
	file     string // if set, the script is written there as a script_file
	vars     map[string]string
	job      Job
}

func newBench(t testing.TB, environ ...string) *bench {
	procs := proc.NewSupervisor(nil)
	t.Cleanup(func() { _ = procs.Close() })
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	environ = append([]string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LANG=C.UTF-8"}, environ...)
	return &bench{TB: t, Host: NewHost(procs, environ, dir), vars: map[string]string{}}
}

func (b *bench) compile(language, source string) *Script {
	b.Helper()
	if err := b.Check(workflow.Language(language), b.dir); err != nil {
		b.Skip(err)
	}
	parse := func(text string) (s workflow.Script) {
		s.Template.Template, _ = template.Parse(text, template.Script)
		return s
	}
	code := &workflow.Code{Language: workflow.Language(language), Script: parse(source)}
	if b.file != "" {
		code.ScriptFile.Path = b.write(b.file, source)
	}
	s, err := Compile("step", code, parse(b.preamble))
	if err != nil {
		b.Fatal(err)
	}
	return s
}

func (b *bench) run(language, source string) (stdout, stderr string, err error) {
	b.Helper()
	var log strings.Builder
	job := b.job
	job.Log, job.Resolve = &log, func(ref *template.Ref) (string, error) { return b.vars[ref.Name], nil }
	stdout, err = b.Run(b.Context(), b.compile(language, source), job)
	return stdout, log.String(), err
}

func (b *bench) prints(language, source, want string) {
	b.Helper()
	if stdout, stderr, err := b.run(language, source); strings.TrimSpace(stdout) != want || err != nil {
		b.Errorf("%.300s\ngot %.300q, want %.300q\n%v\n%.2000s", source, stdout, want, err, stderr)
	}
}

func (b *bench) write(name, content string) string {
	path := filepath.Join(b.dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		b.Fatal(err)
	}
	return path
}

func each[T any](t *testing.T, cases map[string]T, test func(b *bench, language string, c T)) {
	for language, c := range cases {
		t.Run(language, func(t *testing.T) { test(newBench(t), language, c) })
	}
}

func TestErrorsHaveTheAuthorsLines(t *testing.T) {
	type sample struct{ preamble, script, want string }
	each(t, map[string]sample{
		"bash":       {"a=1\nsay() { echo $a; }\nfalse && a=2", "say\nmissing {{var:x}}", "step.sh: line 2"},
		"cli":        {"a=1\nsay() { echo $a; }", "say\nmissing {{var:x}}", " 2: "},
		"python":     {"a = 1\ndef say(): print(a)", "say()\nmissing({{var:x}})", "last):\n  File \"step.py\", line 2"},
		"javascript": {"const a = 1\nconst say = () => console.log(a)", "#!/bin/node\n(say)()\nmissing({{var:x}})", "(step.js:3:"},
		"typescript": {"const a: number = 1\nconst say = () => console.log(a)", "say()\nmissing({{var:x}})", "(step.ts:2:"},
		"ruby":       {"a = 1\nsay = -> { puts a }", "say.()\nmissing({{var:x}})", "step.rb:2:"},
		"lua":        {"local a = 1\nlocal function say() print(a) end\nlocal b = a", "(say)()\nmissing({{var:x}})", " step.lua:2:"},
	}, func(b *bench, language string, c sample) {
		b.preamble = c.preamble
		stdout, stderr, err := b.run(language, c.script)
		if stdout != "1\n" || err == nil || !strings.Contains(stderr, c.want) || strings.Contains(stderr, "braidrun-") {
			b.Errorf("got %q, %v and\n%s", stdout, err, stderr)
		}
	})
}

func TestFaultsOfThePreambleAndOfSyntaxAreLocated(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ language, preamble, script, want string }{
		{"bash", "\nmissing", ":", "preamble.sh: line 2"},
		{"python", "\nmissing", "1", `"preamble.py", line 2`},
		{"python", "print(1)", "1\nif", `"step.py", line 2`},
		{"javascript", "\nmissing", "1", "preamble.js:2"},
		{"javascript", "console.log(1)\n", "1\nif if", "step.js:2"},
	} {
		b.preamble = c.preamble
		if stdout, stderr, _ := b.run(c.language, c.script); stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%+v: got %q and\n%s", c, stdout, stderr)
		}
	}
}

func TestLargeValuesKeepTheirNames(t *testing.T) {
	large := strings.Repeat("it's $(large) é\n", 20_000) + "."
	shell := `/bin/sh -c :; [ "$(cat "$STEP_OUTPUT_A_B__FILE")" = "$WF_VAR_big" ]; printf %s "$WF_VAR_big$STEP_OUTPUT_A_B" {{var:big}}`
	node := `require("child_process").execSync(":", {env: {...process.env}})
process.stdout.write(process.env.WF_VAR_big + process.env["STEP_OUTPUT_A_B"] + {{var:big}})`
	each(t, map[string]string{
		"bash": shell, "cli": shell, "javascript": node, "typescript": node,
		"python": `import os, subprocess
subprocess.run("true", env=os.environ.copy())
print(os.environ["WF_VAR_big"] + os.getenv("STEP_OUTPUT_A_B") + {{var:big}})`,
		"ruby": `system(ENV.to_h, "true") or abort; print ENV["WF_VAR_big"], ENV.fetch("STEP_OUTPUT_A_B"), {{var:big}}`,
		"lua":  `assert(os.execute(":")); print(os.getenv("WF_VAR_big") .. os.getenv("STEP_OUTPUT_A_B") .. {{var:big}})`,
	}, func(b *bench, language, source string) {
		b.vars["big"] = large
		b.job.Values = []Value{{template.VariablePrefix, "big", large}, {template.OutputPrefix, "a-b", large}}
		b.prints(language, source, large+large+large)
		dir, _ := b.procs.TempDir()
		if left, _ := filepath.Glob(dir + "/value*"); left != nil {
			b.Errorf("files with values are left: %v", left)
		}
	})
}

func TestALargeValueThatIsNotNamedIsWrittenOnceAndStillFound(t *testing.T) {
	large := strings.Repeat("it's é\n", 10_000) + "."
	each(t, map[string]string{
		"bash": `name=WF_VAR_"BIG"; printf %s "${!name}"`, "cli": `eval "printf %s \"\$WF_VAR_""BIG\""`,
		"javascript": `console.log(process.env["WF_VAR_" + "BIG"])`, "python": `import os; print(os.environ["WF_VAR_" + "BIG"])`,
		"ruby": `print ENV["WF_VAR_" + "BIG"]`, "lua": `print(os.getenv("WF_VAR_" .. "BIG"))`,
	}, func(b *bench, language, source string) {
		b.job.Values = []Value{{template.VariablePrefix, "big", large}}
		b.prints(language, source, large)
		b.prints(language, source, large)
		dir, _ := b.procs.TempDir()
		if files, _ := filepath.Glob(dir + "/shared*"); len(files) != 1 {
			b.Errorf("got %v", files)
		}
	})

	b := newBench(t)
	b.job.Values = []Value{{template.VariablePrefix, "big", large}}
	b.write("lib.sh", `printf %s "$WF_VAR_BIG"`)
	b.prints("bash", ". ./lib.sh", large)
	// Whatever a program does to its file, the next step's is whole.
	for _, harm := range []string{`rm -f "$1"`, `chmod u+w "$1"; echo more >> "$1"`, ":"} {
		b.write("tool", "#!/bin/sh\nset -- \"$WF_VAR_BIG__FILE\"; cat \"$1\"; "+harm)
		b.prints("bash", "./tool", large)
	}
	b.job.Values[0].Text = strings.ToUpper(large)
	b.prints("bash", "./tool", strings.ToUpper(large))
}

func TestManyValuesStillStart(t *testing.T) {
	b := newBench(t)
	for i := range 20_000 {
		b.job.Values = append(b.job.Values, Value{template.OutputPrefix, fmt.Sprint("s", i), strings.Repeat("x", 200)})
	}
	b.prints("bash", `name=STEP_OUTPUT_S1999"8"; value=${!name}; /bin/echo ${#value} ${#STEP_OUTPUT_s19999}`, "200 200")
}

func TestNamesAsSpelled(t *testing.T) {
	b := newBench(t, "WF_VAR_OUTER=1", RunIDName+"=outer", "KEPT=inherited", "CHANGED=inherited")
	b.job.Values = []Value{{template.VariablePrefix, "topic", "lower"}, {template.VariablePrefix, "TOPIC", "upper"}}
	b.job.Env = []Value{{Name: "CHANGED", Text: "own"}}
	b.prints("bash", `echo $WF_VAR_topic $WF_VAR_TOPIC $(cat $WF_VAR_TOPIC__FILE) ${WF_VAR_OUTER-unset} $KEPT $CHANGED`,
		"lower upper upper unset inherited own")
}

func TestNULBytes(t *testing.T) {
	b := newBench(t)
	b.vars["x"], b.job.Values = "a\x00b", []Value{{template.VariablePrefix, "x", "a\x00b"}}
	b.prints("bash", "echo unharmed", "unharmed")
	b.prints("bash", "cat $WF_VAR_X__FILE", "a\x00b")
	for _, source := range []string{"echo {{var:x}}", "echo $WF_VAR_X"} {
		if _, _, err := b.run("bash", source); err == nil || !strings.Contains(err.Error(), "NUL byte") {
			t.Errorf("%s: got %v", source, err)
		}
	}
	b.prints("python", "import os; print(os.environ['WF_VAR_X'], {{var:x}})", "a\x00b a\x00b")
}

func TestBareJSONIsParsed(t *testing.T) {
	each(t, map[string]string{
		"python":     `v = {{var:j}}; print(v["a"][1] + {{var:n}}, v["b"]["c"], {{var:s}}, "no" if v["d"] is False else "")`,
		"javascript": `const v = {{var:j}}; console.log(v.a[1] + {{var:n}}, v.b.c, {{var:s}}, v.d === false && "no")`,
		"ruby":       `v = {{var:j}}; puts [v["a"][1] + {{var:n}}, v["b"]["c"], {{var:s}}, v["d"] == false && "no"].join(" ")`,
		"lua":        `local v = {{var:j}}; print(table.concat({v.a[2] + {{var:n}}, v.b.c, {{var:s}}, v.d == false and "no"}, " "))`,
	}, func(b *bench, language, source string) {
		b.vars = map[string]string{"n": "-2", "s": "007",
			"j": ` {"e": [ ], "a": [null, 44], "b": {"c": "\u00e9\u20ac\ud83d\ude00\t\"]\\", "f": {}}, "d": false}`}
		b.prints(language, source, "42 é€😀\t\"]\\ 007 no")
	})
}

func TestImportsStartFromHome(t *testing.T) {
	for _, c := range []struct{ language, file, source string }{
		{"python", "main.py", `import helper; print(helper.word + "§")`},
		{"javascript", "main.js", `if (require.main === module) console.log(require("./helper.cjs").word + require("empty") + "§")`},
		{"javascript", "main.mjs", `import h from "./helper.cjs"; import e from "empty"; console.log(await h.word + e + "§")`},
		{"typescript", "main.ts", `import h from "./helper.cjs"; import e from "empty"; console.log(h.word as string + e + "§")`},
		{"typescript", "main.mts", `import h from "./helper.cjs"; import e from "empty"; console.log(await h.word + e + "§")`},
		{"ruby", "main.rb", `require_relative "helper"; puts WORD + "§" if __FILE__ == $0`},
		{"lua", "main.lua", `print(require("helper") .. "§")`},
	} {
		t.Run(c.file, func(t *testing.T) {
			b := newBench(t)
			for name, content := range map[string]string{"helper.py": "word = 'found'", "helper.cjs": "exports.word = 'found'",
				"helper.rb": "WORD = 'found'", "helper.lua": "return 'found'", "node_modules/empty/index.js": "module.exports = ''"} {
				b.write("lib/"+name, content)
			}
			b.job.Dir = filepath.Join(b.dir, "lib")
			b.prints(c.language, strings.ReplaceAll(c.source, "§", "{{var:x}}"), "found")
			b.job.Dir, b.file = "", "lib/"+c.file
			b.prints(c.language, strings.ReplaceAll(c.source, "§", "{{var:x}}"), "found")
		})
	}
}

func TestAShellScriptKnowsItsFile(t *testing.T) {
	b := newBench(t)
	const main = `[[ "${BASH_SOURCE[0]}" == "$0" ]] && echo main`
	b.prints("bash", main, "main")
	b.preamble = "cd /"
	b.prints("bash", main, "main")
	b.file = "lib/run.sh"
	lib := filepath.Join(b.dir, "lib")
	b.prints("bash", `dirname "$0"`, lib)
	b.prints("cli", `dirname "$0{{var:x}}"`, lib)
	b.prints("bash", main+` "${BASH_SOURCE%/*}{{var:x}}" "$(dirname "$BASH_SOURCE")" '$BASH_SOURCE'`, "main "+lib+" "+lib+" $BASH_SOURCE")
}

func TestTheStepsPathPicksTheInterpreter(t *testing.T) {
	b := newBench(t)
	b.write("venv/bin/python3", "#!/bin/sh\necho own")
	b.job.Env = []Value{{Name: "PATH", Text: "venv/bin"}}
	b.prints("python", "print('usual')", "own")
}

func BenchmarkRun(t *testing.B) {
	for _, c := range []struct{ name, language, source, environ string }{
		{"bash", "bash", "echo hi", "A="},
		{"bash-lines", "bash", "echo hi\necho there", "A="},
		{"python-forked", "python", "print('hi')", "A="},
		{"python-plain", "python", "print('hi')", noForkName + "=1"},
		{"python-json-forked", "python", "import json", "A="},
		{"python-json-plain", "python", "import json", noForkName + "=1"},
	} {
		t.Run(c.name, func(t *testing.B) {
			b := newBench(t, c.environ)
			for t.Loop() {
				if _, stderr, err := b.run(c.language, c.source); err != nil {
					t.Fatal(err, stderr)
				}
			}
		})
	}
}
