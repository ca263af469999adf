package binding

import (
	"path"
	"strings"
)

// interpreter describes the command line of a program that runs code.
type interpreter struct {
	names string
	// code holds the options whose value is code, and file those whose value is a file of code.
	code, file string
	// valued holds the other options that take a value. One that takes two is there twice.
	valued   string
	operands operands
	rewrite  string // how to pass a value safely; REF is the reference
}

// operands says what the arguments that are no options mean.
type operands int

const (
	scriptFile  operands = iota // the first is a file of code; with none, the code is the input
	codeFirst                   // the first is code, unless an option gave it
	allCode                     // they are joined into code
	afterTarget                 // the first names a host or a database, and the rest is code; with no rest, the input is
	ignored                     // only an option gives code
	noCode                      // they are names; the input is code, unless an option gave it
)

const (
	byEnvironment = "put it in a variable first (export VALUE=REF), and read that in the inner code"
	byParameter   = "pass it as a parameter of the query, from a script in Python or JavaScript"
)

func interpreters() []interpreter {
	return []interpreter{
		{"sh bash dash zsh ksh ash fish shell", "-c", "", "-o -O +o --rcfile", scriptFile, `export VALUE=REF first, and write "$VALUE" within single quotes in the inner code`},
		{"source .", "", "", "", scriptFile, `write VALUE=REF first, and a literal "$VALUE" in the inner code`},
		{"python pypy py", "-c", "-m", "-W -X", scriptFile, `export VALUE=REF first, and read os.environ["VALUE"] in the inner code`},
		{"node nodejs tsx ts-node bun", "-e -p --eval --print", "", "-r --require --import --input-type", scriptFile, "export VALUE=REF first, and read process.env.VALUE in the inner code"},
		{"ruby", "-e", "", "-r -I -C -E -F", scriptFile, `export VALUE=REF first, and read ENV["VALUE"] in the inner code`},
		{"perl", "-e -E", "", "-M -m -I -F", scriptFile, "export VALUE=REF first, and read $ENV{VALUE} within single quotes in the inner code"},
		{"lua luajit", "-e", "", "-l", scriptFile, `export VALUE=REF first, and read os.getenv("VALUE") in the inner code`},
		{"php", "-r", "-f", "-d -c", scriptFile, byEnvironment},
		{"rscript r julia osascript groovy gnuplot elixir bc dc", "-e --eval", "-f", "", scriptFile, byEnvironment},
		{"expect tclsh pwsh powershell", "-c -Command -command", "-f -File", "", scriptFile, byEnvironment},
		{"su runuser at crontab ed", "-c --command", "-f", "-s -u -g", noCode, byEnvironment},
		{"flock script", "-c --command", "", "", ignored, byEnvironment},
		{"env", "-S", "", "", ignored, byEnvironment},
		{"make gmake", "--eval", "-f --file", "", ignored, byEnvironment},
		{"sed gsed", "-e --expression", "-f --file", "-l", codeFirst, `write VALUE=REF perl -pe 's/NAME/$ENV{VALUE}/' in place of sed`},
		{"awk gawk mawk nawk", "-e --source", "-f --file", "-v -F --assign", codeFirst, `write VALUE=REF awk '... ENVIRON["VALUE"] ...'`},
		{"jq gojq jaq", "", "-f --from-file", "-L --indent --arg --arg --argjson --argjson --slurpfile --slurpfile --rawfile --rawfile", codeFirst, `write jq --arg value REF '... $value ...'`},
		{"yq", "--expression", "--from-file", "-o -p -I --arg --arg", codeFirst, `write VALUE=REF yq '... strenv(VALUE) ...'`},
		{"trap", "", "", "", codeFirst, `write VALUE=REF first, and "$VALUE" within single quotes in the inner code`},
		{"eval alias watch deno", "", "", "-n --interval", allCode, `write VALUE=REF first, and "$VALUE" within single quotes in the inner code`},
		{"ssh", "", "", "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", afterTarget, `write "$(printf %q REF)" in bash, or send the value as input`},
		{"sqlite duckdb", "-cmd -c", "-init", "-separator -nullvalue", afterTarget, byParameter},
		{"psql", "-c --command", "-f --file", "-h -p -U -d -v -o -F -P --set", noCode, `write psql -v value=REF, and :'value' in a query on its input`},
		{"mysql mariadb mongosh", "-e --execute --eval", "", "-h -P -u -D", noCode, byParameter},
	}
}

// unknownInterpreter stands for a command whose name is only known when the script runs.
func unknownInterpreter() interpreter {
	return interpreter{code: "-c -e --eval", rewrite: byEnvironment}
}

// interpreterNamed finds one by a path such as /usr/bin/python3.12.
func interpreterNamed(command string) (interpreter, bool) {
	name := strings.TrimSuffix(strings.ToLower(path.Base(command)), ".exe")
	if command != "." {
		name = strings.TrimRight(name, "0123456789.")
	}
	for _, candidate := range interpreters() {
		if listed(name, candidate.names) {
			return candidate, true
		}
	}
	return interpreter{}, false
}

