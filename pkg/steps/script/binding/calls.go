package binding

import (
	"strings"

	"braidrun/pkg/workflow"
)

// codeCall is a family of functions whose first argument is code.
type codeCall struct {
	names   string
	runner  string // empty for the function itself
	rewrite string
}

func codeCalls(language workflow.Language) []codeCall {
	const (
		shell      = "a shell"
		byVariable = "assign it to a variable, and name that in the inner code"
	)
	query := codeCall{".execute .executescript .query .prepare", "a database", "pass it as a parameter of the query"}
	switch language {
	case workflow.Python:
		return []codeCall{query, {"eval exec", "", byVariable},
			{"os.system system os.popen .getoutput .getstatusoutput .create_subprocess_shell", shell, `pass a list: subprocess.run(["program", "REF"])`},
			{".run .call .check_call .check_output .Popen run call check_call check_output Popen", shell, `pass a list, without shell=True: subprocess.run(["program", "REF"])`}}
	case workflow.JavaScript, workflow.TypeScript:
		return []codeCall{query, {"eval Function", "", byVariable},
			{"exec execSync .execSync child_process.exec cp.exec", shell, `pass a list: execFileSync("program", ["REF"])`}}
	case workflow.FunctionLanguage:
		return []codeCall{{"eval Function", "", byVariable}}
	case workflow.Ruby:
		return []codeCall{query, {"eval instance_eval", "", byVariable},
			{"system exec spawn Kernel.system IO.popen .capture2 .capture2e .capture3 .popen3", shell, rubyRewrite}}
	case workflow.Lua:
		return []codeCall{{"load loadstring", "", byVariable},
			{"os.execute io.popen", shell, `set VALUE to REF under env, and write "$VALUE" in the command`}}
	}
	return nil
}

const rubyRewrite = `pass it as an argument: IO.popen(["program", "REF"]).read`

// findCalls guards the references that are written into the first argument of a codeCall.
func (r *rewriter) findCalls(language workflow.Language) {
	for _, family := range codeCalls(language) {
		for name := range strings.FieldsSeq(family.names) {
			for at := r.find(0, name); at < len(r.src); at = r.find(at+1, name) {
				before, open := r.byteAt(at-1), r.past(at+len(name), " ")
				if name[0] != '.' && (isWord(before) || before == '.') || !strings.ContainsRune(`("'`, rune(r.byteAt(open))) {
					continue
				}
				marks, end := r.codeArgument(open)
				if strings.Contains(family.rewrite, "shell=True") && !r.asksForShell(end) {
					continue
				}
				guard := Guard{Runner: family.runner, Rewrite: family.rewrite}
				if guard.Runner == "" {
					guard.Runner = name
				}
				for _, mark := range marks {
					r.guard(mark, guard)
				}
			}
		}
	}
	// ["sh", "-c", "..."]
	for _, flag := range []string{`"-c",`, `'-c',`, `"-e",`, `'-e',`} {
		for at := r.find(0, flag); at < len(r.src); at = r.find(at+1, flag) {
			before := strings.TrimRight(r.src[:at], spaces+`,["'`)
			name := before[strings.LastIndexAny(before, `"'[( `)+1:]
			in, ok := interpreterNamed(strings.Replace(name, "sys.executable", "python", 1))
			if !ok || !listed(flag[1:3], in.code) {
				continue
			}
			marks, _ := r.codeArgument(at + len(flag))
			for _, mark := range marks {
				r.guard(mark, Guard{Runner: name, Rewrite: "pass it as a further argument or in the environment, and read that in the inner code"})
			}
		}
	}
}

// codeArgument reads the argument that starts at i, or after a parenthesis there. It returns the
// references that are joined with other text, but not those in a list or handed to a further function.
func (r *rewriter) codeArgument(i int) (marks []int, end int) {
	parenthesized := r.byteAt(i) == '('
	if parenthesized {
		i++
	}
	start := r.past(i, spaces)
	for i = start; i < len(r.src) && strings.IndexByte(",)]};", r.src[i]) < 0 && (parenthesized || r.src[i] != '\n'); {
		end := r.token(i)
		if r.src[i] != '[' && (r.src[i] != '(' || !isWord(r.byteAt(i-1)) || strings.HasSuffix(r.src[:i], "format")) {
			for _, site := range r.within(i, end) {
				if !r.escapedByCall(site.at) {
					marks = append(marks, site.at)
				}
			}
		}
		i = end
	}
	if whole := strings.TrimSpace(r.src[start:i]); len(whole) <= len(`"_"`) {
		return nil, i // a value that is the whole of a program is meant as one
	}
	return marks, i
}

// escapedByCall reports whether a reference is the whole argument of a function such as shlex.quote.
func (r *rewriter) escapedByCall(at int) bool {
	before := strings.ToLower(strings.TrimRight(r.src[:at], `"'`))
	for name := range strings.FieldsSeq("quote escape dumps stringify repr int number") {
		if rest, ok := strings.CutSuffix(before, name+"("); ok && (len(name) > 3 || !isWord(r.byteAt(len(rest)-1))) {
			return true
		}
	}
	return false
}

// token returns the end of the string or the pair of brackets at i, or of any other byte.
func (r *rewriter) token(i int) int {
	for depth := 0; i < len(r.src); {
		switch c := r.src[i]; c {
		case '"', '\'', '`':
			quote := string(c)
			if r.has(i, quote+quote+quote) {
				quote += quote + quote
			}
			for i += len(quote); i < len(r.src) && !r.has(i, quote); {
				i = r.step(i)
			}
			i = min(i+len(quote), len(r.src))
		case '(', '[', '{':
			depth, i = depth+1, i+1
		case ')', ']', '}':
			depth, i = depth-1, i+1
		default:
			i++
		}
		if depth <= 0 {
			break
		}
	}
	return i
}

// asksForShell reports whether the arguments from i on hold shell=True.
func (r *rewriter) asksForShell(i int) bool {
	start := i
	for i < len(r.src) && r.src[i] != ')' {
		i = r.token(i)
	}
	return strings.Contains(strings.ReplaceAll(r.src[start:i], " ", ""), "shell=True")
}
