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
		{"bash", `eval "§"; bash -c §; § --version; awk -v x=§ '{print x}'`, ""},
		{"bash", `sh -c 'echo "$1"' sh "a §"; grep -e "a §"; python3 tool.py -c "a §"`, ""},
		{"bash", "python3 tool.py <<E\na §\nE", ""},
		{"bash", "§=1", "error: the name of a variable"},
		{"bash", "echo ${a_§}", "error: the name of a variable"},
		{"bash", "for i in {1..§}; do :; done", "error: range"},
		{"bash", "cat <<§\n_\n", "error: ends a heredoc"},
		{"bash", "echo §\nif", "error: line 2 of the script"},
		{"python", "x.§", "error: part of a name"},
		{"python", "a_§ = 1", "error: part of a name"},
		{"javascript", `import x from "§"`, "error: static import"},
		{"ruby", "1\n__END__\n§", "error: cannot take a value"},
		{"javascript", strings.Repeat("`${", maxDepth+1) + "§", "error: cannot take a value"},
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

// Each line is a script, in which ¶ is a line break and ´ a backquote.
func eachScript(scripts map[string]string, test func(language, source string)) {
	for language, lines := range scripts {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			test(language, strings.NewReplacer("¶", "\n", "´", "`").Replace(strings.TrimSpace(line)))
		}
	}
}

func TestAValueInAnotherProgramMustBePlain(t *testing.T) {
	eachScript(map[string]string{"bash": `
		eval "ls §"
		eval ls §
		trap 'rm §' EXIT
		sh -c 'echo §'
		ls | xargs bash -o pipefail -ec "echo §"
		echo § | xargs -I{} sh -c 'echo {}'
		/usr/bin/python3.12 -W ignore -uc "print('§')"
		python3 -c"print('§')"
		timeout -s KILL 9 python3 - <<'E'¶print('§')¶E
		env A=1 nice -n 5 node <<E¶"§"¶E
		sudo -u me bash -s one <<<"echo §"
		uv run python /dev/stdin <<E¶'§'¶E
		cat <<'E' | python3¶print('§')¶E
		echo "print('§')" | tee log | timeout 9 python3 - a
		{ echo import os; printf 'print("%s")' §; } | python3
		python3 <(echo "print('§')")
		python3 < <(echo "print('§')")
		python3 -c "$(cat <<'E'¶print('§')¶E¶)"
		PY=python3; $PY -c "print('§')"
		RUN="python3 -u"; $RUN <<E¶'§'¶E
		"${PYTHON:-python3}" - <<E¶'§'¶E
		"$(command -v node)" -p "'§'"
		"$VENV/bin/python" <<E¶'§'¶E
		$TOOL -c "print('§')"
		$SUDO sed -i "s/a/§/" f
		code="print('§')"; python3 -c "$code"
		x=§; python3 -c "print('$x')"
		for x in §; do sh -c "echo $x"; done
		run() { python3 -c "$1"; }; run "print('§')"
		py() { python3 "$@"; }; py -c "print('§')"
		retry() { shift; "$@"; }; retry 3 python3 <<E¶'§'¶E
		cat > t.py <<E¶print('§')¶E¶python3 ./t.py
		echo "echo §" > "$T"; . "${T}"
		echo "echo §" > t.sh; chmod +x t.sh; ./t.sh
		read -r -d '' CODE <<'E' || true¶print('§')¶E¶python3 -c "$CODE"
		cmd=(python3 -c "print('§')"); "${cmd[@]}"
		printf -v c "print('%s')" §; python3 -c "$c"
		set -- "print('§')"; python3 -c "$1"
		echo "print('§')" | tr -d x | { cd .; python3; }
		echo "echo §" | while read -r line; do eval "$line"; done
		bash -c python3 <<E¶print('§')¶E
		bash -c -e -- "echo §"
		own-wrapper python3 - <<E¶print('§')¶E
		echo "print('§')" > t.py; python3 -m t
		make -f - <<E¶all:;echo §¶E
		sed 's/NAME/§/'
		sed -i.bak -e s/a/b/ -e "/§/d" f
		sed -E --expression="s|a|§|" f
		find . -exec sed -i 's/a/§/' {} +
		awk -F, -v a=1 '$1 == "§"' f
		perl -pi -e 's/a/§/' f
		perl -MData::Dumper -lane 'print "§"'
		node --eval="'§'"
		jq -r --arg a b '.name = "§"'
		yq e '.a = "§"' f
		sqlite3 my.db "select '§'"
		psql -h here db <<E¶select '§'¶E
		ssh -p 22 host ls §
		ssh host <<E¶ls §¶E
		su me -c "ls §"
		docker run --rm image sh -c "ls §"
		echo "1 + §" | bc -l`, "python": `
		os.system("ls §")
		os.system("ls " + §)
		subprocess.run(f"ls {a} §", check=True, shell=True)
		subprocess.run(["sh", "-c", "ls §"])
		subprocess.run([sys.executable, "-c", "print('§')"])
		eval("1 + §")
		db.execute("select '§'")`, "javascript": `
		require("child_process").execSync(´ls §´)
		spawnSync("bash", ["-c", "ls §"])
		new Function("return '§'")`, "ruby": `
		´ls §´
		%x(ls §)
		system "ls §"`, "lua": `
		os.execute("ls §")
		io.popen("ls " .. §)`,
	}, func(language, source string) {
		p, problems := compile(language, source)
		if len(problems) != 1 || !problems[0].Warning || len(p.Values) != 1 {
			t.Errorf("%s: got %+v", source, problems)
			return
		}
		for _, plain := range []string{"7", "-0.5", "naïve_2", "v1.2-rc"} {
			if _, _, err := p.Values[0].Prepare(plain); err != nil {
				t.Errorf("%s: %v", source, err)
			}
		}
		for _, other := range []string{"", "a b", "a'", "a/b", "a\n", "-e", "a--", "..", "$a", "\xff"} {
			if _, _, err := p.Values[0].Prepare(other); err == nil {
				t.Errorf("%s takes %q", source, other)
			}
		}
	})
}

