//go:build unix

package script

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/template"
)

// hostile returns text made of what means something to some language.
func hostile(random *rand.Rand, validUTF8 bool) string {
	pieces := []string{"'", `"`, "`", `\`, `\\`, `\n`, `\c`, "\n", "\r\n", "\t", " ", "  ", "$", "$HOME", "${x}", "$(touch ran)", "`touch ran`",
		"; touch ran; ", "#{1}", "#", "{", "}", "{0}", "{{var:x}}", "%", "%s", "%d", "*", "?", "[a]", "]]", "~", "!", "&", "|", "<", ">", "-n", "-e", "--",
		`'''`, `"""`, "\nE\n", "\nBRAIDRUN_END_OF_TEXT\n", "*/", "//", "/", "(", ")", "é", "😀", "\u2028", "\ufeff", "\x01", "\x7f", "\x1b[0m", "\u0081", "a", "0", "null"}
	if !validUTF8 {
		pieces = append(pieces, "\xff", "\x81", "\x88", "\xc3")
	}
	var text strings.Builder
	for range random.IntN(9) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// quotings holds, for each language, statements that must print «, the value and ». In them § is the
// reference, ¤ the value's name in the environment and ´ a backquote.
func quotings() map[string][]string {
	posix := []string{
		`printf %s «§»`, `printf %s "«§»"`, `printf %s '«§»'`, `printf '«§»'`, `printf "«%s»" §`, `x=§; printf %s "«${x}»"`,
		`echo -n "«§»"`, `printf %s "«${unset:-§}»"`, `printf %s ${unset:-'«§»'}`, `printf %s "$(printf %s "«§»")"`,
		`x=´printf %s '«§»'´; printf %s "$x"`, `case § in §) printf %s «§»;; esac`, `for x in «§»; do printf %s "$x"; done`,
		"x=$(cat <<E\n«§»\nE\n); printf %s \"$x\"", "x=$(cat <<'E'\n«§»\nE\n); printf %s \"$x\"",
		"x=$(cat <<-\"E\"\n\t«§»\n\tE\n); printf %s \"$x\"", `printf %s "«${¤}»"`,
	}
	node := []string{
		`out("«" + § + "»")`, `out("«§»")`, `out('«§»')`, `out(´«§»´)`, `out(´«${§}»´)`, `out(´${"«§"}»´)`, `out(String.raw´«§»´)`,
		`out(Object.keys({"«§»": 1})[0])`, `out("«§»".match(/^«§»$/)[0])`, `out("«" + process.env.¤ + "»")`, `out(/* it's */ '«§»') // "`,
	}
	return map[string][]string{
		"cli": posix,
		"bash": append(posix[:len(posix):len(posix)], `printf %s $'«§»'`, `echo -ne "«§»"`, `printf %s "$(cat <<<«§»)"`,
			`a=(x «§»); printf %s "${a[1]}"`, `[[ § == § ]] && printf %s «§»`, `x=-; printf %s "${x/-/«§»}"`),
		"javascript": node, "typescript": node,
		"python": {
			`out("«" + § + "»")`, `out("«§»")`, `out('«§»')`, `out("""«§»""")`, `out('''«§»''')`, `out(r"«§»")`, `out(f"«§{'»'}")`, `out(f"«{ § }»")`,
			`out(rf'«§»')`, `out("«" '§' "»")`, `out("«§{}".format("»"))`, `out("«§%s" % "»")`, `out("«" + b"§".decode("utf-8", "surrogateescape") + "»")`,
			`out("{«§»}"[1:-1])`, `out("«" + os.environ["¤"] + "»")`,
		},
		"ruby": {
			`print "«", §, "»"`, `print "«§»"`, `print '«§»'`, `print %q(«§»)`, `print %Q[«§»]`, `print %w[a «§»][1]`, `print "«#{ § }»"`,
			"print <<E.b.chomp\n«§»\nE", "print <<~'E'.b.chomp\n  «§»\n  E", `print "«", ENV["¤"], "»"`,
		},
		"lua": {
			`io.write("«", §, "»")`, `io.write("«§»")`, `io.write '«§»'`, `io.write([[«§»]])`, "io.write [==[\n«§»]==]",
			`io.write(string.format("«§%s", "»"))`, `io.write("«", os.getenv("¤"), "»")`,
		},
	}
}

func TestHostileValuesArriveByteForByte(t *testing.T) {
	const values = 60
	preambles := map[string]string{
		"python":     "import os, sys\ndef out(text): sys.stdout.buffer.write(text.encode('utf-8', 'surrogateescape'))",
		"javascript": "const out = (text) => process.stdout.write(text);",
		"typescript": "const out = (text: string) => process.stdout.write(text);",
	}
	each(t, quotings(), func(b *bench, language string, statements []string) {
		random := rand.New(rand.NewPCG(1, uint64(len(statements))))
		b.preamble = preambles[language]
		var source strings.Builder
		var texts []string
		for n := range values {
			text := hostile(random, strings.HasSuffix(language, "script"))
			if n%20 == 0 { // too large for the environment
				for len(text) <= valueRoom {
					text += hostile(random, strings.HasSuffix(language, "script"))
				}
				text += strings.Repeat("\n", n/20)
			}
			if jsontext.Valid(text) { // bare, it would be parsed
				text += "!"
			}
			name := fmt.Sprint("v", n)
			b.vars[name], texts = text, append(texts, text)
			b.job.Values = append(b.job.Values, Value{template.VariablePrefix, name, text})
			for _, statement := range statements {
				if len(text) > valueRoom && strings.Contains(statement, ".match(") { // more than a pattern may hold
					statement = statements[0]
				}
				source.WriteString(strings.NewReplacer("§", "{{var:"+name+"}}", "¤", "WF_VAR_"+name, "´", "`").Replace(statement) + "\n")
			}
		}
		rounds := 1
		if language == "python" {
			rounds = 2 // the second is forked
		}
		for range rounds {
			stdout, stderr, err := b.run(language, source.String())
			got := strings.SplitAfter(stdout, "»")
			if err != nil || len(got) != values*len(statements)+1 {
				b.Fatalf("%d pieces, %v\n%.2000s", len(got), err, stderr)
			}
			for i, piece := range got[:len(got)-1] {
				if want := "«" + texts[i/len(statements)] + "»"; piece != want {
					b.Errorf("%s\n got %.200q\nwant %.200q", statements[i%len(statements)], piece, want)
				}
			}
		}
		if left, _ := os.ReadDir(b.dir); len(left) > 0 {
			b.Errorf("a value ran as code and made %s", left[0].Name())
		}
	})
}

func TestArithmeticTakesOnlyNumbers(t *testing.T) {
	b := newBench(t)
	for _, source := range []string{"echo $(( {{var:n}} + 1 ))", "[[ {{var:n}} -eq 41 ]] && echo 42", "n={{var:n}}; echo $((n + 1))"} {
		b.vars["n"] = "41"
		b.prints("bash", source, "42")
		b.vars["n"] = "a[$(touch ran)]"
		_, _, err := b.run("bash", source)
		if left, _ := os.ReadDir(b.dir); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v and %v", source, err, left)
		}
	}
}