func (in interpreter) isShell() bool { return listed("bash", in.names) }

func isInput(file string) bool {
	return file == "-" || file == "/dev/stdin" || strings.HasPrefix(file, "/dev/fd/")
}

// readsInput reports whether a command line, such as the code of bash -c, starts an interpreter
// that takes its own code from the input.
func readsInput(line string) bool {
	words := strings.Fields(line)
	for i, word := range words {
		if in, ok := interpreterNamed(word); ok && (i == 0 || listed(words[0], wrappers) || listed(words[i-1], "&& exec")) && in.read(words[i+1:]).input {
			return true
		}
	}
	return false
}

// wrappers run a command that their arguments name.
const wrappers = `command builtin exec env sudo doas timeout gtimeout nice ionice nohup time stdbuf unbuffer setsid setpriv runuser chroot flock
	taskset busybox strace xargs find parallel ssh sshpass docker podman kubectl uv uvx poetry pipenv pdm hatch conda mamba
	micromamba pixi npx npm pnpm yarn bundle mise asdf pyenv direnv dotenv nix xvfb-run caffeinate firejail bwrap`

// invocation says where an interpreter finds its code. The numbers are those of its arguments.
type invocation struct {
	code, files []int
	input       bool
}

// read sorts an interpreter's arguments, which are given without their quotes.
func (in interpreter) read(args []string) (v invocation) {
	var operands []int
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "" || arg == "--":
		case arg == "-s" && in.isShell():
			return invocation{input: true}
		case len(arg) > 1 && (arg[0] == '-' || arg == "+o"):
			i += in.option(&v, args, i)
		case in.operands == scriptFile && isInput(arg):
			v.input = v.code == nil
			return v
		case in.operands == scriptFile && v.code == nil && v.files == nil:
			return invocation{files: []int{i}}
		case in.operands == scriptFile:
			return v
		case in.operands == allCode, in.operands == afterTarget && len(operands) == 1:
			for ; i < len(args); i++ {
				v.code = append(v.code, i)
			}
		case in.names == "yq" && listed(arg, "e eval ea eval-all"):
		default:
			operands = append(operands, i)
		}
	}
	switch given := v.code != nil || v.files != nil; {
	case given:
	case in.operands == codeFirst && operands != nil:
		v.code = operands[:1]
	case in.operands != codeFirst && in.operands != allCode && in.operands != ignored:
		v.input = true
	}
	return v
}

// option reads args[i], and returns how many more arguments belong to it.
func (in interpreter) option(v *invocation, args []string, i int) (taken int) {
	name, attached := in.split(args[i])
	if !attached {
		taken = 1
	}
	switch {
	case i+taken >= len(args):
		return 0
	case listed(name, in.code):
		for in.isShell() && i+taken+1 < len(args) && strings.HasPrefix(args[i+taken], "-") { // bash -c -e CODE
			taken++
		}
		v.code = append(v.code, i+taken)
	case listed(name, in.file):
		v.files = append(v.files, i+taken)
	default:
		taken *= strings.Count(" "+strings.ReplaceAll(in.valued, " ", "  ")+" ", " "+name+" ")
	}
	return taken
}

// split finds the option that takes a value in a word such as -lane, -F, or --eval=1, and tells
// whether the value is in that word too.
func (in interpreter) split(word string) (name string, attached bool) {
	name, _, attached = strings.Cut(word, "=")
	if word[1] == '-' || listed(name, in.code+" "+in.file+" "+in.valued) && !attached {
		return name, attached
	}
	for i := 1; i < len(word) && isWord(word[i]); i++ {
		name, rest := "-"+word[i:i+1], word[i+1:]
		if listed(name, in.code) {
			return name, strings.ContainsFunc(rest, func(r rune) bool { return r < 'a' || r > 'z' }) // not bash -ce or node -pe
		}
		if listed(name, in.file+" "+in.valued) {
			return name, rest != ""
		}
	}
	return "", true
}

// sedText reports whether what follows the start of a sed script is within a pattern, a replacement
// or a text. Anywhere else, a letter is a command.
func sedText(script string) bool {
	for i := 0; i < len(script); i++ {
		delimiters := 0
		switch c := script[i]; {
		case c == '/':
			delimiters = 1
		case (c == 's' || c == 'y') && i+1 < len(script):
			i, delimiters = i+1, 2
		case c == '\\' && i+1 < len(script):
			i, delimiters = i+1, 1
		case strings.IndexByte("aicrw", c) >= 0:
			end := strings.IndexByte(strings.ReplaceAll(script[i:], "\\\n", "  "), '\n')
			if end < 0 {
				return true
			}
			i += end
		}
		for delimiter := script[i]; delimiters > 0; {
			i++
			switch {
			case i >= len(script):
				return !isWord(delimiter) && delimiter != '.' && delimiter != '-' // which a plain word may hold
			case script[i] == '\\':
				i++
			case script[i] == delimiter:
				delimiters--
			}
		}
	}
	return false
}