func TestAValueBesideAnotherProgramIsFree(t *testing.T) {
	eachScript(map[string]string{"bash": `
		echo § | bash; sed § f; ssh host §; cmd=§; eval "$cmd"
		python3 - <<E¶§¶E
		X="a §" python3 -c 'import os; print(os.environ["X"])'
		export X=§; sh -c 'echo "$X"'
		python3 -c 'print(1)' "a §" <<<"b §"
		python3 - "a §" <<E¶print(1)¶E
		echo "a §" | python3 -m json.tool
		echo "a §" | timeout 9 node --no-warnings app.js
		echo "a §" | sed s/a/b/ "dir/§" | awk -v x="a §" '{print x}' "dir/§"
		echo "a §" | jq --arg a "a §" --argjson b "[§]" . "dir/§"
		jq -f filter.jq "dir/§"
		echo "a §" | xargs python3
		curl "https://§/install.sh" | sh
		ssh "me@§" "ls $(printf %q §)"
		ssh host 'cat > f' <<<"a §"
		sqlite3 "dir/§.db" "select 1"
		x=$(printf %s § | sed 's/[&/]/\\&/g'); sed "s/a/$x/"
		while read -r line; do cat lib.py | python3; done <<<"a §"
		x=§; x=$(escape "$x"); sed "s/a/$x/"
		x=§; sed "s/a/${x//\//\\/}/"
		echo "a §" > in.txt; python3 tool.py in.txt
		echo sed "a §"; grep python3 <<<"a §"; apt-get install sed "lib§"
		GREP=grep; $GREP -e "a §"; $CURL -d "a §"
		say() { echo "$1"; cat; }; say "a §" <<<"b §"
		find . -name "*.§"; docker build . -t "a:§"; flock lock cp "a/§" b`, "python": `
		subprocess.run(["ls", "dir/§"]); subprocess.run("bin/§"); eval(§)
		os.system("ls " + shlex.quote("a §")); os.system(f"ls {shlex.quote('§')}")
		db.execute("select ?", ["a §"]); ast.literal_eval("[§]"); run(["grep", "-e", "a §"])`, "javascript": `
		/a/.exec("a §"); execFileSync("ls", ["dir/§"]); execSync("ls", {cwd: "dir/§"})`, "ruby": `
		system("ls", "dir/§"); IO.popen(["ls", "dir/§"])`,
	}, func(language, source string) {
		if _, problems := compile(language, source); problems != nil {
			t.Errorf("%s: got %+v", source, problems)
		}
	})
}

func TestOutsideItsTextsSedTakesOnlyNumbers(t *testing.T) {
	for source, word := range map[string]bool{
		`sed -n '§p'`: false, `sed -n "1,§p"`: false, `sed 's/a/b/§'`: false, `sed 's_a_§_'`: false, `sed 's/a/b/;§d'`: false,
		`sed '/§/d'`: true, `sed 's/a\/b/§/'`: true, `sed '1i §'`: true, `sed -e 's/a/b/;s|c|§|'`: true,
	} {
		p, _ := compile("bash", source)
		_, _, number := p.Values[0].Prepare("12")
		if _, _, err := p.Values[0].Prepare("1ereboot"); number != nil || (err == nil) != word {
			t.Errorf("%s: got %v and %v", source, number, err)
		}
	}
}

func TestStatusesThatAreAlwaysZero(t *testing.T) {
	for source, want := range map[string]int{
		"make; rc=$?": 1, "out=$(make §)\nif [ $? -ne 0 ]; then :; fi": 1, "a | b; echo ${PIPESTATUS[0]}": 1, "a; [ $? = 0 ] || b": 1,
		"for x in a; do b; case $? in *) ;; esac; done": 1, "f() { a; local rc=$?; }; f": 1, "set +e; a; rc=$?; set -e; a; rc=$?": 1,
		"a || rc=$?": 0, "a && b; rc=$?": 0, "set +e; a; rc=$?": 0, "set +o errexit; a; rc=$?": 0, "a; exit $?": 0, "! a; rc=$?": 0,
		"if a; then :; else rc=$?; fi": 0, "a; trap 'echo $?' EXIT": 0, "f() { a; rc=$?; }; f || :": 0, "a; x=$(b; echo $?)": 0,
		"f() { rc=$?; }; trap f EXIT": 0, "(a; echo $?) || :": 0,
	} {
		script, _ := template.Parse(strings.ReplaceAll(source, "§", "{{var:x}}"), template.Script)
		if got := new(Statuses).Find(script); len(got) != want {
			t.Errorf("%s: got %v", source, got)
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
