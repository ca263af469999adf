package binding

import (
	"strings"
	"testing"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// compile reads § as a reference. What the programs do is tested by running them, in package script.
func compile(language, source string) (Program, []Problem) {
	t, _ := template.Parse(strings.ReplaceAll(source, "§", "{{var:x}}"), template.Script)
	return Compile(workflow.Language(language), t)
}

func TestProblems(t *testing.T) {
	for _, c := range []struct{ language, source, want string }{
		{"bash", "§", "warning: stands as a whole command"},
		{"bash", `eval "ls §"`, "warning: the code that eval runs"},
		{"bash", `awk '{print "§"}'`, "warning: the code that awk runs"},
		{"bash", `eval "§"; bash -c §; § --version; awk -v x=§ '{print x}'`, ""},
		{"bash", `sh -c 'echo "$1"' sh "a §"; grep -e "a §"; python3 tool.py -c "a §"`, ""},
		{"bash", "python3 tool.py <<E\na §\nE", ""},
		{"bash", `sh -c 'echo §'`, "error: the code that sh runs"},
		{"bash", `ls | xargs bash -o pipefail -ec "echo §"`, "error: the code that bash runs"},
		{"bash", `/usr/bin/python3 -c "print('§')"`, "error: the code that python3 runs"},
		{"bash", "python3 - <<'E'\nprint('§')\nE", "error: the code that python3 runs"},
		{"bash", `trap 'rm §' EXIT`, "error: the code that trap runs"},
		{"bash", "§=1", "error: the name of a variable"},
		{"bash", "echo ${a_§}", "error: the name of a variable"},
		{"bash", "for i in {1..§}; do :; done", "error: range"},
		{"bash", "cat <<§\n_\n", "error: ends a heredoc"},
		{"bash", "echo §\nif", "error: line 2 of the script"},
		{"python", "x.§", "error: part of a name"},
		{"python", "a_§ = 1", "error: part of a name"},
		{"javascript", `import x from "§"`, "error: static import"},
		{"ruby", "`ls §`", "error: shell command"},
		{"ruby", "1\n__END__\n§", "error: cannot take a value"},
		{"lua", "x = §§", "error: part of a name"},
	} {
		_, problems := compile(c.language, c.source)
		severity, want, _ := strings.Cut(c.want, ": ")
		if len(problems) == 0 != (c.want == "") ||
			c.want != "" && (problems[0].Warning != (severity == "warning") || !strings.Contains(problems[0].Message, want)) {
			t.Errorf("%s: got %+v, want %q", c.source, problems, c.want)
		}
	}
}

func TestCommentsReadNothing(t *testing.T) {
	for language, source := range map[string]string{
		"bash": "ls # it's §\n# §", "python": "1 # it's §", "javascript": "1 // it's §\n/* § */",
		"ruby": "1 # it's §\n=begin\n§\n=end\n", "lua": "-- it's §\n--[==[\n§]==]",
	} {
		if p, problems := compile(language, source); len(p.Values)+len(problems) > 0 {
			t.Errorf("%s: got %+v and %+v", language, p, problems)
		}
	}
}

func TestFunctionForms(t *testing.T) {
	source, _ := template.Parse("return [<a.content>, <a.result.n>, `<a.result>`, 1<2]", template.Function)
	p, problems := Compile(workflow.FunctionLanguage, source)
	if want := "return [_braidrun[0], _braidrun[1], `${_braidrun[2]}`, 1<2]"; p.Code != want || problems != nil {
		t.Fatalf("got %s and %v", p.Code, problems)
	}
	for i, want := range []bool{false, true, false} {
		if _, isJSON, _ := p.Values[i].Prepare("1"); isJSON != want {
			t.Errorf("value %d: parsed is %v", i, isJSON)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		"echo \"§\" '§' $'\\§' $((§)) ${a[§]:-§} `b §`\ncat <<-'E'\n\t§$\n\tE\n",
		"f'{a!r:{§}} §' rb'''§\n''' ('§' # c\n '').format()", "`${'§'}§` /[/]§/g; ({'§': 1})",
		"a <<~'E', %w[§ b], ?', /§/\n §\n E\n", "[==[\n§]==] '\\z\n§' --[[§]]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, language := range workflow.Language("").Choices() {
			p, problems := compile(language, source)
			if len(problems) == 0 && (strings.Count(p.Code, "\n") != strings.Count(source, "\n") ||
				strings.Count(p.Code, markText) != strings.Count(source, markText)) {
				t.Errorf("%s: %q became %q", language, source, p.Code)
			}
		}
	})
}
